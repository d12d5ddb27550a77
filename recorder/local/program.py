"""Runs a program under the agent, and makes its trace."""

import logging
import os
import platform
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from tracemix.errors import UserError
from tracemix.recorder.agent.decode import WORK_SOURCES, decode
from tracemix.recorder.agent.log import Op, Records, has_op, make_records
from tracemix.recorder.agent.start import start_frida_once
from tracemix.recorder.local.checks import STRACE, check_computer, check_program
from tracemix.recorder.local.counters import Bytes, gap_notes, parse_io
from tracemix.recorder.local.gate import Gate, Hold, boot_ns
from tracemix.recorder.local.keeper import Ended, Keeper, read_journal
from tracemix.recorder.local.shared_log import MAX_RECORDS, SharedLog
from tracemix.recorder.local.watch import Watch, end_orphans
from tracemix.traces.table import Meta, Trace
from tracemix.traces.units import format_duration

log = logging.getLogger("tracemix")

Stream = int | IO[Any] | None
_KILLED = 128 + 9
_UPTIME_STEP_NS = 10**7


def _inheritable() -> set[int]:
    found = set()
    with suppress(OSError):
        for fd in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError):
                found |= {fd} if fd > 2 and os.get_inheritable(fd) else set()
    return found


# What the shell gave this process, as in "diff <(a) <(b)", reaches the program. What Frida opens later must not.
_INHERITED = _inheritable()


@dataclass(frozen=True)
class Recording:
    """`trace` has real names. `exit_code` is 128 plus the number of a signal that ended the program.

    `zero_monotonic_ns` is CLOCK_MONOTONIC at time zero. Each further program that the command starts can move the
    actions after it ahead of that clock, by `trace.meta.details["cut_ns"]` in all.
    """

    trace: Trace
    exit_code: int
    zero_monotonic_ns: int


def record_program(
    argv: Sequence[str | os.PathLike[str]],
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    stdin: Stream = None,
    stdout: Stream = None,
    stderr: Stream = None,
    app: str | None = None,
    stop: threading.Event | None = None,
    max_records: int = MAX_RECORDS,
    save: Callable[[Trace], Trace] = lambda trace: trace,
    rescue: Sequence[str] = (),
) -> Recording:
    """Record `argv` until all of its processes have ended. Ctrl-C or `stop` ends them, and keeps what was recorded.

    The streams are files or descriptors, and are inherited by default. `max_records` is a power of two. If this
    process is killed before `save` has returned, the command `rescue` is run with `rescue_program`'s arguments.
    """
    check_computer()
    words = [os.fspath(word) for word in argv]
    environment = os.environ if env is None else env
    check_program(words[0], environment, None if cwd is None else Path(cwd))
    start_frida_once()
    app = app or Path(words[0]).name
    with (
        closing(SharedLog.new(max_records)) as shared,
        Keeper(shared, rescue, app, boot_ns()) if rescue else nullcontext() as keeper,
    ):
        with closing(Gate(shared)) as gate:
            options = {"env": gate.environment(environment), "cwd": cwd}
            ended = _run(words, gate, shared, keeper, stop, stdin=stdin, stdout=stdout, stderr=stderr, **options)
        if not gate.holds or gate.holds[0].failure:
            cause = gate.holds[0].failure if gate.holds else f"it ran without the agent (exit code {ended.exit_code})"
            if ended.interrupted:
                raise KeyboardInterrupt
            raise UserError(f"Frida cannot enter {words[0]}: {cause}", f"Check that ptrace is allowed here. {STRACE}")
        recording = _recording(ended, shared, app, keep_log=keeper is not None)
        return replace(recording, trace=save(recording.trace))


def rescue_program(log_fd: str, journal_fd: str, app: str, start: str, uptime: str) -> Trace | None:
    """End the program of a recorder that was killed at `uptime`, and make its trace up to then, if it had begun."""
    shared, seen = SharedLog(int(log_fd)), []
    for news in read_journal(int(journal_fd)):
        if isinstance(news, Ended):
            return _recording(news, shared, app).trace
        seen.append(news)
    end_orphans({pid: created for each in seen for pid, created in each.members.items()}, shared)
    holds = [hold for each in seen for hold in each.holds]
    if not holds or holds[0].failure:
        return None
    end = round(float(uptime) * 1e9) + _UPTIME_STEP_NS
    # Programs that started after the kill are missing, so the others' later records are dropped too.
    shared.records()["op"][shared.records()["t"] > end] = 0
    samples = np.concatenate([each.samples for each in seen])
    trace = _recording(Ended(holds[0].pid, int(start), end, _KILLED, True, samples, None, holds), shared, app).trace
    return trace.with_meta(notes=[*trace.meta.notes, "The recorder was killed, so the trace ends early."])


def _run(
    words: list[str], gate: Gate, shared: SharedLog, keeper: Keeper | None, stop: threading.Event | None, **options: Any
) -> Ended:
    start = boot_ns()
    with ExitStack() as stack:
        with _signals_deferred():
            process = stack.enter_context(
                subprocess.Popen(words, pass_fds=tuple(_INHERITED & _inheritable()), **options)
            )
            watch = Watch(process.pid, gate, shared, keeper)
            stack.callback(watch.kill)
        counted, interrupted = _follow(process.pid, watch, stop or threading.Event())
    with _signals_deferred():
        code = process.returncode if process.returncode >= 0 else 128 - process.returncode
        family = watch.family
        ended = Ended(process.pid, start, family.last_alive, code, interrupted, family.samples(), counted, gate.holds)
        if keeper and any(hold.released and not hold.failure for hold in gate.holds[:1]):
            keeper.note(ended)
    return ended


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Not by a signal mask, which the program would inherit."""
    with ExitStack() as afterwards, ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if threading.current_thread() is threading.main_thread() and callable(handler := signal.getsignal(number)):
                handlers.callback(signal.signal, number, handler)
                signal.signal(number, lambda caught, _: afterwards.callback(signal.raise_signal, caught))
        yield


def _follow(pid: int, watch: Watch, stop: threading.Event) -> tuple[Bytes | None, bool]:
    """The counters are opened first, as only root may open those of a process that has ended."""
    try:
        counters = open(f"/proc/{pid}/io", "rb", buffering=0)  # noqa: SIM115
    except OSError:
        return None, watch.follow(stop)
    with counters:
        interrupted = watch.follow(stop)
        try:
            return parse_io(counters.read()), interrupted
        except OSError:
            return None, interrupted


def _recording(ended: Ended, shared: SharedLog, app: str, *, keep_log: bool = False) -> Recording:
    logged, holds = shared.records(), ended.holds
    end = max(ended.end, int((logged["t"] + np.where(logged["op"] < Op.NAME, logged["dur"], 0)).max(initial=0)))
    outside = np.concatenate([ended.samples, _hold_records(holds, logged, end)])
    notes = _entry_notes(holds, max(len(holds), 1 + shared.counter("execs")))
    if shared.counter("lost"):
        end = int(logged["t"].max())
        notes.append(
            f"The log was full after {len(logged):,} records, so the trace ends after "
            f"{format_duration(end - ended.start)}, before the program did. Record a shorter run."
        )
    details: dict[str, Any] = {"exit_code": ended.exit_code, "interrupted": ended.interrupted, "programs": len(holds)}
    details["cpu_weighted"] = False
    details["mapped_bytes"] = int(logged["amount"][has_op(logged, Op.MAPPED)].sum())
    seen = Bytes(shared.counter("read"), shared.counter("written"))
    unseen = Bytes()
    if ended.counted is not None:
        unseen = ended.counted.less(seen, *(hold.overhead for hold in holds))
        details |= {"unseen_read_bytes": unseen.read, "unseen_written_bytes": unseen.written}
    notes += gap_notes(unseen, seen, details["mapped_bytes"], len(holds))
    for note in notes:
        log.warning(note)

    birth = make_records(Op.WOKE, tid=ended.pid, t=ended.start)
    meta = Meta(sources=WORK_SOURCES, device=_computer(), origin="tracemix record", notes=notes)
    trace, cuts = decode(shared.take(birth, outside, keep=keep_log), ended.start, end, app, meta)
    first_cut = cuts.total_ns(before=holds[0].released)
    zero = ended.start + first_cut - (boot_ns() - time.monotonic_ns())
    return Recording(trace.with_meta(details=details | {"cut_ns": cuts.total_ns() - first_cut}), ended.exit_code, zero)


def _hold_records(holds: list[Hold], logged: Records, end: int) -> Records:
    """A hold lasts until the agent sees the process's first call. The loader's work is in the sample before it."""
    found = logged[has_op(logged, Op.FOUND)]
    pids, arrived = [hold.pid for hold in holds], np.array([hold.arrived for hold in holds])
    resumed = [
        min(found["t"][(found["tid"] == hold.pid) & (found["t"] > hold.arrived)], default=hold.released or end)
        for hold in holds
    ]
    return np.concatenate(
        [
            make_records(Op.SAMPLE, tid=pids, t=arrived, clock=[hold.cpu_clock for hold in holds]),
            make_records(Op.HOLD, tid=pids, t=arrived, dur=resumed - arrived),
        ]
    )


def _entry_notes(holds: list[Hold], programs: int) -> list[str]:
    # A child that was killed at the gate had done nothing yet.
    reasons = [hold.failure for hold in holds if hold.failure and hold.survived]
    reasons += ["it is statically linked, or runs as another user or in a sandbox"] * (programs - len(holds))
    if not reasons:
        return []
    return [
        f"Frida could not enter {len(reasons)} of {programs} programs ({reasons[0]}). "
        "The trace lacks their calls, and may lack some of their CPU."
    ]


def _computer() -> dict[str, Any]:
    return {"system": "Linux", "machine": platform.machine(), "cores": len(os.sched_getaffinity(0))}
