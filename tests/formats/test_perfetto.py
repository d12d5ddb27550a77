import random
import zlib

import pyarrow as pa
import pytest
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from tests.formats.build import imported, rows_of, total
from tracemix.recorder.formats.perfetto.schema import MESSAGES, trace_class
from tracemix.traces.payload import as_payload

MS = 10**6
ZERO = 5000 * 10**9
RUNNABLE, ASLEEP = 0, 1
# Thread 11 is preempted once by thread 20, and then sleeps.
SWITCHES = [(0, ASLEEP, 0), (10, RUNNABLE, 11), (14, RUNNABLE, 20), (15, ASLEEP, 11), (20, ASLEEP, 0), (100, 0, 0)]


def phone(switches=SWITCHES, compact=True):
    """Written with Perfetto's own classes, so that the parser's field numbers are checked too."""
    trace = protos.Trace()
    tree = trace.packet.add(trusted_packet_sequence_id=1, timestamp=ZERO).process_tree
    tree.processes.add(pid=10, cmdline=["org.chat:sync"], uid=10123)
    tree.processes.add(pid=20, cmdline=["/system/bin/logd"], uid=1036)
    tree.threads.add(tid=11, tgid=10)
    trace.packet.add().packages_list.packages.add(name="org.chat", uid=10123)
    bundle, last = trace.packet.add().ftrace_events, 0
    for t_ms, state, tid in switches:
        if compact:
            bundle.compact_sched.switch_timestamp.append(ZERO + t_ms * MS - last)
            bundle.compact_sched.switch_prev_state.append(state)
            bundle.compact_sched.switch_next_pid.append(tid)
            last = ZERO + t_ms * MS
        else:
            event(trace, t_ms, 0, sched_switch={"prev_state": state, "next_pid": tid})
    return trace


def event(trace, t_ms, tid, **content):
    trace.packet[2].ftrace_events.event.add(timestamp=ZERO + round(t_ms * MS), pid=tid, **content)


def bursts(trace):
    return [
        (t / MS, dur / MS, app, amount / MS)
        for t, dur, app, amount in rows_of(trace, "t_ns", "dur_ns", "app", "amount", kind="cpu")
    ]


@pytest.mark.parametrize("compact", [True, False])
def test_a_burst_runs_from_waking_to_sleeping(tmp_path, compact):
    trace = phone(compact=compact)
    event(trace, 8, 0, sched_waking={"pid": 11})
    found = imported(tmp_path, trace.SerializeToString())
    assert bursts(found) == [(8, 12, "org.chat", 9), (14, 1, "logd", 1)]
    assert set(found.meta.sources) == {"cpu"}
    assert "unweighted" in found.meta.notes[0]


@pytest.mark.parametrize("field", ["compressed_packets", "zstd_compressed_packets"])
def test_compressed_packets(tmp_path, field):
    trace, outer = phone(), protos.Trace()
    trace.packet.add(synchronization_marker=random.Random(1).randbytes(400_000))
    inner = trace.SerializeToString()
    outer.packet.add(**{field: pa.compress(inner, "zstd", asbytes=True) if "zstd" in field else zlib.compress(inner)})
    assert total(imported(tmp_path, outer.SerializeToString()), "cpu") == 10 * MS


def test_time_is_weighted_by_capacity_and_frequency(tmp_path):
    trace = phone()
    cpus = trace.packet.add().cpu_info.cpus
    cpus.add(capacity=512, frequencies=[500_000, 1_000_000])
    cpus.add(capacity=1024, frequencies=[2_000_000])
    event(trace, 0, 0, cpu_frequency={"state": 500_000, "cpu_id": 0})
    event(trace, 16, 0, cpu_frequency={"state": 1_000_000, "cpu_id": 0})
    found = imported(tmp_path, trace.SerializeToString(), app="org.chat")
    assert bursts(found) == [(10, 10, "org.chat", 5 * 0.25 + 4 * 0.5)]
    assert found.meta.details["cpu_weighted"]


def test_lost_events_invent_no_time(tmp_path):
    trace = phone([(0, ASLEEP, 11), (1, ASLEEP, 20)])
    later = trace.packet.add().ftrace_events
    later.lost_events = True
    later.event.add(timestamp=ZERO + 900 * MS, sched_switch={"next_pid": 0})
    found = imported(tmp_path, trace.SerializeToString())
    assert bursts(found) == [(0, 1, "org.chat", 1)]
    assert "lost events" in found.meta.notes[0]


def test_a_thread_id_that_is_used_again(tmp_path):
    trace = phone([(0, ASLEEP, 11), (1, ASLEEP, 0), (50, ASLEEP, 11), (52, ASLEEP, 0)])
    event(trace, 40, 20, task_newtask={"pid": 11, "clone_flags": 0x10000})
    assert bursts(imported(tmp_path, trace.SerializeToString())) == [(0, 1, "org.chat", 1), (50, 2, "logd", 2)]


@pytest.mark.parametrize(("write", "sync"), [("f2fs", "f2fs"), ("ext4_da", "ext4")])
def test_pages_join_into_a_write_whose_time_leaves_the_burst(tmp_path, write, sync):
    trace = phone()
    for t_ms, position, size in ((11, 96, 4000), (11.5, 4096, 500)):
        event(trace, t_ms, 11, **{f"{write}_write_begin": {"ino": 7, "pos": position, "len": size}})
        event(trace, t_ms + 0.5, 11, **{f"{write}_write_end": {"ino": 7, "pos": position, "copied": size}})
    event(trace, 19, 11, **{f"{sync}_sync_file_enter": {"ino": 7}})
    event(trace, 30, 11, **{f"{sync}_sync_file_exit": {"ino": 7}})
    found = imported(tmp_path, trace.SerializeToString(), app=10123)
    assert rows_of(found, "t_ns", "dur_ns", "offset", "amount", kind="file_write") == [(11 * MS, MS, 96, 4500)]
    assert rows_of(found, "t_ns", "dur_ns", kind="file_sync") == [(19 * MS, 11 * MS)]
    assert bursts(found) == [(10, 1, "org.chat", 1), (12, 7, "org.chat", 6)]


def test_network_packets(tmp_path):
    more = trace_class()()
    flow = {"uid": 10123, "ip_proto": 6, "local_port": 40000, "remote_port": 443}
    more.packet.add(timestamp=ZERO + MS, network_packet={**flow, "direction": 2, "length": 152})
    more.packet.add(timestamp=ZERO, network_packet={**flow, "direction": 2, "length": 99, "network_interface": b"lo"})
    more.packet.add(
        timestamp=ZERO + 2 * MS,
        interned_data={"packet_context": [{"iid": 1, "ctx": {**flow, "direction": 1}}]},
        network_packet_bundle={"iid": 1, "packet_timestamps": [0, MS], "packet_lengths": [1052, 52]},
    )
    bundle = {"iid": 1, "total_packets": 10, "total_length": 10520, "total_duration": MS}
    more.packet.add(timestamp=ZERO + 9 * MS, network_packet_bundle=bundle)
    found = imported(tmp_path, phone().SerializeToString() + more.SerializeToString(), app="org.chat")
    assert (total(found, "net_send"), total(found, "net_recv")) == (152, 11624)
    assert (total(as_payload(found), "net_send"), total(as_payload(found), "net_recv")) == (100, 11000)


def test_states_from_statsd(tmp_path):
    more, who = trace_class()(), {"attribution_node": [{"uid": 10123}, {"uid": 1000}]}
    for t_ms, atom in [
        (5, {"location": {**who, "state": 0}}),
        (10, {"wakelock": {**who, "type": 1, "tag": b"sync", "state": 1}}),
        (30, {"wakelock": {**who, "type": 1, "tag": b"sync", "state": 0}}),
        (40, {"screen": {"level": 2}}),
        (60, {"brightness": {"level": 80}}),
        (70, {"alarm": {**who, "tag": b"tick"}}),
    ]:
        more.packet.add(statsd_atom={"atom": [atom], "timestamp_nanos": [ZERO + t_ms * MS]})
    found = imported(tmp_path, phone().SerializeToString() + more.SerializeToString(), app="org.chat")
    assert [row for row in rows_of(found, "kind", "t_ns", "dur_ns", "resource", "amount") if row[0] != "cpu"] == [
        ("location", 0, 5 * MS, "gps/gps", 0),
        ("wakelock", 10 * MS, 20 * MS, "partial/sync", 0),
        ("screen", 40 * MS, 20 * MS, "", 0),
        ("screen", 60 * MS, 40 * MS, "", 80),
        ("alarm", 70 * MS, 0, "alarm/tick", 0),
    ]


def test_states_and_frames_from_atrace(tmp_path):
    trace = phone()
    for t_ms, line in [
        (1, "G|10|WakeLocks|sync|77"),
        (3, "H|10|WakeLocks|77"),
        (4, "S|10|WakeLock (old)|0"),
        (5, "F|10|WakeLock (old)|0"),
        (6, 'N|900|battery_stats.top|+top=10123:"org.chat"'),
        (20, "B|10|DrawFrames 1"),
        (36, "B|10|DrawFrames 2"),
        (90, "C|900|ScreenState|1"),
    ]:
        event(trace, t_ms, 11, print={"buf": f"{line}\n"})
    found = imported(tmp_path, trace.SerializeToString(), app="org.chat")
    assert rows_of(found, "dur_ns", "resource", kind="wakelock") == [(2 * MS, "partial/sync"), (MS, "partial/old")]
    assert rows_of(found, "t_ns", "dur_ns", kind="foreground") == [(6 * MS, 94 * MS)]
    assert rows_of(found, "t_ns", "dur_ns", kind="screen") == [(0, 90 * MS)]
    assert rows_of(found, "t_ns", "amount", kind="frames") == [(20 * MS, 2)]


def test_field_numbers_are_perfettos():
    checked = set()

    def compare(ours, theirs):
        for field in ours.fields:
            if other := theirs.fields_by_number.get(field.number):
                assert (field.name, field.is_repeated) == (other.name, other.is_repeated)
                if field.message_type:
                    compare(field.message_type, other.message_type)
                checked.add(ours.name)

    compare(trace_class().DESCRIPTOR, protos.Trace.DESCRIPTOR)
    assert len(checked) > len(MESSAGES) / 2
