"""Frida's errors, and a time limit for its calls."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import frida

FRIDA_ERRORS: tuple[type[Exception], ...] = (
    frida.InvalidArgumentError,
    frida.InvalidOperationError,
    frida.NotSupportedError,
    frida.OperationCancelledError,
    frida.PermissionDeniedError,
    frida.ProcessNotFoundError,
    frida.ProcessNotRespondingError,
    frida.ProtocolError,
    frida.RPCException,
    frida.ServerNotRunningError,
    frida.TimedOutError,
    frida.TransportError,
)


def describe(error: Exception) -> str:
    """The error in one line, without a script's stack."""
    if isinstance(error, frida.OperationCancelledError):
        return "it did not answer in time"
    return str(error).partition("\n")[0].removeprefix("Error: ") or type(error).__name__


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    """This thread's calls to Frida raise OperationCancelledError once the time is up."""
    cancellable = frida.Cancellable()  # type: ignore[no-untyped-call]
    timer = threading.Timer(seconds, cancellable.cancel)
    timer.daemon = True
    timer.start()
    try:
        with cancellable:
            yield
    finally:
        timer.cancel()
