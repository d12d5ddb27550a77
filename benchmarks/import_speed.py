"""How long `tracemix import` takes, from start to written trace, beside peers that only total the same file.

Usage: python -m benchmarks.import_speed [--scale 10] [--only NAME] [--tshark]. Peers run at scale 1 only.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import import_inputs as inputs
from benchmarks.harness import TRACEMIX, measure, report

DPKT = """
import collections, sys, dpkt
totals = collections.Counter()
for _, frame in dpkt.pcap.Reader(open(sys.argv[1], "rb")):
    ip = dpkt.ethernet.Ethernet(frame).data
    totals[ip.src, ip.dst, ip.data.sport, ip.data.dport] += ip.len - 4 * ip.hl - 4 * ip.data.off
"""
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_parquet(sys.argv[1] + '.parquet')"


class Case(NamedTuple):
    write: Callable[[Path, int], int]
    size: int
    unit: str
    kind: str
    target_s: float | None
    peers: dict[str, list[str]]


def cases(tshark: bool) -> dict[str, Case]:
    captures = {"dpkt": [sys.executable, "-c", DPKT]}
    if tshark:
        captures["tshark"] = ["tshark", "-nq", "-z", "conv,tcp", "-r"]
    tables = {"pandas": [sys.executable, "-c", PANDAS]}
    return {
        "strace": Case(inputs.write_strace, 10**6, "lines", "file_write", 5, {}),
        "pcap": Case(inputs.write_pcap, 10**6, "packets", "net_recv", 10, captures),
        "perfetto": Case(partial(inputs.write_perfetto, slices_a_switch=1), 2 * 10**8, "bytes", "cpu", 60, {}),
        "perfetto-sched": Case(partial(inputs.write_perfetto, slices_a_switch=0), 2 * 10**8, "bytes", "cpu", 60, {}),
        "csv": Case(inputs.write_csv, 10**6, "rows", "file_write", None, tables),
    }


def run(name: str, case: Case, scale: float) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        path, size = Path(folder) / "input", int(case.size * scale)
        expected = case.write(path, size)
        cost = measure([*TRACEMIX, "import", path, "-o", Path(folder) / "trace.parquet", "--json"])
        result = json.loads(cost.output)
        assert result["totals"][case.kind]["amount"] == expected, (result["totals"][case.kind], expected)
        row: dict[str, object] = {
            "input": f"{name}, {size:,} {case.unit}",
            "actions": f"{result['actions']:,}",
            "seconds": cost.seconds,
            "target s": case.target_s * scale if case.target_s else "",
            "peak MB": cost.peak_bytes / 1e6,
        }
        for peer, command in case.peers.items() if scale <= 1 else ():
            seconds = measure([*command, path]).seconds
            row[peer] = f"{seconds:.1f} s ({seconds / cost.seconds:.1f}×)"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", action="append")
    parser.add_argument("--tshark", action="store_true")
    args = parser.parse_args()
    chosen = {name: case for name, case in cases(args.tshark).items() if name in (args.only or [name])}
    report(f"import_x{args.scale:g}", [run(name, case, args.scale) for name, case in chosen.items()])


if __name__ == "__main__":
    main()
