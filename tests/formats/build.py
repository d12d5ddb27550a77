"""Builds small captures, and sums up imported traces."""

import struct
from ipaddress import ip_address

import tracemix

PHONE, SERVER = "192.168.1.20", "93.184.216.34"
FIN, SYN, ACK = 1, 2, 16
START_S = 1_700_000_000


def imported(folder, *contents, keep_names=True, **options):
    """Import texts or bytes as the files log0, log1, ..."""
    paths = [folder / f"log{number}" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return tracemix.import_files(paths, keep_names=keep_names, **options)


def rows_of(trace, *columns, kind=None):
    table = trace.actions if kind is None else trace.actions[trace.is_kind(kind)]
    found = list(zip(*(table[name].tolist() for name in columns), strict=True))
    return found if len(columns) > 1 else [row[0] for row in found]


def total(trace, kind):
    return sum(rows_of(trace, "amount", kind=kind))


def figures(trace):
    return trace.meta.details["imported"][0]["figures"]


def ip(source, target, protocol, inner, fragment=0):
    a, b = ip_address(source), ip_address(target)
    if a.version == 6:
        return struct.pack(">IHBB", 6 << 28, len(inner), protocol, 64) + a.packed + b.packed + inner
    return struct.pack(">BxHHHBBxx", 0x45, 20 + len(inner), 7, fragment, 64, protocol) + a.packed + b.packed + inner


def tcp(up, seq, size=0, flags=ACK, port=40000, phone=PHONE, server=SERVER):
    ports = (port, 443) if up else (443, port)
    header = struct.pack(">HHI4xBB6x", *ports, seq % 2**32, 0x50, flags)
    return ip(*((phone, server) if up else (server, phone)), 6, header + bytes(size))


def udp(source, target, size, ports=(50000, 53)):
    return ip(source, target, 17, struct.pack(">HHHH", *ports, 8 + size, 0) + bytes(size))


def download(**where):
    """A connection that sends 100 bytes and receives 3000."""
    return [
        tcp(True, 0, flags=SYN, **where),
        tcp(False, 500, flags=SYN | ACK, **where),
        tcp(True, 1, 100, **where),
        *(tcp(False, 501 + start, 1000, **where) for start in (0, 1000, 2000)),
        tcp(True, 101, flags=FIN | ACK, **where),
    ]


def pcap(frames, link=101, order="<", nanoseconds=False, snap=65535, start_s=START_S):
    """One frame every 10 ms."""
    data = struct.pack(f"{order}IHHiIII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 0, 0, snap, link)
    for number, frame in enumerate(frames):
        ticks = number % 100 * (10**7 if nanoseconds else 10**4)
        data += struct.pack(f"{order}IIII", start_s + number // 100, ticks, len(frame[:snap]), len(frame))
        data += frame[:snap]
    return data


def padded(data):
    return data + bytes(-len(data) % 4)


def block(kind, body, order="<"):
    size = struct.pack(f"{order}I", 12 + len(padded(body)))
    return struct.pack(f"{order}I", kind) + size + padded(body) + size


def pcapng(frames, order="<", comments=(), before=b"", start_s=START_S):
    """Raw IP with times in nanoseconds, one frame every 10 ms."""
    data = block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)
    data += block(1, struct.pack(f"{order}HHIHHB", 101, 0, 0, 9, 1, 9), order) + before
    for number, frame in enumerate(frames):
        t_ns = start_s * 10**9 + number * 10**7
        body = struct.pack(f"{order}5I", 0, t_ns >> 32, t_ns % 2**32, len(frame), len(frame)) + padded(frame)
        if comments:
            body += struct.pack(f"{order}HH", 1, len(comments[number])) + padded(comments[number]) + bytes(4)
        data += block(6, body, order)
    return data
