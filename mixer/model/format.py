"""A model is a trace file of its episodes, one after another, whose metadata says how they follow each other."""

from dataclasses import dataclass, fields

import numpy as np

from tracemix.errors import UserError
from tracemix.traces.file import check_version
from tracemix.traces.table import Ints, Trace

MODEL_VERSION = 1


@dataclass(frozen=True)
class Episodes:
    """Episodes in the recorded order. Those in one `state` are alike, and may stand in for each other."""

    start_ns: Ints
    length_ns: Ints
    free_pause_ns: Ints
    """The pause at its end, where no clock decides how long that is; otherwise 0."""
    state: Ints
    in_front: Ints
    opens_recording: Ints


def is_model(trace: Trace) -> bool:
    return "model" in trace.meta.details


def as_model(trace: Trace, episodes: Episodes, learnt_from: list[str]) -> Trace:
    stored = {field.name: getattr(episodes, field.name).astype(int).tolist() for field in fields(Episodes)}
    model = {"version": MODEL_VERSION, "learnt_from_sha256": learnt_from, "episodes": stored}
    return trace.with_meta(details=trace.meta.details | {"model": model})


def episodes_of(model: Trace) -> Episodes:
    try:
        stored = model.meta.details["model"]
        check_version(stored["version"], MODEL_VERSION, "app model")
        table = np.array([stored["episodes"][field.name] for field in fields(Episodes)], np.int64, ndmin=2)
        episodes = Episodes(*table)
        pause, length = episodes.free_pause_ns, episodes.length_ns
        if table.min() < 0 or table.max() > model.meta.duration_ns or (length <= pause).any():
            raise ValueError
    except (KeyError, TypeError, ValueError, OverflowError):
        raise UserError("The app model is damaged", "Learn it again.") from None
    return episodes


def foreground_share(episodes: Episodes) -> float:
    return float(np.average(episodes.in_front, weights=episodes.length_ns))
