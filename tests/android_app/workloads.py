"""Long synthetic workloads: a phone in standby, and a day of use."""

import random

import numpy as np
import pandas as pd

from tests.android_app.plans import row
from tests.traces.make import MS, S, trace_of
from tracemix.traces.table import Meta, Source, make_trace, sources_for

HOUR_MS = 3_600_000


def _times(draw_gap_s, hours):
    t = draw_gap_s() * 1000
    while t < hours * HOUR_MS - 60_000:
        yield t
        t += draw_gap_s() * 1000


def _cpu(t, ms, **who):
    return row("cpu", t, ms, amount=ms * MS, **who)


def _chat(rng, hours):
    """A keep-alive by alarm and pushes at random, on one connection that is open throughout."""
    who = {"app": "chat", "thread": "net"}
    times = [(t, False) for t in _times(lambda: 270, hours)]
    times += [(t, True) for t in _times(lambda: 1 + rng.expovariate(1 / 240), hours)]
    last = 0
    for t, pushed in sorted(times):
        if t - last < 40_000:
            continue
        last = t
        if pushed:
            yield row("net_recv", t, 0.1, "tcp/c1", 400, **who)
            yield row("wakelock", t + 1, 300, "partial/w1", **who)
            yield _cpu(t + 2, 40, **who)
            yield row("file_write", t + 43, 0.2, "data/f1.db", 4096, **who)
            yield row("net_send", t + 44, 0.1, "tcp/c1", 60, **who)
        else:
            yield row("alarm", t, **who)
            yield row("wakelock", t + 1, 150, "partial/w1", **who)
            yield row("net_send", t + 2, 0.1, "tcp/c1", 40, **who)
            yield row("net_recv", t + 90, 0.1, "tcp/c1", 40, **who)


def _mail(rng, hours):
    """A job that looks a name up, then asks a server that may take seconds."""
    who = {"app": "mail", "thread": "sync"}
    for number, t in enumerate(_times(lambda: rng.uniform(600, 1200), hours)):
        udp, tcp, wait = f"udp/d{number}", f"tcp/m{number}", rng.uniform(100, 4000)
        yield row("job", t, wait + 400, **who)
        yield row("wakelock", t, wait + 400, "partial/w2", **who)
        yield row("net_connect", t + 1, 0, udp, **who)
        yield row("net_send", t + 2, 0.1, udp, 50, **who)
        yield row("net_recv", t + 40, 0.1, udp, 120, **who)
        yield row("net_close", t + 41, 0, udp, **who)
        yield row("net_connect", t + 42, 30, tcp, 30 * MS, **who)
        yield row("net_send", t + 73, 0.1, tcp, 700, **who)
        yield row("net_recv", t + 73 + wait, 5, tcp, 30_000, **who)
        yield _cpu(t + 80 + wait, 120, **who)
        yield row("net_close", t + 201 + wait, 0, tcp, **who)


def _timers(rng, hours):
    """Work that holds no lock. Two times in five it comes again sooner than an alarm could be set."""
    for t in _times(lambda: rng.uniform(1.2, 4.9) if rng.random() < 0.4 else rng.uniform(20, 100), hours):
        yield _cpu(t, rng.randint(3, 20), app="steps", thread="timer")


def standby(hours, seed):
    rng = random.Random(seed)
    rows = [*_chat(rng, hours), *_mail(rng, hours), *_timers(rng, hours)]
    return trace_of(rows, duration_ns=hours * 3600 * S)


def jumble(seed):
    """Overlapping sequences and states, with gaps and pauses of every length from a millisecond to a minute."""
    rng = random.Random(seed)

    def any_ms():
        return 10 ** rng.uniform(0, 4.8)

    rows, anchor = [], 0
    for number in range(600):
        anchor = t = anchor + any_ms()
        who = {"sequence": number, "thread": f"t{number}"}
        rows.append(_cpu(t, 1, anchor="periodic", **who))
        for _ in range(rng.randrange(4)):
            t += 2 + any_ms()
            state = rng.choice([None, ("wakelock", "partial/w1"), ("location", "gps/l1"), ("screen", "")])
            rows.append(row(state[0], t, any_ms(), state[1], **who) if state else _cpu(t, 1, **who))
    return trace_of(rows)


_SEQUENCE = (
    [("wakelock", "partial/w"), ("net_send", "tcp/c"), ("net_recv", "tcp/c"), ("file_open", "data/f")]
    + [("cpu", ""), ("file_read", "data/f"), ("cpu", ""), ("file_write", "data/f"), ("cpu", "")] * 9
    + [("file_close", "data/f")]
)


def day(actions, seed):
    """Sequences of 50 actions on three threads, with unrounded times and sizes, 200 connections and 2,000 files."""
    rng = np.random.default_rng(seed)
    sequences, length = actions // len(_SEQUENCE), len(_SEQUENCE)
    kinds = np.array([kind for kind, _ in _SEQUENCE])
    duration = np.where(kinds == "cpu", rng.lognormal(13, 1, (sequences, length)), 20_000).astype(np.int64)
    step = duration + rng.lognormal(12, 1.5, (sequences, length)).astype(np.int64) + (kinds == "net_send") * 40 * MS
    start = np.sort(rng.integers(0, 86_000 * S, sequences))[:, None] + np.cumsum(step, axis=1) - step
    duration[:, 0] = step.sum(axis=1)

    counts = {"": 1, "partial/w": 5, "tcp/c": 200, "data/f": 2000}
    names = [f"{stem}{number}" if stem else "" for stem, count in counts.items() for number in range(count)]
    first = dict(zip(counts, np.cumsum([0, *counts.values()]), strict=False))
    number = np.arange(sequences)[:, None]
    resource = np.array([first[stem] for _, stem in _SEQUENCE]) + number % [counts[stem] for _, stem in _SEQUENCE]
    moves_bytes = np.isin(kinds, ["net_send", "net_recv", "file_read", "file_write"])
    amount = np.where(kinds == "cpu", duration, moves_bytes * rng.integers(16, 4096, (sequences, length)))
    offset = np.where(np.isin(kinds, ["file_read", "file_write"]), rng.integers(0, 30_000, (sequences, length)), -1)
    kind = pd.Categorical(kinds)
    columns = {
        "t_ns": start.ravel(),
        "dur_ns": duration.ravel(),
        "kind": pd.Categorical.from_codes(np.tile(kind.codes, sequences), kind.categories),
        "thread": pd.Categorical.from_codes(np.tile(np.arange(length) // 10 % 3, sequences), ["t1", "t2", "t3"]),
        "resource": pd.Categorical.from_codes(resource.ravel(), names),
        "amount": amount.ravel(),
        "offset": offset.ravel(),
        "sequence": np.repeat(np.arange(sequences, dtype=np.int32), length),
    }
    return make_trace(columns, Meta(duration_ns=86_400 * S, sources=sources_for(kinds.tolist(), Source("test"))))
