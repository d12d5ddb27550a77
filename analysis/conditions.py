"""Where the workloads and conditions of two sides differ, and what else a reader must know about each."""

from collections.abc import Iterator, Mapping
from typing import Any

from tracemix.analysis.sides import Side
from tracemix.traces.units import counted

_STATED = ("status", "workload", "settings", "device", "cpu_speed", "versions", "checks", "not_exercised")
_STATED_OF_BATTERY = ("plugged", "battery_saver", "thermal_status", "level_percent", "temperature_c")


def readings_of(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A phone's battery and rail readings, in order of time."""
    return list((summary.get("phone") or {}).get("readings") or ())


def network_of(summary: Mapping[str, Any]) -> str | None:
    """The kind of network that a phone's run used, or else the one that it was bound to."""
    return (summary.get("network") or {}).get("type") or (summary.get("settings") or {}).get("network")


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def conditions(summary: Mapping[str, Any]) -> dict[str, Any]:
    """What a run was asked to do and under which conditions, as opposed to its results."""
    battery = next(iter(readings_of(summary)), {})
    stated = {
        **{key: summary[key] for key in _STATED if key in summary},
        "network": {"type": network} if (network := network_of(summary)) else {},
        "at_start": {key: battery[key] for key in _STATED_OF_BATTERY if key in battery},
    }
    return dict(flatten(stated))


def differences(a: Side, b: Side) -> list[dict[str, Any]]:
    """Each condition that differs. None stands for one that a side does not state."""
    if a.summary is not None and b.summary is not None:
        left, right = ({**conditions(side.summary or {}), "judged_on": side.basis} for side in (a, b))
    else:
        left, right = (_machine(side) for side in (a, b))
        left = {key: value for key, value in left.items() if key in right}
        right = {key: right[key] for key in left}
    return [
        {"what": key, "a": left.get(key), "b": right.get(key)}
        for key in {**left, **right}
        if left.get(key) != right.get(key)
    ]


def _machine(side: Side) -> dict[str, Any]:
    device = (side.summary or {}).get("device") or side.trace.meta.device
    return dict(flatten({"device": device}))


def changes_to_workload(summary: Mapping[str, Any]) -> list[str]:
    """The options with which a run did other work than its trace holds."""
    settings = summary.get("settings") or {}
    scale = ",".join(f"{name}={factor:g}" for name, factor in (settings.get("scale") or {}).items() if factor != 1)
    rate = settings.get("rate") or 1
    return [*([f"--scale {scale}"] if scale else []), *([f"--rate {rate:g}"] if rate != 1 else [])]


def run_warnings(name: str, summary: Mapping[str, Any]) -> list[str]:
    failures = (summary.get("failures") or {}).get("count")
    if failures:
        return [f"{name} had {counted(failures, 'failed action')}, so it did not do all of its work."]
    status = summary.get("status", "ok")
    return [] if status == "ok" else [f"{name} did not end well (status: {status}), so its work may be incomplete."]
