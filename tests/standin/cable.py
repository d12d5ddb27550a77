"""The stand-in phone's cable: a relay between the real adb server and the real adbd that can be pulled."""

import contextlib
import os
import socket
import struct
import threading

import adbutils

from tracemix.device.adb import attached
from tracemix.device.control import wait_for

_HEADER = struct.Struct("<4sIIIII")


def _packet(command, argument, data):
    return (
        _HEADER.pack(command, argument, 0, len(data), sum(data), ~int.from_bytes(command, "little") & 0xFFFFFFFF) + data
    )


class Cable:
    """adb takes a listener on an odd port from 5555 for an emulator, which it treats like a phone on USB.

    `on_open(service)` is called before each stream that the computer opens, such as `shell,v2,raw:getprop`.
    """

    def __init__(self, standin, port=5555):
        self.serial = f"emulator-{port - 1}"
        self.on_open = None
        self._standin = standin
        self._port = port
        self._sockets = []
        self._hand = threading.Lock()

    def plug(self, state="device"):
        """`unauthorized` and `offline` are answered here, since Debian's adbd has no authentication."""
        with self._hand:
            listener = socket.create_server(("127.0.0.1", self._port))
            self._sockets.append(listener)
            self._standin.android.battery["plugged"] = True
            threading.Thread(target=self._accept, args=(listener, state), daemon=True).start()
            assert wait_for(lambda: self._announce() == state, 20), attached()

    def pull(self):
        with self._hand:
            self._standin.android.battery["plugged"] = False
            sockets, self._sockets = self._sockets, []
            for each in sockets:
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
                each.close()
            assert wait_for(lambda: self.serial not in attached(), 20)

    def _announce(self):
        if self.serial not in attached():
            with adbutils.AdbClient().make_connection() as connection:
                connection.send_command(f"host:emulator:{self._port}")
        return attached().get(self.serial)

    def _accept(self, listener, state):
        with contextlib.suppress(OSError):
            while True:
                computer = listener.accept()[0]
                self._sockets.append(computer)
                if state == "unauthorized":
                    threading.Thread(target=self._challenge, args=(computer,), daemon=True).start()
                elif state == "device":
                    self._join(computer)

    def _join(self, computer):
        with self._standin.machine.network():
            phone = socket.create_connection(("127.0.0.1", 5555))
        self._sockets.append(phone)
        for source, sink in ((computer, phone), (phone, computer)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._relay, args=(source, sink, source is computer), daemon=True).start()

    def _relay(self, source, sink, outgoing):
        with contextlib.suppress(OSError):
            for header, data in _packets(source):
                if outgoing and header.startswith(b"OPEN") and self.on_open:
                    self.on_open(data.rstrip(b"\0").decode())
                sink.sendall(header + data)

    def _challenge(self, computer):
        with contextlib.suppress(OSError):
            for header, _ in _packets(computer):
                offers_its_key = header.startswith(b"AUTH\x03")
                if not offers_its_key:
                    computer.sendall(_packet(b"AUTH", 1, os.urandom(20)))


def _packets(source):
    while len(header := source.recv(_HEADER.size, socket.MSG_WAITALL)) == _HEADER.size:
        size = _HEADER.unpack(header)[3]
        yield header, source.recv(size, socket.MSG_WAITALL) if size else b""
