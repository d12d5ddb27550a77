"""Writes plans for the app and the virtual phone, as a replay would."""

from tests.traces.make import MS
from tracemix.remote_host.tag import sync_tag
from tracemix.replayer import plan_file
from tracemix.replayer.plan import make_plan


def row(kind, t_ms, dur_ms=0, resource="", amount=0, **more):
    times = {"t_ns": round(t_ms * MS), "dur_ns": round(dur_ms * MS)}
    return {"kind": kind, **times, "resource": resource, "amount": amount, **more}


def write_plan(trace, path, timing="anchored", **settings):
    """Writes the plan, and beside it the remote host's `script` if it has connections."""
    plan = make_plan(trace, timing)
    entries = {**plan.entries, "cpu": "work", "iterations_per_s": 10**6, **settings}
    if plan.script is not None:
        entries |= {"host": "127.0.0.1", "port": 0, "sync_tag": sync_tag(plan.script.key)}
        path.with_name("script").write_bytes(plan.script.encode())
    plan_file.write_plan(entries, path)
    return plan
