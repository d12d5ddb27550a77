"""Generates large recordings for the import benchmark. Each writer returns a total that the import must find."""

import json
import random
import struct
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

PERFETTO_BLOCK_NS = 1 << 28


def write_strace(path: Path, lines: int) -> int:
    """Eight threads of `strace -f -ttt -T`, with nothing but file and socket calls. Returns the bytes written."""
    draw, t_us, written, count = random.Random(1), 1_700_000_000 * 10**6, 0, 0
    data = r'"SQLite format 3\0\20\0\1\1\0@  \0\0\0\2\0\0\0\2"...'
    with path.open("w") as file:
        while count < lines:
            tid, size, name = 4000 + draw.randrange(8), draw.randrange(1, 9000), f"/data/f{draw.randrange(2000)}.db"
            calls = [
                f'openat(AT_FDCWD, "{name}", O_RDWR|O_CREAT|O_CLOEXEC, 0644) = 20 <0.000021>',
                *[f"pread64(20, {data}, 4096, {draw.randrange(999) * 4096}) = 4096 <0.000008>" for _ in range(6)],
                *[f"write(20, {data}, {size}) = {size} <0.000015>"] * 6,
                "fsync(20 <unfinished ...>",
                "<... fsync resumed>) = 0 <0.000030>",
                "close(20) = 0 <0.000005>",
                f"sendto(9, {data}, 300, MSG_NOSIGNAL, NULL, 0) = 300 <0.000019>",
                *[f"recvfrom(9, {data}, 16384, 0, NULL, NULL) = 1448 <0.000012>"] * 3,
            ]
            for call in calls:
                t_us += 30 + draw.randrange(200)
                file.write(f"{tid}  {t_us // 10**6}.{t_us % 10**6:06} {call}\n")
            written, count = written + 6 * size, count + len(calls)
    return written


def write_pcap(path: Path, packets: int) -> int:
    """Downloads over Ethernet at a snap length of 96, with 1% sent twice. Returns the bytes received."""
    draw, t_us, received, count, number = random.Random(2), 1_700_000_000 * 10**6, 0, 0, 0
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 96, 1))
        while count < packets:
            number += 1
            phone, server = (0xC0A80114, 1024 + number % 60_000), (0x5DB80000 + draw.randrange(500), 443)
            up, down = draw.getrandbits(32), draw.getrandbits(32)
            segments = [(True, up, 2, 0), (False, down, 18, 0), (True, up + 1, 24, 400)]
            for part in range(draw.randrange(1, 130)):
                segments += [(False, down + 1 + part * 1400, 16, 1400)] * (2 if draw.random() < 0.01 else 1)
                segments += [(True, up + 401, 16, 0)] * (part % 2)
                received += 1400
            for outward, seq, flags, size in [*segments, (True, up + 401, 17, 0)]:
                (a, a_port), (b, b_port) = (phone, server) if outward else (server, phone)
                headers = struct.pack(
                    ">12xHBxH4xBB2xIIHHI4xBBH4x",
                    *(0x800, 0x45, 40 + size, 64, 6, a, b, a_port, b_port, seq % 2**32, 0x50, flags, 65535),
                )
                frame, t_us, count = headers + bytes(min(size, 42)), t_us + draw.randrange(1, 400), count + 1
                file.write(struct.pack("<IIII", *divmod(t_us, 10**6), len(frame), 54 + size) + frame)
    return received


def write_csv(path: Path, rows: int) -> int:
    """Returns the bytes written."""
    draw = np.random.default_rng(3)
    kinds = pd.Categorical.from_codes(draw.integers(0, 3, rows), ["cpu", "file_write", "file_read"])
    table = pd.DataFrame(
        {
            "t_ns": np.cumsum(draw.integers(20_000, 400_000, rows)),
            "dur_ns": draw.integers(9000, 20_000, rows),
            "thread": pd.Categorical.from_codes(draw.integers(0, 8, rows), [f"t{n}" for n in range(8)]),
            "kind": kinds,
            "amount": draw.integers(1, 9000, rows),
        }
    )
    table.to_csv(path, index=False)
    return int(table["amount"][kinds == "file_write"].sum())


def write_har(path: Path, requests: int) -> int:
    """Requests to 40 hosts, with their headers and 2 kB of each reply. Returns the bytes received."""
    draw, entries = random.Random(5), []
    headers = [{"name": f"x-header-{number}", "value": "v" * 40} for number in range(15)]
    for number in range(requests):
        host, size = draw.randrange(40), draw.randrange(500, 90_000)
        entries.append(
            {
                "startedDateTime": datetime.fromtimestamp(1.7e9 + number * 0.3, UTC).isoformat(),
                "connection": str(1000 + number // 200 * 40 + host),
                "request": {"method": "GET", "url": f"https://h{host}.example/{number}", "headers": headers},
                "response": {"status": 200, "headers": headers, "_transferSize": size, "content": {"text": "t" * 2000}},
                "timings": {"send": 0.2, "wait": draw.uniform(20, 200), "receive": draw.uniform(1, 90)},
            }
        )
    path.write_text(json.dumps({"log": {"entries": entries}}))
    return sum(entry["response"]["_transferSize"] for entry in entries)


def write_history(path: Path, minutes: int) -> int:
    """`dumpsys batterystats -c` of 50 apps, with 20 records a minute. Returns the number of alarms."""
    draw = random.Random(6)
    with path.open("w") as file:
        file.write("9,0,i,vers,36,214,A,A\n")
        for app in range(50):
            uid, name = 10_000 + app, f"org.example.a{app}"
            file.write(f'9,0,i,uid,{uid},{name}\n9,hsp,{app},{uid},"{name}"\n')
        file.write("9,h,0:RESET:TIME:1700000000000\n")
        for _ in range(minutes):
            shown, *woken = draw.sample(range(50), 5)
            records = [f"+S,+Etp={shown}", f"Bv={draw.randrange(3500, 4400)}", "Bl=80", f"-S,-Etp={shown}"]
            for app in woken:
                records += [f"+r,+w={app},+Eal={app}", f"-Eal={app},+Ejb={app}", f"-Ejb={app}", "-w,-r"]
            file.writelines(f"9,h,{draw.randrange(1, 6000)},{record}\n" for record in records)
    return minutes * 4


def write_perfetto(path: Path, size: int, slices_a_switch: int) -> int:
    """Eight cores of compact scheduling, with atrace slices in between. Returns the CPU nanoseconds."""
    block, busy_ns = _perfetto_block(slices_a_switch)
    # The upper four bytes of every time stamp number the block, so each copy moves on by replacing them.
    first = _upper_bytes(0)
    count = -(-size // len(block))
    with path.open("wb") as file:
        tree = protos.Trace()
        packet = tree.packet.add(trusted_packet_sequence_id=1, timestamp=1 << 50)
        for pid in range(1000, 1800, 10):
            packet.process_tree.processes.add(pid=pid, cmdline=[f"com.example.app{pid}"], uid=10_000 + pid)
            for tid in range(pid + 1, pid + 10):
                packet.process_tree.threads.add(tid=tid, tgid=pid)
        file.write(tree.SerializeToString())
        for number in range(count):
            file.write(block.replace(first, _upper_bytes(number)))
    return busy_ns * count


def _upper_bytes(number: int) -> bytes:
    value = (1 << 22) + 12_345 + number
    return bytes([value & 127 | 128, value >> 7 & 127 | 128, value >> 14 & 127 | 128, value >> 21])


def _perfetto_block(slices_a_switch: int) -> tuple[bytes, int]:
    draw, trace, busy_ns = random.Random(4), protos.Trace(), 0
    for cpu in range(8):
        bundle = trace.packet.add(trusted_packet_sequence_id=2).ftrace_events
        bundle.cpu = cpu
        compact, t_ns = bundle.compact_sched, ((1 << 22) + 12_345) * PERFETTO_BLOCK_NS
        compact.intern_table.append("worker")
        end, last_switch, last_waking = t_ns + PERFETTO_BLOCK_NS - 10**7, 0, 0
        while t_ns < end:
            t_ns += draw.randrange(50_000, 900_000)
            for tid in [*(1000 + cpu * 100 + draw.randrange(100) for _ in range(draw.randrange(1, 5))), 0]:
                compact.switch_timestamp.append(t_ns - last_switch)
                compact.switch_next_pid.append(tid)
                compact.switch_prev_state.append(int(draw.random() < 0.8))
                compact.switch_next_prio.append(120)
                compact.switch_next_comm_index.append(0)
                last_switch = t_ns
                if not tid:
                    break
                compact.waking_timestamp.append(t_ns - 5000 - last_waking)
                compact.waking_pid.append(tid)
                compact.waking_target_cpu.append(cpu)
                compact.waking_prio.append(120)
                compact.waking_comm_index.append(0)
                last_waking, ran = t_ns - 5000, draw.randrange(10_000, 400_000)
                for _ in range(slices_a_switch):
                    bundle.event.add(timestamp=t_ns, pid=tid).print.buf = f"B|{tid // 10 * 10}|binder transaction\n"
                    bundle.event.add(timestamp=t_ns + ran, pid=tid).print.buf = f"E|{tid // 10 * 10}\n"
                t_ns, busy_ns = t_ns + ran, busy_ns + ran
    return trace.SerializeToString(), busy_ns
