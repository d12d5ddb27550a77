"""Joins the files of one strace run, and the halves of its interrupted calls."""

import re
from collections.abc import Sequence

import numpy as np

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Clock, Format, Input, Options, Parsed
from tracemix.recorder.formats.dumpsys.values import FIRST_APP_UID
from tracemix.recorder.formats.rows import taken
from tracemix.recorder.formats.strace.actions import FILE_OPS, NET_OPS, actions, uids_of
from tracemix.recorder.formats.strace.calls import (
    DAY_NS,
    IN_PROGRESS,
    NAMES,
    OP_OF_NAME,
    OPS,
    PEEK,
    RESUMED,
    UNFINISHED,
    Calls,
    Log,
    Op,
)
from tracemix.recorder.formats.strace.descriptors import Descriptors
from tracemix.traces.table import MAX_AMOUNT, MAX_TIME_NS, Meta, Source, Trace, sources_for

_LINE = re.compile(
    r"^(?:\[pid +\d+[^\]\n]{0,20}\] +|\d+(?:<[^>\n]{0,20}>)? +)?"
    r" {0,9}(?:[\d:.]{1,25} )?(?:\(\+[ \d.]+\) )?(?:\[[ \w?]+\] ){0,2}"
    r"(?:[a-z_][a-z_0-9]{1,30}\([^\n]{0,20000}?(?:\) {1,40}= [-\d?]|<unfinished \.\.\.>)"
    r"|<\.\.\. \w+ resumed>|\+\+\+ (?:exited|killed) )",
    re.MULTILINE,
)
_REMEDY = "Trace with: strace -f -ttt -T -yy -o FILE"
# No filter that leaves out some file or network calls lets these through.
_SIGNS_OF_NO_FILTER = {"futex", "mprotect", "brk", "clock_gettime", "rt_sigprocmask", "rt_sigaction"}
_UNNUMBERED_TID = 1 << 30


def _parse(inputs: Sequence[Input], _: Options) -> list[Parsed]:
    log = Log()
    blocks, alone = [], set()
    for number, given in enumerate(inputs):
        suffix = re.search(r"\.(\d{1,9})(?:\.[a-z]+)?$", given.path.name)
        own = list(log.read(given.path))
        tid = int(suffix[1]) if suffix else _first_thread(own) or _UNNUMBERED_TID + number
        if tid >= _UNNUMBERED_TID:
            alone.add(tid)
        for block in own:
            block["tid"][block["tid"] == 0] = tid
        blocks += own
    if not log.span:
        raise UserError(f"{inputs[0].name} is an strace log without a call that has a time in microseconds", _REMEDY)
    zero, end = min(log.span), max(log.span)
    if end - zero > MAX_TIME_NS:
        raise UserError(f"The times in {inputs[0].name} span more than a year", "Import the logs of one run of strace.")
    calls = _joined({name: np.concatenate([block.pop(name) for block in blocks]) for name in list(blocks[0])}, log)
    calls["t_ns"] -= zero
    figures = _figures(calls)
    calls = _in_order(calls)
    # A thread that takes an app's uid is a new process, even where the log lacks the fork that made it.
    alone.update(calls["tid"][(calls["op"] == Op.BECOME) & (calls["fd"] >= FIRST_APP_UID)].tolist())
    found = Descriptors(log.texts, list(log.notes), alone)
    found.follow(calls)
    trace, notes = actions(calls, found)
    if not log.timed_calls:
        notes.append("The log has no durations of calls; strace -T adds them.")
    meta = Meta(
        max(end - zero, trace.meta.duration_ns), sources_for(_recorded(log, trace), Source("strace")), notes=notes
    )
    clock = (
        Clock(local_ns=zero % DAY_NS, lacks="date")
        if log.time_of_day
        else Clock(utc_ns=zero if zero > MAX_TIME_NS else None)
    )
    return [
        Parsed(
            "strace",
            Trace(trace.actions, meta),
            clock,
            uids_of(found),
            log.understood,
            log.unknown,
            first_unknown=log.first_unknown,
            cut_off=log.cut_off,
            figures=figures,
            rank=80,
            whole_phone=False,
        )
    ]


def _first_thread(blocks: list[Calls]) -> int:
    """On standard error, strace numbers no line while there is one thread. It is the one that no clone made."""
    if not any(block["tid"].any() for block in blocks) or all(block["tid"].all() for block in blocks):
        return 0
    made = {0, *np.concatenate([block["result"][OP_OF_NAME[block["name"]] == Op.CLONE] for block in blocks]).tolist()}
    return next((tid for block in blocks for tid in block["tid"].tolist() if tid not in made), 0)


def _joined(calls: Calls, log: Log) -> Calls:
    """Complete each unfinished call with its resumed line, and drop the halves that have no partner."""
    flags = calls["flags"]
    halves = np.flatnonzero(flags & (UNFINISHED | RESUMED))
    halves = halves[np.argsort(calls["tid"][halves], kind="stable")]
    first, second = halves[:-1], halves[1:]
    pairs = (flags[first] & (UNFINISHED | RESUMED) == UNFINISHED) & (flags[second] & (UNFINISHED | RESUMED) == RESUMED)
    pairs &= (calls["tid"][first] == calls["tid"][second]) & (calls["name"][first] == calls["name"][second])
    first, second = first[pairs], second[pairs]
    elapsed = calls["t_ns"][second] - calls["t_ns"][first]
    calls["dur_ns"][first] = np.where(calls["dur_ns"][second] < 0, elapsed, calls["dur_ns"][second])
    calls["dur_ns"] = np.maximum(calls["dur_ns"], 0)
    calls["result"][first] = calls["result"][second]
    calls["last"][first] = np.maximum(calls["last"][first], calls["last"][second])
    flags[first] = (flags[first] | flags[second]) & ~(UNFINISHED | RESUMED)
    for one, other in zip(calls["text"][first].tolist(), calls["text"][second].tolist(), strict=True):
        if one >= 0:
            log.texts[one] = log.texts[one].removesuffix(b"<unfinished ...>") + log.texts[other].removeprefix(
                b" resumed>"
            )
    return taken(calls, flags & (UNFINISHED | RESUMED) == 0)


def _figures(calls: Calls) -> dict[str, int | float]:
    """Successful calls and their bytes over every descriptor, pipes and local sockets included."""
    name, result = calls["name"], calls["result"]
    done, failed = (np.bincount(name[where], minlength=len(NAMES)) for where in (result >= 0, result < 0))
    amounts = np.bincount(name, np.maximum(result, 0), len(NAMES))
    figures: dict[str, int | float] = {}
    for code, (call, op) in enumerate(OPS.items()):
        if done[code] and (op <= Op.WRITE_AT or op in (Op.OPEN, Op.SYNC, Op.COPY)):
            figures[f"{call}_calls"] = int(done[code])
            if op == Op.OPEN:
                figures[f"{call}_failed"] = int(failed[code])
            elif op != Op.SYNC:
                figures[f"{call}_bytes"] = int(amounts[code])
    return figures


def _in_order(calls: Calls) -> Calls:
    """The calls that took effect, in the order in which they did. A descriptor exists from the end of its call."""
    op = calls["op"] = OP_OF_NAME[calls["name"]]
    took_effect = (calls["result"] >= 0) | ((op == Op.CONNECT) & (calls["flags"] & IN_PROGRESS > 0))
    took_effect &= ((op != Op.RECEIVE) | (calls["flags"] & PEEK == 0)) & (calls["result"] < MAX_AMOUNT)
    kept = np.flatnonzero(took_effect)
    when = calls["t_ns"][kept] + np.where(op[kept] >= Op.OPEN, calls["dur_ns"][kept], 0)
    # Rounding must not put an open after its thread's next call.
    by_thread = np.argsort(calls["tid"][kept], kind="stable")
    this, following = by_thread[:-1], by_thread[1:]
    late = (calls["tid"][kept[this]] == calls["tid"][kept[following]]) & (when[this] > calls["t_ns"][kept[following]])
    when[this[late]] = calls["t_ns"][kept[following[late]]]
    return taken(calls, kept[np.argsort(when, kind="stable")])


def _recorded(log: Log, trace: Trace) -> list[str]:
    """With strace -e, a kind whose calls never appear may have been left out."""
    seen = {OPS.get(name) for name in log.seen}
    unfiltered = bool(log.seen & _SIGNS_OF_NO_FILTER) and bool(log.seen & {*OPS})
    sockets = bool(seen & {Op.SOCKET, Op.CONNECT, Op.SEND, Op.RECEIVE})
    return [
        kind
        for kind, ops in {**FILE_OPS, **NET_OPS}.items()
        if unfiltered or trace.is_kind(kind).any() or (seen & {*ops} and (kind in FILE_OPS or sockets))
    ]


FORMAT = Format("an strace log", lambda given: bool(_LINE.search(given.text[:50_000])), _parse)
