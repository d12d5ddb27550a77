"""What the bytes on a TCP connection mean, without the socket."""

import struct
from typing import Protocol

from tracemix.remote_host.control import MAGIC
from tracemix.remote_host.play import Play
from tracemix.remote_host.runs import SYNC, HostedRun, Runs
from tracemix.remote_host.tag import TAG_BYTES
from tracemix.remote_host.timers import NEVER

SYNC_REQUEST = struct.Struct("<Bq")
SYNC_ANSWER = struct.Struct("<q")
PING, SET_ZERO, END = range(3)


class Wire(Protocol):
    """What the rules ask of a connection."""

    def named(self, run: HostedRun) -> None:
        """The connection has shown that it belongs to `run`."""

    def send_payload(self, size: int, number: int, now: int) -> None: ...

    def answer(self, data: bytes) -> None: ...

    def hand_to_control(self) -> None: ...

    def close(self) -> None: ...


class StreamRules:
    """Reads a connection's tag, and from there on serves its script or the clock."""

    def __init__(self, runs: Runs, wire: Wire, address: str) -> None:
        self._runs, self._wire, self._address = runs, wire, address
        self._run: HostedRun | None = None
        self._play: Play | None = None
        self._syncing = False
        self._partial = b""
        self._until_tag = 0

    def feed(self, data: bytes, now: int) -> None:
        """Take bytes that have arrived."""
        if self._partial:
            data, self._partial = self._partial + data, b""
        at, size = 0, len(data)
        while at < size and not self._syncing:
            if not self._until_tag:
                if size - at < TAG_BYTES:
                    self._partial = data[at:]
                    return
                if not self._begin(data[at : at + TAG_BYTES], now):
                    return
            run, play = self._run, self._play
            if run is None or play is None:
                at += TAG_BYTES
                break
            count = min(size - at, self._until_tag)
            at += count
            self._until_tag -= count
            (run.after if now >= run.zero_ns else run.before).tcp_bytes_received += count
            play.reach(play.received + count, now)
        if self._syncing:
            self._serve_clock(data[at:], now)

    def stop(self) -> None:
        """Send no further step."""
        if self._play is not None:
            self._play.stop()

    def _begin(self, tag: bytes, now: int) -> bool:
        run = self._run
        if run is None:
            return self._begin_first(tag, now)
        connection = run.tags.get(tag, SYNC)
        self.stop()
        return self._begin_play(run, connection)

    def _begin_first(self, tag: bytes, now: int) -> bool:
        found = self._runs.find(tag)
        if found is None:
            if tag == MAGIC:
                self._wire.hand_to_control()
            else:
                self._wire.close()
            return False
        self._run, connection = found
        self._wire.named(self._run)
        if connection != SYNC:
            return self._begin_play(self._run, connection)
        self._syncing = True
        self._run.proved.add(self._address)
        self._runs.on_proof(now)
        return True

    def _begin_play(self, run: HostedRun, connection: int) -> bool:
        totals = run.client_total
        used_up = totals is None and connection != SYNC and run.claimed[connection]
        if connection == SYNC or run.udp[connection] or used_up:
            self._wire.close()
            return False
        if totals is None:
            run.claimed[connection] = True
        self._until_tag = NEVER if totals is None else totals[connection]
        self._play = Play(run, connection, self._runs.timers, self._wire.send_payload)
        return True

    def _serve_clock(self, data: bytes, now: int) -> None:
        assert self._run is not None
        whole = len(data) - len(data) % SYNC_REQUEST.size
        self._partial = data[whole:]
        for command, value in SYNC_REQUEST.iter_unpack(data[:whole]):
            if command == SET_ZERO:
                self._run.set_zero(value, now, self._runs.timers)
            elif command == END:
                self._run.end(now)
            elif command != PING:
                self._wire.close()
                return
            self._wire.answer(SYNC_ANSWER.pack(now))
