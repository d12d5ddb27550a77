"""The remote host alone, for a server that a phone reaches by mobile data."""

import logging
import os
import signal
import socket
import threading
import time
from typing import Any

import trio

from tracemix.errors import UserError
from tracemix.remote_host.client import format_address
from tracemix.remote_host.control import DEFAULT_PORT, SECRET_VARIABLE, new_secret
from tracemix.remote_host.server import Ports, allow_many_connections, open_ports, serve

MIN_SECRET_LENGTH = 8

log = logging.getLogger("tracemix")


def host(listen: str = "0.0.0.0", port: int = DEFAULT_PORT, *, secret: str | None = None) -> dict[str, Any]:
    """Serve runs on one TCP and UDP port until Ctrl-C.

    The secret comes from TRACEMIX_SECRET unless it is given. With neither, one is made and logged.
    """
    given = (secret or os.environ.get(SECRET_VARIABLE, "")).strip()
    if 0 < len(given) < MIN_SECRET_LENGTH:
        raise UserError(
            f"The secret has fewer than {MIN_SECRET_LENGTH} characters",
            f"Choose a longer one, or unset {SECRET_VARIABLE} to have one made.",
        )
    secret = given or new_secret()
    ports = open_ports(listen, port)
    port, started = ports.number, time.monotonic()
    allow_many_connections()
    name = socket.gethostname() if listen in ("0.0.0.0", "::") else listen
    try:
        log.info("Listening on %s, TCP and UDP. Ctrl-C stops.", format_address(listen, port))
        log.info("On the computer that starts the run:")
        if given:
            log.info("  set %s to the same secret", SECRET_VARIABLE)
        else:
            # A warning, so that a caller who has not set up logging sees it too.
            log.warning("  export %s=%s", SECRET_VARIABLE, secret)
        log.info("  tracemix replay TRACE -o RUN --host %s", format_address(name, port))
        trio.run(_serve_until_interrupted, ports, secret)
    except KeyboardInterrupt:
        pass
    return {"address": listen, "port": port, "uptime_s": time.monotonic() - started}


async def _serve_until_interrupted(ports: Ports, secret: str) -> None:
    """Signals are taken between tasks, since an exception raised anywhere would break trio's own state."""
    if threading.current_thread() is not threading.main_thread():
        await serve(ports, secret)
        return
    stoppers = {number for number in signal.valid_signals() if signal.getsignal(number) is signal.default_int_handler}
    with trio.open_signal_receiver(signal.SIGINT, *stoppers) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(serve, ports, secret)
            await anext(signals)
            nursery.cancel_scope.cancel()
