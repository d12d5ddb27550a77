"""`record PACKAGE` on the stand-in phone against a scripted app's true use, and importing a long history."""

import os
import random
import sys
import tempfile
import threading
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import TRACEMIX, measure, report
from tests.history.scene import APP, Scene, edges_ms, known_use
from tests.standin.phone import start_standin
from tracemix.api.record_phone import record_phone
from tracemix.device.control import wait_for
from tracemix.traces.table import Trace
from tracemix.traces.totals import totals


def accuracy(folder: Path, api: int, perfetto: bool) -> dict[str, object]:
    with start_standin(api, perfetto) as standin, patch("tracemix.api.record_phone.cpu_speed", return_value={}):
        scene = Scene(standin, folder)
        play, truth, true_edges = known_use(scene, linger_s=0 if perfetto else 1.5)

        def act() -> None:
            wait_for(lambda: scene.has_sampled("start"), 60)
            play()
            scene.stop()

        threading.Thread(target=act, daemon=True).start()
        trace = record_phone([APP], output=scene.output, keep_raw=True, force=True)
    assert isinstance(trace, Trace)
    found, zero_ms = totals(trace), scene.zero_ms()
    errors = [
        abs(recorded - true)
        for kind, edges in true_edges.items()
        if found[kind]["quality"] == "exact"
        for recorded, true in zip(edges_ms(trace, kind, zero_ms), edges, strict=True)
    ]
    written = f"{found['file_write']['amount'] / truth['written'] - 1:+.2%}" if perfetto else ""
    return {
        "API": api,
        "CPU source": trace.meta.sources["cpu"].name,
        "CPU error": f"{found['cpu']['amount'] / 1e9 / truth['cpu_s'] - 1:+.2%}",
        "written error": written,
        "state edges": len(errors),
        "worst edge ms": max(errors),
    }


def write_history(path: Path, lines: int, checkin: bool) -> None:
    draw = random.Random(lines)
    with path.open("w") as file:
        if checkin:
            file.writelines(f'9,hsp,{tag},{10_000 + tag % 80},"lock {tag}"\n' for tag in range(500))
        ms = tag = 0
        for number in range(lines):
            tag = draw.randrange(500) if number % 2 == 0 else tag
            step, sign, volt = draw.randrange(400), "+-"[number % 2], draw.randrange(3500, 4300)
            ms += step
            offset = f"+{ms // 86_400_000}d{ms // 3_600_000 % 24}h{ms // 60_000 % 60}m{ms // 1000 % 60}s{ms % 1000}ms"
            text = f'  {offset} (2) 080 {f"volt={volt} " * (step < 20)}{sign}wake_lock_in=u0a{tag % 80}:"lock {tag}"\n'
            file.write(f"9,h,{step},{f'Bv={volt},' * (step < 20)}{sign}Ewl={tag}\n" if checkin else text)


def import_speed(folder: Path, lines: int, checkin: bool) -> dict[str, object]:
    write_history(folder / "history.txt", lines, checkin)
    cost = measure([*TRACEMIX, "import", folder / "history.txt", "-o", folder / "history.parquet", "--force"])
    return {"form": "check-in" if checkin else "text", "lines": lines, "s": cost.seconds, "MB": cost.peak_bytes / 1e6}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_STATE_HOME"] = name
        sizes = [(lines, checkin) for checkin in (True, False) for lines in (30_000, 300_000)]
        report("history_import", [import_speed(folder, *size) for size in sizes])
        phones = [(34, True), (30, False)] * int(sys.argv[1] if sys.argv[1:] else 2)
        report("record_phone", [accuracy(folder, *phone) for phone in phones])


if __name__ == "__main__":
    main()
