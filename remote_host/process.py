"""A remote host as a child process, with a secret of its own."""

import contextlib
import json
import os
import subprocess
import sys
from typing import Self

from tracemix.errors import RunError, UserError
from tracemix.remote_host.client import HostClient
from tracemix.remote_host.control import new_secret

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_WINDOWS_OWN_GROUP_NO_CONSOLE = 0x00000200 | 0x08000000


class HostProcess:
    """Starts the host at once, without waiting for it, and ends it on leaving the `with` block.

    It also ends if this process is killed. A `detached` host instead outlives both, unless the
    block raised, and ends once its run is forgotten or has expired.
    """

    def __init__(self, listen_address: str, *, port: int = 0, detached: bool = False) -> None:
        self._address, self._detached = listen_address, detached
        self._secret = new_secret()
        self._client: HostClient | None = None
        # In a group of its own, so that it can still report after Ctrl-C.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracemix.remote_host.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if detached else None,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=detached,
            process_group=None if detached else 0,
            creationflags=_WINDOWS_OWN_GROUP_NO_CONSOLE if sys.platform == "win32" else 0,
        )
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        self._orders, self._answers = self._child.stdin, self._child.stdout
        orders = {"address": listen_address, "port": port, "detached": detached}
        self._orders.write(json.dumps({**orders, "secret": self._secret}).encode() + b"\n")
        self._orders.flush()

    @property
    def pid(self) -> int:
        return self._child.pid

    def client(self) -> HostClient:
        """Wait until the host listens."""
        if self._client is None:
            line = self._answers.readline()
            if not line:
                raise RunError("The remote host ended as it started", "Run `tracemix host` to see why.")
            answer = json.loads(line)
            if "cause" in answer:
                raise UserError(answer["cause"], answer["remedy"])
            address = _LOOPBACK_FOR.get(self._address, self._address)
            self._client = HostClient(address, answer["port"], self._secret)
        return self._client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if not self._detached or error is not None or self._client is None:
            self._child.kill()
            self._child.wait()
        self._answers.close()
        with contextlib.suppress(OSError):
            self._orders.close()
