"""The files that the manual's examples name, made in the current folder."""

import json
import re
import shutil
import zipfile
from pathlib import Path

from tests.analysis.meters import Bench, gauge_readings
from tests.analysis.samples import chat, run_of
from tests.analysis.test_run_energy import PROFILE
from tests.formats import build
from tests.formats.test_perfetto import ZERO, phone
from tests.history.test_shapes import TEXT
from tracemix.traces.library import locate

BENCH = Bench(seconds=1200, hertz=100, drift=0)
_GAUGED = {"phone": {"readings": gauge_readings(BENCH.seconds)}}


def recordings():
    """All begin at the same moment, so that they merge."""
    Path("capture.pcap").write_bytes(build.pcap(build.download()))
    Path("capture.pcapng").write_bytes(build.pcapng(build.download()))
    trace = phone()
    clocks = trace.packet.add().clock_snapshot.clocks
    clocks.add(clock_id=6, timestamp=ZERO)
    clocks.add(clock_id=1, timestamp=build.START_S * 10**9)
    rails = trace.packet.add(timestamp=ZERO).power_rails
    rails.rail_descriptor.add(index=0, rail_name="CPU")
    for second in range(3):
        rails.energy_data.add(index=0, timestamp_ms=ZERO // 10**6 + 1000 * second, energy=second * 10**6)
    for name in ("trace", "phone"):
        Path(f"{name}.perfetto-trace").write_bytes(trace.SerializeToString())
    history = re.sub(r"TIME: \S+", "TIME: 2023-11-14-22-13-20", TEXT).replace("+1d02h00m", "+5m")
    with zipfile.ZipFile("bugreport.zip", "w") as report:
        report.writestr("bugreport.txt", f"== dumpstate: 2023\nDUMP OF SERVICE batterystats:\n{history}")
    Path("strace-output").mkdir()
    Path("strace-output/app.12").write_text('1700000000.000100 write(3</data/a.db>, "abc", 3) = 3 <0.000010>\n')
    for day in ("monday", "tuesday", "friday"):
        shutil.copy(locate("mail"), f"{day}.parquet")


def measured_run():
    run_of(Path("run"), chat(seconds=BENCH.seconds), **_GAUGED, **BENCH.summary)
    BENCH.write("monsoon.csv")
    Path("power_profile.xml").write_text(PROFILE)


def lengthen(run):
    """A fuel gauge gives no figure for a shortened run, so this gets the readings of a full one."""
    summary = json.loads(Path(run, "run.json").read_text())
    summary |= {"duration_s": BENCH.seconds, **_GAUGED}
    Path(run, "run.json").write_text(json.dumps(summary))
