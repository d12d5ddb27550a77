"""A phone held by one command, and put back as it was when that command is done with it."""

import contextlib
import hashlib
import logging
import re
from collections.abc import Iterator

import filelock

from tracemix.device import store
from tracemix.device.adb import choose
from tracemix.device.changes import Changes
from tracemix.device.jobs import Jobs
from tracemix.device.link import Link, PhoneLost
from tracemix.errors import RunError, UserError

log = logging.getLogger("tracemix")

OLDEST_API = 26


class Phone(Link):
    """A link, with the phone's properties, its journal of changes and its unfetched jobs."""

    def __init__(self, serial: str) -> None:
        super().__init__(serial)
        listing = self.shell(["getprop"])
        self.properties: dict[str, str] = dict(re.findall(r"^\[([^\]]+)\]: \[(.*)\]$", listing, re.MULTILINE))
        # The hardware's serial is the same over USB and Wi-Fi, unlike adb's.
        identity = f"{self.model}/{self.properties.get('ro.serialno') or serial}"
        self.folder = store.phones_folder() / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.changes = Changes(self, self.folder / "undo.json")
        self.jobs = Jobs(self.folder / "jobs")

    @property
    def api(self) -> int:
        return int(self.properties.get("ro.build.version.sdk", 0))

    @property
    def model(self) -> str:
        return self.properties.get("ro.product.model", "")

    def describe(self) -> dict[str, str | int]:
        """What may be published about the phone: no serial, name or address."""
        read = self.properties.get
        return {
            "maker": read("ro.product.manufacturer", ""),
            "model": self.model,
            "android": read("ro.build.version.release", ""),
            "api": self.api,
            "build": read("ro.build.id", ""),
            "build_type": read("ro.build.type", ""),
            "abi": read("ro.product.cpu.abi", ""),
            "chip": read("ro.soc.model") or read("ro.hardware", ""),
        }


_held: dict[str, Phone] = {}


@contextlib.contextmanager
def open_phone(serial: str | None = None, *, while_busy: bool = False) -> Iterator[Phone]:
    """Choose a phone and hold it. Changes made inside the block are undone on leaving it.

    What an earlier command left undone is undone first. Blocks may nest. A phone with a
    detached job is refused, unless `while_busy`.
    """
    serial = choose(serial)
    with contextlib.ExitStack() as stack:
        phone = next((held for held in _held.values() if held.serial == serial), None)
        outermost = phone is None
        if phone is None:
            phone = stack.enter_context(_hold(Phone(serial)))
            _make_ready(phone, while_busy)
        earlier = frozenset(() if outermost else (entry.id for entry in phone.changes.pending()))
        try:
            yield phone
        finally:
            if not phone.jobs.any_detached():
                _restore(phone, earlier)


@contextlib.contextmanager
def _hold(phone: Phone) -> Iterator[Phone]:
    if phone.api < OLDEST_API:
        raise UserError(f"the phone runs Android {phone.describe()['android']}", "Use Android 8 or later")
    if phone.properties.get("sys.boot_completed") != "1":
        raise UserError(f"the phone {phone.serial} is still starting", "Try again in a minute")
    phone.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = filelock.FileLock(phone.folder / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(
            f"another tracemix command is using the phone {phone.serial}",
            "Wait for it to end, or stop it with Ctrl-C",
        ) from None
    _held[phone.folder.name] = phone
    try:
        yield phone
    finally:
        del _held[phone.folder.name]
        lock.release()


def _make_ready(phone: Phone, while_busy: bool) -> None:
    # A locked phone refuses some undos, and an undo that is refused too often is given up.
    if phone.changes.pending() and not phone.is_unlocked():
        raise UserError("the phone has changes to put back, and is locked since its restart", "Unlock it once")
    if phone.jobs.any_detached():
        if while_busy:
            return
        raise UserError(
            "the phone has an unplugged run or recording that was not collected",
            "Fetch it with `tracemix collect`, or drop it with `tracemix collect --discard`",
        )
    if restored := phone.changes.restore():
        log.info("Put back what an earlier command left: %s", ", ".join(dict.fromkeys(restored)))
    if phone.jobs.waiting() and not while_busy:
        log.warning("The phone holds results that were not fetched: run `tracemix collect`")


def _restore(phone: Phone, keep: frozenset[str]) -> None:
    # A failure here must not hide the command's own result or error; the journal keeps the rest.
    try:
        phone.changes.restore(keep)
    except (RunError, UserError) as error:
        why = "is not connected" if isinstance(error, PhoneLost) else "does not answer"
        log.warning("The phone %s, so the next tracemix command will put its settings back", why)
