"""Joins two tap devices, and delays each packet. Not every kernel has netem, and VDE loses packets in bursts.

python delay_line.py TAP TAP MILLISECONDS
"""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress

TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


def attach(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return tap


def main() -> None:
    one, other = map(attach, sys.argv[1:3])
    delay_s, opposite = float(sys.argv[3]) / 1e3, {one: other, other: one}
    on_the_way: deque[tuple[float, int, bytes]] = deque()
    while True:
        timeout = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
        for tap in select.select([one, other], [], [], timeout)[0]:
            on_the_way.append((time.monotonic() + delay_s, opposite[tap], os.read(tap, 1 << 16)))
        if on_the_way and on_the_way[0][0] <= time.monotonic():
            _, tap, packet = on_the_way.popleft()
            with suppress(OSError):  # the other end is not up yet
                os.write(tap, packet)


if __name__ == "__main__":
    main()
