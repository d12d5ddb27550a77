"""The TCP side: accepts connections and moves their bytes."""

import errno
import socket
from collections.abc import Callable

from tracemix.remote_host.arrival import READ_BYTES, ask_for_stamps, receive_stamped
from tracemix.remote_host.payload import PIECE_BYTES, Payload
from tracemix.remote_host.poller import Poller
from tracemix.remote_host.runs import HostedRun, Runs
from tracemix.remote_host.stream_rules import StreamRules
from tracemix.remote_host.timers import clock_ns

MAX_STRANGERS = 1024
_ACCEPTS_AT_ONCE = 128
_IDLE_NS = 60 * 10**9
_ACCEPT_PAUSE_NS = 50_000_000


class Streams:
    """All TCP connections.

    An app may open a connection and say nothing for hours, and a keep-alive would wake its radio.
    So silence has no time limit: connections without a tag give way, oldest first, when room is
    short, and those from an address that has not proved itself before any other.
    """

    def __init__(
        self,
        listener: socket.socket,
        runs: Runs,
        poller: Poller,
        payload: Payload,
        on_control: Callable[[socket.socket], None],
    ) -> None:
        self.runs, self.poller, self.payload, self.on_control = runs, poller, payload, on_control
        self.strangers: dict[_Stream, int] = {}
        self.untagged: dict[_Stream, int] = {}
        self._listener = listener
        self._listen(0)

    def sweep(self, now: int) -> None:
        """Close the silent connections that no run can be waiting for."""
        if not self.runs.by_id:
            for stream, since in [*self.strangers.items(), *self.untagged.items()]:
                if now - since > _IDLE_NS:
                    stream.close()

    def close(self) -> None:
        for stream in [*self.strangers, *self.untagged]:
            stream.close()

    def _listen(self, now: int) -> None:
        self.poller.watch(self._listener, self._accept)

    def _accept(self) -> None:
        for _ in range(_ACCEPTS_AT_ONCE):
            try:
                link, peer = self._listener.accept()
            except OSError as problem:
                if problem.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM):
                    self._make_room()
                return
            self._admit(link, peer[0])

    def _admit(self, link: socket.socket, address: str) -> None:
        link.setblocking(False)
        stream = _Stream(self, link, address)
        waiting = self.untagged if self.runs.is_proved(address) else self.strangers
        waiting[stream] = clock_ns()
        if len(self.strangers) > MAX_STRANGERS:
            self._evict_stranger()
        stream.read()

    def _evict_stranger(self) -> None:
        oldest = next(iter(self.strangers))
        if self.runs.is_proved(oldest.address):
            self.untagged[oldest] = self.strangers.pop(oldest)
        else:
            oldest.close()

    def _make_room(self) -> None:
        if self.strangers:
            self._evict_stranger()
        elif self.untagged:
            next(iter(self.untagged)).close()
        else:
            self.poller.drop(self._listener)
            self.runs.timers.at(clock_ns() + _ACCEPT_PAUSE_NS, self._listen)


class _Stream:
    """One connection: the `Wire` of its rules."""

    def __init__(self, streams: Streams, link: socket.socket, address: str) -> None:
        self.address = address
        self._streams, self._link = streams, link
        self._rules: StreamRules | None = StreamRules(streams.runs, self, address)
        self._run: HostedRun | None = None
        self._owed = 0
        self._stamped = False
        streams.poller.watch(link, self.read)

    def read(self) -> None:
        try:
            data, now = receive_stamped(self._link) if self._stamped else (self._link.recv(READ_BYTES), clock_ns())
        except BlockingIOError:
            return
        except OSError:
            data, now = b"", 0
        if data and self._rules is not None:
            self._rules.feed(data, now)
        else:
            self.close()

    def named(self, run: HostedRun) -> None:
        self._stop_waiting()
        self._run = run
        run.open.add(self)
        # Under stress the stamps would lower the rate that the host can serve.
        self._stamped = run.client_total is None and ask_for_stamps(self._link)

    def send_payload(self, size: int, number: int, now: int) -> None:
        blocked = self._owed
        self._owed += size
        if size and not blocked:
            self._flush(now)

    def answer(self, data: bytes) -> None:
        """A client that asks for the time without reading the answers is dropped."""
        try:
            if self._link.send(data) == len(data):
                return
        except OSError:
            pass
        self.close()

    def hand_to_control(self) -> None:
        self._release()
        self._streams.on_control(self._link)

    def close(self) -> None:
        if self._rules is not None:
            self._release()
            self._link.close()

    def _flush(self, now: int = 0) -> None:
        run = self._run
        assert run is not None
        try:
            sent = self._link.send(self._streams.payload.take(min(self._owed, PIECE_BYTES)))
        except BlockingIOError:
            sent = 0
        except OSError:
            # Reading goes on until the same error shows there, so that no byte is left uncounted.
            return
        (run.after if (now or clock_ns()) >= run.zero_ns else run.before).tcp_bytes_sent += sent
        self._owed -= sent
        if self._owed:
            self._streams.poller.when_writable(self._link, self._flush)

    def _stop_waiting(self) -> None:
        self._streams.strangers.pop(self, None)
        self._streams.untagged.pop(self, None)

    def _release(self) -> None:
        assert self._rules is not None
        self._rules.stop()
        self._rules = None
        self._streams.poller.drop(self._link)
        if self._run is None:
            self._stop_waiting()
        else:
            self._run.open.discard(self)
