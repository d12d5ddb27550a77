"""Small made-up apps to mix."""

import random

from tests.traces.make import MS, S, trace_of
from tracemix.traces.table import KINDS, Source, sources_for

REQUEST, REPLY = 300, 7000


def row(t, kind, dur=0, resource="", amount=0, **more):
    return {"t_ns": t, "kind": kind, "dur_ns": dur, "resource": resource, "amount": amount} | more


def fetch(t, connection, wait=400 * MS):
    return [
        row(t, "net_connect", 20 * MS, connection, 20 * MS),
        row(t + 21 * MS, "net_send", 0, connection, REQUEST),
        row(t + wait, "net_recv", 0, connection, REPLY - 1000),
        row(t + wait + 30 * MS, "net_recv", 0, connection, 1000),
        row(t + wait + 150 * MS, "net_close", 0, connection),
    ]


def viewer(seconds=20, **meta):
    """All foreground: holds a file and a location request throughout, and fetches twice in three seconds."""
    rows = [row(0, "file_open", 0, "data/map.db"), row(0, "location", seconds * S, "gps/me", S)]
    for number, t in enumerate(range(10 * MS, (seconds - 1) * S, 1500 * MS)):
        rows += fetch(t, f"tcp/tiles{number}")
        rows += [row(t + 600 * MS, "cpu", 300 * MS, amount=200 * MS)]
        rows += [row(t + 901 * MS, "file_write", 0, "data/map.db", 4096, offset=4096 * number)]
    return trace_of([*rows, row(seconds * S - MS, "file_close", 0, "data/map.db")], **meta)


def chat(seed=0, shown_s=10, seconds=610, **meta):
    """In the foreground at first; then an alarm with a fetch each minute, and pushes at random."""
    rng = random.Random(seed)
    rows = [row(0, "foreground", shown_s * S)] * bool(shown_s) + [row(0, "net_connect", MS, "tcp/push", MS)]
    rows += [row(2 * MS, "net_send", 0, "tcp/push", 50), row(9 * MS, "net_recv", 0, "tcp/push", 60)]
    rows += [row(t * S + 100 * MS, "cpu", 50 * MS, amount=40 * MS) for t in range(shown_s)]
    for t in range((shown_s + 10) * S, (seconds - 40) * S, 60 * S):
        rows += [row(t, "alarm"), row(t + MS, "wakelock", 700 * MS, "partial/sync"), *fetch(t + 2 * MS, f"tcp/s{t}")]
        pushed = t + rng.randrange(5 * S, 39 * S)
        rows += [row(pushed, "net_recv", 0, "tcp/push", rng.randrange(100, 900))]
        rows += [row(pushed + MS, "cpu", 9 * MS, amount=8 * MS)]
    return trace_of(rows, duration_ns=seconds * S, sources=sources_for(KINDS, Source("test")), **meta)
