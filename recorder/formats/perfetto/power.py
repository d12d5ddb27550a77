"""Power rails and battery counters in a Perfetto trace."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tracemix.recorder.formats.base import Clock
from tracemix.recorder.formats.perfetto.schema import text
from tracemix.recorder.formats.perfetto.stream import PacketStream

_BATTERY = {
    "current_ua": "current_ua",
    "voltage_uv": "voltage_uv",
    "charge_uah": "charge_counter_uah",
    "capacity_percent": "capacity_percent",
}


@dataclass(frozen=True)
class PowerData:
    """`t_ns` is the time since boot, and `clock` is that of the trace's start.

    `rails` has rail, subsystem, t_ns and cumulative joules. `battery` has t_ns, current_ua, voltage_uv, charge_uah and
    capacity_percent, which are NaN where the phone gave none.
    """

    rails: pd.DataFrame
    battery: pd.DataFrame
    clock: Clock
    cut_off: bool = False


def read_power(path: Path) -> PowerData:
    stream = PacketStream(path)
    names: dict[int, tuple[str, str]] = {}
    energies, readings, starts = [], [], []
    for which, packet in stream:
        if which == "power_rails":
            for rail in packet.power_rails.rail_descriptor:
                names[rail.index] = text(rail.rail_name), text(rail.subsys_name)
            for sample in packet.power_rails.energy_data:
                energies.append((sample.index, sample.timestamp_ms * 10**6 or packet.timestamp, sample.energy / 1e6))
        elif which == "battery":
            found = packet.battery
            values = (getattr(found, field) if found.HasField(field) else None for field in _BATTERY.values())
            readings.append((packet.timestamp, *values))
        if which in ("power_rails", "battery", "service_event") and packet.timestamp:
            starts.append(packet.timestamp)
    samples = [(*names.get(index, (f"rail {index}", "")), t_ns, joules) for index, t_ns, joules in energies]
    rails = pd.DataFrame(samples, columns=["rail", "subsystem", "t_ns", "joules"])
    battery = pd.DataFrame(readings, columns=["t_ns", *_BATTERY]).astype(dict.fromkeys(_BATTERY, float))
    rails, battery = (table.sort_values("t_ns", kind="stable", ignore_index=True) for table in (rails, battery))
    return PowerData(rails, battery, stream.clock(min(starts, default=0)), stream.cut_off)
