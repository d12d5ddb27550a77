"""Draws a new trace from a model: a walk through its states, with pauses and sizes varied."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tracemix.mixer.arrays import Columns, stack
from tracemix.mixer.copies import excerpts
from tracemix.mixer.ingredient import Ingredient, prepare
from tracemix.mixer.model.format import Episodes, episodes_of
from tracemix.mixer.model.walk import VARIATION, walk
from tracemix.mixer.pour import Portion, pour
from tracemix.mixer.seeds import generator
from tracemix.traces.labels import resource_classes
from tracemix.traces.room import check_memory
from tracemix.traces.table import ANCHOR_TYPE, Source, Trace, concat, make_trace

_BYTES_A_ROW = 250  # more, until the drawn trace is prepared for mixing


def generate(model: Trace, foreground_ns: int, background_ns: int, *seed: object) -> Trace:
    """A trace that is in the foreground and then in the background, each only if the model has seen it."""
    episodes, ingredient = episodes_of(model), prepare(model)
    parts, elapsed, shown = [], 0, 0
    for in_front, length in ((1, foreground_ns), (0, background_ns)):
        if length and (episodes.in_front == in_front).any():
            random = generator(*seed, "walk", in_front)
            parts.append(_copies(ingredient, episodes, in_front, elapsed, length, random))
            elapsed, shown = elapsed + length, shown + length * in_front
    none = np.zeros(0, np.int64)
    portions = [Portion("app", ingredient, stack(parts), share_standing=True)] if parts else []
    actions = pour(portions, {"t_ns": none}, elapsed).actions
    cause = f"duration: the {len(actions):,} actions drawn from the model are too many to hold"
    check_memory(len(actions) * _BYTES_A_ROW, cause, "Shorten it.")
    actions["anchor"] = actions["anchor"].where(actions["anchor"] != "foreground", "idle")
    sources = model.meta.sources | {"foreground": Source("model")}
    meta = replace(model.meta, duration_ns=max(elapsed, 1), sources=sources, details={})
    trace = _with_sizes_varied(_with_states_joined(Trace(actions, meta)), model, generator(*seed, "sizes"))
    on_top = {"t_ns": [0], "dur_ns": shown, "kind": "foreground", "sequence": len(actions), "anchor": "foreground"}
    return concat([make_trace(on_top, meta), trace], meta)


def _copies(
    ingredient: Ingredient, episodes: Episodes, in_front: int, at_ns: int, length_ns: int, random: np.random.RandomState
) -> Columns:
    chosen, lengths = walk(episodes, np.flatnonzero(episodes.in_front == in_front), length_ns, random)
    begins = np.cumsum(lengths) - lengths
    lengths[-1] = length_ns - begins[-1]
    start = episodes.start_ns[chosen]
    return excerpts(ingredient, start, start + np.minimum(lengths, episodes.length_ns[chosen]), at_ns + begins)


def _with_states_joined(trace: Trace) -> Trace:
    """A lock or a location request that one episode holds to its end and the next from its start is one."""
    rows = np.flatnonzero(trace.is_kind("wakelock", "location", "sensor", "ble_scan", "nfc"))
    classes = pd.factorize(resource_classes(trace))[0][trace.codes("resource")[rows]]
    alike = zip(trace.codes("kind")[rows].tolist(), classes.tolist(), trace.ints("amount")[rows].tolist(), strict=True)
    t, dur, anchor = trace.ints("t_ns"), trace.ints("dur_ns").copy(), trace.codes("anchor")
    keep = np.ones(len(trace), bool)
    ending: dict[tuple[tuple[int, int, int], int], int] = {}
    for row, what in zip(rows.tolist(), alike, strict=True):
        first = ending.pop((what, t[row]), row)
        if first != row:
            dur[first] += dur[row]
            keep[row] = False
        ending[what, t[first] + dur[first]] = first
    # A sequence that loses its first row passes the reason on to its next.
    reasons = pd.Series(anchor).groupby(trace.ints("sequence")).transform("max").to_numpy()[keep]
    trace = trace.with_columns(dur_ns=dur).where(keep)
    reasons = np.where(trace.actions["sequence"].duplicated(), 0, reasons)
    return trace.with_columns(anchor=pd.Categorical.from_codes(reasons, dtype=ANCHOR_TYPE))


def _with_sizes_varied(trace: Trace, model: Trace, random: np.random.RandomState) -> Trace:
    """A size of message that the recordings repeat is a constant of the app. One that they show once is a draw."""
    sizes, times = np.unique(model.ints("amount")[model.is_kind("net_send", "net_recv")], return_counts=True)
    amount = trace.ints("amount").copy()
    rows = np.flatnonzero(trace.is_kind("net_send", "net_recv"))
    rows = rows[np.isin(amount[rows], sizes[(times == 1) & (sizes > 0)])]
    amount[rows] = np.rint(amount[rows] * random.lognormal(-(VARIATION**2) / 2, VARIATION, len(rows))).clip(1)
    return trace.with_columns(amount=amount)
