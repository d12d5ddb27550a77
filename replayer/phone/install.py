"""Putting the bundled app on a phone, compiled ahead of time."""

import json
import logging
import re
from pathlib import Path

from tracemix.device.phone import Phone
from tracemix.errors import RunError, UserError

log = logging.getLogger("tracemix")

PACKAGE = "org.tracemix.app"
BUNDLED = Path(__file__).parent.parent / "bundled"

_ALLOW_INSTALLS = (
    "Unlock the phone and accept its prompt; in Developer options switch on 'Install via USB' "
    "and switch off 'Verify apps over USB'"
)
_OTHER_SIGNATURE = (
    f"the phone has an app {PACKAGE} with another signature",
    f"Run `tracemix collect` if it holds results, then `adb uninstall {PACKAGE}`",
)
_FULL = ("the phone's storage is full, so the app cannot be installed", "Delete files or apps on the phone")
_FAILURES = {
    "INSTALL_FAILED_UPDATE_INCOMPATIBLE|INSTALL_PARSE_FAILED_INCONSISTENT_CERTIFICATES": _OTHER_SIGNATURE,
    "INSTALL_FAILED_INSUFFICIENT_STORAGE|[Nn]ot enough space|no room on": _FULL,
}


def bundled_version() -> str:
    return str(json.loads((BUNDLED / "build.json").read_bytes())["version_name"])


def ensure_installed(phone: Phone) -> None:
    """Install or replace the app unless it is this version, and compile it unless it is compiled."""
    # The shell reads only the owner's storage, where another user's copy of the app would not answer.
    if re.fullmatch(r"[1-9]\d*", phone.run(["am", "get-current-user"]).out.strip()):
        raise UserError("the phone is switched to a guest or second user", "Switch to its owner")
    description = phone.shell(["dumpsys", "package", PACKAGE])
    if _version_in(description) != bundled_version():
        log.info("Installing the tracemix app")
        _install(phone)
    elif re.search(r"(status|compilation_filter)=speed[\],]", description):
        return
    # Left to the JIT, the same plan would use less CPU from one run to the next.
    compiled = phone.run(["cmd", "package", "compile", "-m", "speed", "-f", PACKAGE], timeout_s=300)
    if "Success" not in compiled.out:
        raise RunError(f"the phone did not compile the app: {compiled.message}", "Free some storage, or restart it")


def _version_in(description: str) -> str | None:
    found = re.search(r"^ +versionName=(\S+)", description, re.MULTILINE)
    absent_for_owner = re.search(r"User 0:.* installed=false", description)
    return found[1] if found and not absent_for_owner else None


def _install(phone: Phone) -> None:
    remote = phone.changes.temporary("/data/local/tmp/tracemix.apk")
    phone.push(BUNDLED / "tracemix.apk", remote)
    # Some phones ask their user first, so the answer can take long.
    result = phone.run(["pm", "install", "-r", remote], timeout_s=300)
    if "Success" in result.out:
        return
    for pattern, (cause, remedy) in _FAILURES.items():
        if re.search(pattern, result.message):
            raise RunError(cause, remedy)
    raise RunError(f"the phone refused to install the app: {result.message}", _ALLOW_INSTALLS)
