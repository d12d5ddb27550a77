"""How punctual a replay is, beside fio and tcpreplay, by the kernel's time stamps. Needs root."""

import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import TRACEMIX, enter_own_network, measure, report
from benchmarks.watch import distances_ms, kernel_times, watch_replay
from tracemix.traces.file import write_trace
from tracemix.traces.table import Meta, Source, make_trace, sources_for

# A size that nothing else on the machine is likely to write or send.
SIZE = 1237
WRITES = ("syscalls/sys_enter_pwrite64", f"count == {SIZE}")
PACKETS = ("net/net_dev_queue", f"len == {SIZE + 42}")


def saved(path: Path, **columns: object) -> Path:
    kinds = set(np.atleast_1d(columns["kind"]).tolist())
    write_trace(make_trace(columns, Meta(sources=sources_for(kinds, Source("benchmark")))), path)
    return path


def schedule_us() -> np.ndarray:
    """3,000 actions in 10 s, with log-normal gaps."""
    gaps = np.random.default_rng(1).lognormal(np.log(1500), 1.25, 3000)
    return np.rint(np.cumsum(gaps) * 10e6 / gaps.sum()).astype(np.int64)


def fio_command(folder: Path, times_us: np.ndarray) -> list[object]:
    file = folder / "fio.data"
    lines = ["fio version 3 iolog", f"0 {file} add", f"0 {file} open"]
    lines += [f"{at} {file} write {number * SIZE} {SIZE}" for number, at in enumerate(times_us)]
    (folder / "iolog").write_text("\n".join([*lines, f"{times_us[-1]} {file} close", ""]))
    return ["fio", "--name=replay", "--ioengine=psync", f"--read_iolog={folder / 'iolog'}"]


def tcpreplay_command(folder: Path, times_us: np.ndarray) -> list[object]:
    loopback = bytes([127, 0, 0, 1])
    packet = bytes(12) + struct.pack(">HBBHIBBH", 0x800, 0x45, 0, SIZE + 28, 0, 64, 17, 0) + 2 * loopback
    packet += struct.pack(">HHHH", 9, 9, SIZE + 8, 0) + bytes(SIZE)
    records = [struct.pack("<IIII", *divmod(at, 10**6), len(packet), len(packet)) + packet for at in times_us.tolist()]
    (folder / "schedule.pcap").write_bytes(
        struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b"".join(records)
    )
    return ["tcpreplay", "--quiet", "--intf1=lo", folder / "schedule.pcap"]


def against_peers(folder: Path) -> list[dict[str, object]]:
    times_us = schedule_us()
    rows = []
    for kind, resource, event, peer, command in (
        ("file_write", "data/f1", WRITES, "fio", fio_command),
        ("net_send", "udp/c1", PACKETS, "tcpreplay", tcpreplay_command),
    ):
        trace = saved(folder / f"{kind}.parquet", t_ns=times_us * 1000, kind=kind, resource=resource, amount=SIZE)
        with kernel_times(*event) as ours:
            watched = watch_replay(trace, 10.05, "--timing=absolute")
        with kernel_times(*event) as theirs:
            cost = measure(command(folder, times_us), stderr=subprocess.DEVNULL)
        p99, peer_p99 = (np.percentile(distances_ms(seen, times_us / 1e6), 99) for seen in (ours, theirs))
        rows.append(
            {
                "actions": kind,
                "tracemix p99 ms": p99,
                "tracemix % of a core": 100 * watched.engine_cpu_s / 10.05,
                "peer": peer,
                "peer p99 ms": peer_p99,
                "peer % of a core": 100 * cost.cpu_seconds / cost.seconds,
                "ratio": peer_p99 / p99,
            }
        )
    return rows


def anchors(folder: Path) -> list[dict[str, object]]:
    """50 sequences of a write, 40 ms of CPU, a pause of 10 ms and a write."""
    count = 50
    anchor = np.arange(count) * 100_000_000
    trace = saved(
        folder / "anchors.parquet",
        t_ns=(anchor[:, None] + [0, 0, 50_000_000]).ravel(),
        dur_ns=np.tile([0, 40_000_000, 0], count),
        kind=np.tile(["file_write", "cpu", "file_write"], count),
        resource=np.tile(["data/f1", "", "data/f1"], count),
        amount=np.tile([SIZE, 40_000_000, SIZE], count),
        sequence=np.repeat(np.arange(count), 3),
    )
    rows = []
    for factor in (1, 0.5):
        with kernel_times(*WRITES) as seen:
            watched = watch_replay(trace, 5, f"--scale=cpu={factor}")
        first, last = np.array(seen).reshape(count, 2).T
        late_ms = np.abs(first - watched.zero_s - anchor / 1e9) * 1e3
        rows.append(
            {"cpu scale": factor, "sequence ms": np.median(last - first) * 1e3, "worst anchor ms": late_ms.max()}
        )
    return rows


def short_pauses(folder: Path) -> dict[str, object]:
    """One sequence of 100,000 marks of CPU, 20 to 180 µs apart, between two writes."""
    times = np.cumsum(np.random.default_rng(2).integers(20_000, 180_000, 100_002))
    inner = np.r_[False, np.ones(100_000, bool), False]
    trace = saved(
        folder / "pauses.parquet",
        t_ns=times - times[0],
        dur_ns=inner * 1000,
        kind=np.where(inner, "cpu", "file_write"),
        resource=np.where(inner, "", "data/f1"),
        amount=np.where(inner, 1000, SIZE),
        sequence=0,
    )
    length = (times[-1] - times[0]) / 1e9
    with kernel_times(*WRITES) as seen:
        watch_replay(trace, length)
    return {"figure": "100,000 short pauses: error of the length, %", "value": 100 * ((seen[1] - seen[0]) / length - 1)}


def start_up(folder: Path) -> list[dict[str, object]]:
    kinds, resources = ["file_write", "net_connect", "net_send", "net_recv"], ["data/f1", *["tcp/c1"] * 3]
    trace = saved(folder / "small.parquet", t_ns=np.arange(4) * 10**6, kind=kinds, resource=resources, amount=100)
    runs = [watch_replay(trace, 0.05) for _ in range(3)]
    return [
        {
            "figure": "tracemix --help, s",
            "value": np.median([measure([*TRACEMIX, "--help"]).seconds for _ in range(5)]),
        },
        {"figure": "replay to time zero, s", "value": np.median([run.zero_s - run.launched_s for run in runs])},
    ]


def main() -> None:
    enter_own_network()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("replay_schedule", against_peers(folder))
        report("replay_anchors", anchors(folder))
        report("replay_pauses_and_start", [short_pauses(folder), *start_up(folder)])


if __name__ == "__main__":
    main()
