"""Waiting for sockets and timers under trio: a fast way for Linux, and one for everywhere."""

import select
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Protocol

import trio

from tracemix.remote_host.timers import NEVER, Timers, clock_ns

Handler = Callable[[], None]

_MS = 1_000_000
_TURN_NS = 5 * _MS


class Poller(Protocol):
    """Calls handlers for as long as their sockets are ready, and fires the timers."""

    def watch(self, link: socket.socket, on_readable: Handler) -> None: ...

    def when_writable(self, link: socket.socket, handler: Handler) -> None:
        """Call `handler` once."""

    def drop(self, link: socket.socket) -> None:
        """Stop watching. This comes before the socket is closed."""

    async def run(self) -> None: ...


class TaskPoller:
    """A trio task for each socket."""

    def __init__(self, timers: Timers, nursery: trio.Nursery) -> None:
        self._timers, self._nursery = timers, nursery
        self._watched: set[socket.socket] = set()
        self._sleep = trio.CancelScope()
        self._sleeps_until_ns = NEVER

    def watch(self, link: socket.socket, on_readable: Handler) -> None:
        self._watched.add(link)
        self._nursery.start_soon(self._read, link, on_readable)

    def when_writable(self, link: socket.socket, handler: Handler) -> None:
        self._nursery.start_soon(self._call, trio.lowlevel.wait_writable, link, handler)

    def drop(self, link: socket.socket) -> None:
        self._watched.discard(link)
        trio.lowlevel.notify_closing(link)

    async def run(self) -> None:
        while True:
            self._timers.fire(clock_ns)
            self._sleeps_until_ns = self._timers.next_ns
            with trio.CancelScope() as self._sleep:
                await trio.sleep(min(60, max(0, self._sleeps_until_ns - clock_ns()) / 1e9))

    async def _read(self, link: socket.socket, handler: Handler) -> None:
        while link in self._watched:
            await self._call(trio.lowlevel.wait_readable, link, handler)

    async def _call(self, wait: Callable[[socket.socket], Awaitable[None]], link: socket.socket, call: Handler) -> None:
        try:
            if link in self._watched:
                await wait(link)
        except trio.ClosedResourceError:
            return
        if link in self._watched:
            call()
        if self._timers.next_ns < self._sleeps_until_ns:
            self._sleep.cancel()


if sys.platform == "linux":

    class EpollPoller:
        """One trio task that drains an epoll set of its own, which spares a task switch an event.

        While there is traffic or a timer is near it waits by itself, for up to one turn at a time.
        """

        def __init__(self, timers: Timers, nursery: trio.Nursery) -> None:
            self._timers = timers
            self._epoll = select.epoll()
            self._readers: dict[int, Handler] = {}
            self._writers: dict[int, Handler] = {}

        def watch(self, link: socket.socket, on_readable: Handler) -> None:
            self._readers[link.fileno()] = on_readable
            self._epoll.register(link, select.EPOLLIN)

        def when_writable(self, link: socket.socket, handler: Handler) -> None:
            self._writers[link.fileno()] = handler
            self._epoll.modify(link, select.EPOLLIN | select.EPOLLOUT)

        def drop(self, link: socket.socket) -> None:
            del self._readers[link.fileno()]
            self._writers.pop(link.fileno(), None)
            if not self._epoll.closed:
                self._epoll.unregister(link)

        async def run(self) -> None:
            with self._epoll:
                while True:
                    if self._take_turn():
                        await trio.lowlevel.checkpoint()
                        continue
                    # The kernel may stretch a timeout by a thousandth, so long ones are cut short.
                    far_ns = (self._timers.next_ns - clock_ns()) * 0.99 - 2 * _MS
                    with trio.move_on_after(min(60, max(0, far_ns) / 1e9)):
                        await trio.lowlevel.wait_readable(self._epoll.fileno())

        def _take_turn(self) -> bool:
            """Serve for one turn, or return False as soon as all is quiet."""
            timers, readers, poll = self._timers, self._readers, self._epoll.poll
            now = clock_ns()
            turn_ends = now + _TURN_NS
            while now < turn_ends:
                ahead_ns = timers.next_ns - now
                if ahead_ns > 3 * _MS:
                    events = poll(0.001, 256)
                    if not events and ahead_ns > 5 * _MS:
                        return False
                else:
                    # select counts in microseconds, and epoll only in milliseconds.
                    ready = ahead_ns <= 0 or select.select([self._epoll], [], [], ahead_ns / 1e9)[0]
                    events = poll(0, 256) if ready else []
                for descriptor, mask in events:
                    if mask != select.EPOLLOUT and descriptor in readers:
                        readers[descriptor]()
                    if mask & select.EPOLLOUT and descriptor in self._writers:
                        self._epoll.modify(descriptor, select.EPOLLIN)
                        self._writers.pop(descriptor)()
                now = clock_ns()
                if now >= timers.next_ns:
                    timers.fire(clock_ns)
                    now = clock_ns()
            return True

    BestPoller = EpollPoller
else:
    BestPoller = TaskPoller
