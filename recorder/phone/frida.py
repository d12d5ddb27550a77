"""Reaches Frida on a phone: frida-server on a rooted one, else Frida Gadget in a debuggable app."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import frida

from tracemix.device.abilities import is_debuggable
from tracemix.device.phone import Phone, open_phone
from tracemix.errors import UserError
from tracemix.recorder.agent.failures import FRIDA_ERRORS, describe, limited
from tracemix.recorder.agent.start import start_frida_once
from tracemix.recorder.phone.frida_session import FridaSession

CONNECT_TIMEOUT_S = 10
GADGET_TIMEOUT_S = 90
NO_PROCESS = 2**30
WITHOUT = "or record without --frida"


def start_frida(serial: str, package: str, folder: Path) -> FridaSession:
    """Record the app's processes, now and as they start, into `folder`. Call it while the phone is open."""
    with open_phone(serial) as phone, _explained(package):
        with limited(CONNECT_TIMEOUT_S + 1):
            start_frida_once()
            device = frida.get_device(serial, CONNECT_TIMEOUT_S)
        has_server = _has_server(device)
    # Outside the block, whose end would undo the changes while the app is still being recorded.
    with _explained(package):
        if not has_server:
            _start_with_gadget(phone, device, package)
        session = FridaSession(device, lambda: app_processes(phone, package), package, phone.api, folder)
        session.start()
    return session


def app_processes(phone: Phone, package: str) -> set[int]:
    """Android names an app's further processes PACKAGE:NAME."""
    listing = phone.shell(["ps", "-A", "-o", "PID,NAME"])
    return {int(pid) for pid in re.findall(rf"^\s*(\d+)\s+{re.escape(package)}(?::\S+)?\s*$", listing, re.MULTILINE)}


def _has_server(device: frida.Device) -> bool:
    """Only an attach tells a server of another version from none."""
    try:
        with limited(CONNECT_TIMEOUT_S), suppress(frida.ProcessNotFoundError, frida.NotSupportedError):
            device.attach(NO_PROCESS)
    except frida.ServerNotRunningError:
        return False
    return True


def _start_with_gadget(phone: Phone, device: frida.Device, package: str) -> None:
    """Frida restarts the app under the debugger and loads its gadget."""
    if not is_debuggable(phone, package):
        raise UserError(
            f"No frida-server answers on the phone, and {package} is not debuggable",
            f"Run frida-server {frida.__version__} as root, install a debuggable build, {WITHOUT}.",
        )
    phone.changes.on_restore("the app's wait for a debugger", ["am", "clear-debug-app"], may_fail=True)
    phone.changes.on_restore(
        "Frida Gadget", ["run-as", package, "rm", "-f", "gadget.so", "gadget.config"], may_fail=True
    )
    with limited(GADGET_TIMEOUT_S):
        device.resume(device.spawn(package))


@contextmanager
def _explained(package: str) -> Iterator[None]:
    try:
        yield
    except FRIDA_ERRORS as error:
        raise UserError(f"Frida cannot enter {package}: {describe(error)}", _remedy(error)) from None


def _remedy(error: Exception) -> str:
    version = frida.__version__
    if "Gadget to attach" in str(error):
        return f"Unpack frida-gadget-{version}-android-arm64.so.xz from Frida's releases to that place, {WITHOUT}."
    if "the agent needs" in str(error):
        return f"Install the app's 64-bit build, {WITHOUT}."
    if isinstance(error, frida.ProtocolError):
        return f"The phone's frida-server must have this computer's version, {version}. Replace it, {WITHOUT}."
    if isinstance(error, frida.ServerNotRunningError | frida.PermissionDeniedError):
        return f"Run frida-server {version} as root on the phone, {WITHOUT}."
    if isinstance(error, frida.InvalidArgumentError):
        return f"Frida must see the phone too: check that frida-ls-devices lists it, {WITHOUT}."
    return f"Unlock the phone, restart the app and frida-server {version}, and try again, {WITHOUT}."
