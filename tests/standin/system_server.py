"""Runs Android's commands for the stand-in phone, inside the test process, so that tests share their state."""

import contextlib
import importlib
import os
import socket
import threading
import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

HERE = Path(__file__).parent


def names_in(folder):
    return sorted(path.stem.replace("_", "-") for path in (HERE / folder).glob("[a-z]*.py"))


def main_of(folder, name):
    return importlib.import_module(f"tests.standin.{folder}.{name.replace('-', '_')}").main


class Refusal(Exception):
    """Ends a command with a message on stderr, as an exception in a system service does."""

    def __init__(self, message, code=255):
        super().__init__(message)
        self.code = code


@dataclass
class Call:
    """One command. Its `main(call)` prints, and returns the exit code or None for 0."""

    standin: Any
    args: list[str]
    stdin: BinaryIO
    stdout: BinaryIO
    stderr: BinaryIO

    @property
    def android(self):
        return self.standin.android

    def print(self, *lines):
        self.stdout.write("".join(f"{line}\n" for line in lines).encode())

    def shifted(self):
        return replace(self, args=self.args[1:])

    def unknown(self):
        return Refusal(f"Unknown command: {' '.join(self.args)}")


class SystemServer:
    def __init__(self, standin, path):
        self.calls = []
        self.hooks = []
        self.crashes = []
        self._standin = standin
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.bind(str(path))
        path.chmod(0o666)
        self._socket.listen(64)
        threading.Thread(target=self._accept, daemon=True).start()

    def stop(self):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._socket.accept()[0],), daemon=True).start()

    def _serve(self, link):
        with link, contextlib.suppress(ConnectionError):
            request, descriptors, _, _ = socket.recv_fds(link, 1 << 17, 3)
            if not descriptors:
                return
            name, *args = os.fsdecode(request).split("\0")
            with open(descriptors[0], "rb") as i, open(descriptors[1], "wb") as o, open(descriptors[2], "wb") as e:
                code = self._run(name, Call(self._standin, args, i, o, e))
            link.send(bytes([code or 0]))

    def _run(self, name, call):
        line = " ".join([name, *call.args])
        self.calls.append(line)
        try:
            for hook in [hook for hook in self.hooks if hook[0] in line]:
                self.hooks.remove(hook)
                hook[1]()
            return main_of("commands", name)(call)
        except Refusal as refusal:
            call.stderr.write(f"{refusal}\n".encode())
            return refusal.code
        except ConnectionError:
            raise
        except Exception:
            self.crashes.append(traceback.format_exc())
            call.stderr.write(self.crashes[-1].encode())
            return 255
