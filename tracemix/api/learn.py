"""`learn`: several traces of one app become a model of it."""

import logging
from collections.abc import Iterable

from tracemix.api.inputs import TraceLike, check_spares_inputs, load_cited
from tracemix.errors import UserError
from tracemix.mixer.model.format import is_model
from tracemix.mixer.model.learn import learn_model
from tracemix.traces.file import check_trace_output, write_trace
from tracemix.traces.outputs import PathLike
from tracemix.traces.table import Trace

log = logging.getLogger("tracemix")


def learn(traces: Iterable[TraceLike] | TraceLike, output: PathLike | None = None, *, force: bool = False) -> Trace:
    """Learn an app model. Its file can stand in a profile, and `mix(model, duration=...)` draws a trace from it."""
    if output is not None:
        check_trace_output(output, force)
    given = list(traces) if isinstance(traces, Iterable) and not isinstance(traces, str) else [traces]
    if not given:
        raise UserError("There is no trace to learn from", "Give several traces of one app.")
    if output is not None:
        check_spares_inputs(output, given)
    recordings = [load_cited(trace) for trace in given]
    for number, trace in enumerate(recordings, 1):
        name = trace.path or f"Trace {number}"
        if is_model(trace):
            raise UserError(f"{name} is an app model", "Learn from the recordings themselves.")
        if trace.is_kind("screen", "foreground").all() or not trace.meta.duration_ns:
            raise UserError(f"{name} is empty", "Leave it out, or record it again while the app is working.")
    model = learn_model(recordings)
    if len(apps := [app for app in model.actions["app"].unique() if app]) > 1:
        log.info("The traces hold %d apps (%s), which the model treats as one.", len(apps), ", ".join(apps[:5]))
    if len(recordings) == 1:
        log.info("One trace shows little of how an app varies. Learn from several if you can.")
    return model if output is None else write_trace(model, output, force)
