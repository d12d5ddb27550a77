"""Matches detected anchors with true events, one to one."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from tracemix.traces.events import Rules, with_sequences
from tracemix.traces.events.rows import covered
from tracemix.traces.table import Trace

TOLERANCE_NS = 100_000_000
FROM_SERVER = ("push", "heartbeat", "long-poll")

Events = list[tuple[int, str]]
Detector = Callable[[Trace, Rules], Events]


def detected(trace: Trace, rules: Rules) -> Events:
    """Time zero is left out, since it cannot be missed."""
    anchors = with_sequences(trace, rules).actions.query("anchor not in ('', 'start')")
    return list(zip(anchors["t_ns"], anchors["anchor"], strict=True))


def plain_rule(trace: Trace, rules: Rules) -> Events:
    """Incoming data in the background, after N seconds without traffic on its connection."""
    rows = trace.actions[trace.is_kind("net_connect", "net_send", "net_recv")]
    silent = rows.groupby("resource")["t_ns"].diff() >= rules.silence_ns
    t = rows["t_ns"][silent & (rows["kind"] == "net_recv")].to_numpy()
    shown = trace.actions[trace.is_kind("foreground")]
    in_front = covered(shown["t_ns"].to_numpy(), (shown["t_ns"] + shown["dur_ns"]).to_numpy(), t)
    return [(int(moment), "push") for moment in t[~in_front]]


def matched(truth: Events, found: Events) -> list[tuple[int, str, str]]:
    """Time, true kind and detected reason of each pair; "" where one has no partner. Both lists are sorted."""
    pairs, t, f = [], 0, 0
    while t < len(truth) or f < len(found):
        lag = (found[f][0] if f < len(found) else np.inf) - (truth[t][0] if t < len(truth) else np.inf)
        if abs(lag) <= TOLERANCE_NS:
            pairs.append((*truth[t], found[f][1]))
        else:
            pairs.append((*truth[t], "") if lag > 0 else (found[f][0], "", found[f][1]))
        t, f = t + (lag >= -TOLERANCE_NS), f + (lag <= TOLERANCE_NS)
    return pairs


def outcomes(traces: Iterable[Trace], detector: Detector, rules: Rules) -> pd.DataFrame:
    rows = [
        (trace.names("app")[0], *pair)
        for trace in traces
        for pair in matched([(t, kind) for t, kind in trace.meta.details["truth"]], detector(trace, rules))
    ]
    return pd.DataFrame(rows, columns=["app", "t_ns", "truth", "found"])


def figures(pairs: pd.DataFrame) -> dict[str, float | str]:
    """The push figures count only anchors that are named a push, against what the server began."""
    true, found = pairs["truth"] != "", pairs["found"] != ""
    pushed, called_push = pairs["truth"].isin(FROM_SERVER), pairs["found"] == "push"
    return {
        "events": int(true.sum()),
        "precision": _share(true[found]),
        "recall": _share(found[true]),
        "push precision": _share(pushed[called_push]),
        "push recall": _share(called_push[pushed]),
    }


def _share(hits: "pd.Series[bool]") -> float | str:
    return round(float(hits.mean()), 3) if len(hits) else ""
