"""The agent's rows for programs whose use of files, sockets and CPU is known."""

import os
import signal
import sys
import time

import pytest

from tracemix.recorder.local import record_program

pytestmark = pytest.mark.alone

MS = 1_000_000


def rows(recording, kinds):
    actions = recording.trace.actions
    return actions[actions.kind.astype(str).str.match(kinds)].assign(end_ns=lambda table: table.t_ns + table.dur_ns)


def cpu_ms_by_thread(recording):
    return sorted(rows(recording, "cpu").groupby("thread", observed=True).amount.sum() / MS)


def test_file_calls_have_real_offsets_and_pipes_and_devices_are_absent(recorded):
    calls = rows(recorded("files"), "file|net")
    found = [(row.kind[5:], row.resource.rpartition("/")[2], row.amount, row.offset) for row in calls.itertuples()]
    assert found == [
        ("open", "a.db", 0, -1),
        ("write", "a.db", 100, 0),
        ("write", "a.db", 20, 100),
        ("write", "a.db", 30, 1000),
        ("write", "a.db", 3, 120),
        ("sync", "a.db", 0, -1),
        ("sync", "a.db", 1, -1),
        ("read", "a.db", 5, 10),
        ("read", "a.db", 10, 1020),
        ("open", "b.txt", 0, -1),
        ("read", "a.db", 40, 7),
        ("write", "b.txt", 40, 0),
        ("read", "a.db", 60, 15),
        ("write", "b.txt", 60, 40),
        ("close", "b.txt", 0, -1),
        ("close", "a.db", 0, -1),
        ("open", "b.txt", 0, -1),
        ("delete", "a.db", 0, -1),
        ("open", "c.txt", 0, -1),
        ("close", "c.txt", 0, -1),
        ("write", "b.txt", 9, 100),
    ]


@pytest.mark.parametrize("blocking", [0, 1])
def test_both_ends_of_a_connection(recorded, blocking):
    calls = rows(recorded("sockets", blocking), "net")
    lives = [list(zip(own.kind, own.amount, strict=True)) for _, own in calls.groupby("resource", observed=True)]
    assert sorted(life[1:] for life in lives) == [
        [("net_recv", 10), ("net_send", 3000), ("net_close", 0)],
        [("net_send", 10), ("net_recv", 3000), ("net_close", 0)],
    ]
    assert all(life[0][0] == "net_connect" and life[0][1] > 0 for life in lives)
    request, reply = (calls[(calls.kind == "net_send") & (calls.amount == size)].iloc[0] for size in (10, 3000))
    received = calls[(calls.kind == "net_recv") & (calls.amount == 3000)].iloc[0]
    assert received.t_ns - request.t_ns > 199 * MS
    assert received.t_ns > reply.t_ns - MS


def test_datagrams_count_one_by_one_and_unix_sockets_do_not(recorded):
    calls = rows(recorded("datagrams"), "net_(send|recv)")
    assert calls.amount.tolist() == [11, 22, 11, 22]
    assert calls.resource.astype(str).str.startswith("udp/").all()


def test_threads_and_forks_that_make_no_call_have_their_cpu(recorded):
    main, *others = cpu_ms_by_thread(recorded("threads"))
    assert others == pytest.approx([20, 40, 60], abs=3)
    assert main < 15


@pytest.mark.parametrize("by_pipe", [0, 1])
def test_a_burst_is_cut_where_it_wakes_a_thread(recorded, by_pipe):
    bursts = rows(recorded("handover", by_pipe), "cpu")
    before, woken, after = (bursts[(bursts.amount / MS - ms).abs() < 3].iloc[0] for ms in (50, 30, 70))
    assert before.t_ns > 100 * MS
    assert before.thread == after.thread != woken.thread
    assert before.end_ns <= woken.t_ns < after.end_ns


def test_a_sleep_that_no_hook_sees_is_no_burst(recorded):
    bursts = rows(recorded("hidden-sleep"), "cpu")
    middle = bursts.end_ns.max() / 2
    assert bursts[bursts.end_ns < middle].amount.sum() / MS == pytest.approx(52, abs=8)
    assert bursts[bursts.t_ns > middle].amount.sum() / MS == pytest.approx(50, abs=8)


def test_waiting_for_a_core_is_inside_the_bursts(programs, need):
    command = [need("taskset"), "-c", str(min(os.sched_getaffinity(0))), programs, "handover", "0"]
    bursts = rows(record_program(command), "cpu")
    together = bursts[(bursts.amount > 25 * MS)].iloc[1:]
    assert together.dur_ns.sum() > 1.15 * together.amount.sum()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_program_that_dies_keeps_its_calls_and_its_last_burst(recorded, number):
    recording = recorded("die", int(number))
    assert recording.exit_code == 128 + number
    assert len(rows(recording, "file_write")) == 100
    assert 200 < sum(cpu_ms_by_thread(recording)) < 320


def test_every_one_of_many_calls_is_there(recorded):
    recording = recorded("writes", 300_000)
    assert len(rows(recording, "file_write")) == 300_000
    assert recording.trace.meta.notes == []
    work = rows(recording, "")
    assert (work.t_ns.to_numpy()[1:] >= work.end_ns.to_numpy()[:-1]).all()


def test_a_full_log_ends_the_trace_and_says_so(recorded):
    recording = recorded("writes", 100_000, max_records=2**15)
    assert 10_000 < len(rows(recording, "file_write")) < 100_000
    assert "log was full" in recording.trace.meta.notes[0]


@pytest.mark.parametrize(("name", "note"), [("raw", "written that the trace lacks"), ("mapped", "mapped files")])
def test_what_the_agent_cannot_see_is_reported(recorded, name, note):
    (found,) = recorded(name).trace.meta.notes
    assert note in found


def test_a_program_may_close_and_reuse_fridas_descriptors(recorded):
    assert recorded("close-all").exit_code == 0


def test_a_program_ends_with_its_last_thread(recorded, capfd):
    assert cpu_ms_by_thread(recorded("main-leaves"))[-1] == pytest.approx(50, abs=5)
    assert capfd.readouterr().out == "flushed"


def test_a_synchronous_write_is_also_a_sync(recorded):
    assert rows(recorded("synchronous"), "file").kind.tolist() == ["file_open", "file_write", "file_sync"]


def test_children_are_recorded_however_they_start(tmp_path):
    script = """if True:
        import os, subprocess
        write = lambda name: ["/bin/sh", "-c", f"printf {name} > {name}"]
        subprocess.run(write("a"))
        subprocess.run(write("bb"), env={}, preexec_fn=lambda: None)
        os.system("printf ccc > ccc")
        os.waitpid(os.posix_spawn("/bin/sh", write("dddd"), {}), 0)
        os.system("(sleep 0.3; printf eeeeee > eeeeee) &")
        os.execv("/bin/sh", write("fffff"))
    """
    writes = rows(record_program([sys.executable, "-SB", "-c", script], cwd=tmp_path), "file_write")
    assert sorted(writes[writes.resource.astype(str).str.contains(tmp_path.name)].amount) == [1, 2, 3, 4, 5, 6]


def test_ids_of_a_pid_namespace_are_not_taken_for_this_computers(programs, need):
    recording = record_program([need("unshare"), "--map-root-user", "--pid", "--fork", programs, "threads"])
    assert recording.exit_code == 0
    assert "1 of 2 programs" in recording.trace.meta.notes[0]


def test_time_at_the_gate_is_no_pause():
    recording = record_program(["sh", "-c", "for i in 1 2 3 4 5 6; do /bin/true; done"])
    work = rows(recording, "")
    pauses = work.t_ns.to_numpy()[1:] - work.end_ns.cummax().to_numpy()[:-1]
    assert pauses.clip(0).sum() < recording.trace.meta.details["cut_ns"] / 3


def test_time_zero_is_given_on_the_monotonic_clock(tmp_path):
    script = "import time; f = open('now', 'w'); time.sleep(.1); f.write(str(time.monotonic_ns())); f.close()"
    recording = record_program([sys.executable, "-SB", "-c", script], cwd=tmp_path)
    moment = int((tmp_path / "now").read_text()) - recording.zero_monotonic_ns
    assert rows(recording, "file_open").t_ns.iloc[-1] + 100 * MS < moment < rows(recording, "file_write").t_ns.iloc[-1]
    assert recording.zero_monotonic_ns < time.monotonic_ns()


def test_a_static_child_runs_and_has_its_cpu(build, tmp_path):
    recording = record_program(["sh", "-c", f"{build('-static')} die 0; exit 5"], cwd=tmp_path)
    assert recording.exit_code == 5
    assert 200 < cpu_ms_by_thread(recording)[-1] < 320
    assert "1 of 2 programs (it is statically linked" in recording.trace.meta.notes[0]
