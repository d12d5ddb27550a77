"""Changes to a phone. Each one's undo is on this computer's disk before the change is made."""

import logging
import uuid
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tracemix.device import state, store
from tracemix.device.link import Link, require_success
from tracemix.device.shell import Command, quote

log = logging.getLogger("tracemix")

_TRIES = 3
_REMOVE_REVERSE = "reverse:remove"  # not a shell command: only the adb server can do it


@dataclass(frozen=True)
class Undo:
    """One way back. With `boot` set, a restart of the phone has already undone the change."""

    id: str
    what: str
    command: list[str]
    boot: str | None = None
    may_fail: bool = False
    tries: int = 0


class Changes:
    """The journal of one phone's changes, undone last first."""

    def __init__(self, link: Link, path: Path) -> None:
        self._link = link
        self._path = path

    def pending(self) -> list[Undo]:
        return [Undo(**entry) for entry in store.load(self._path, [])]

    def on_restore(self, what: str, undo: Command, *, until_reboot: bool = False, may_fail: bool = False) -> Undo:
        """Write down an undo, which must be harmless if the change is then never made."""
        boot = self._boot() if until_reboot else None
        entry = Undo(uuid.uuid4().hex, what, [str(word) for word in undo], boot, may_fail)
        self._write([*self.pending(), entry])
        return entry

    def forget(self, entry: Undo) -> None:
        """Drop the undo of a change that the phone refused."""
        self._write([other for other in self.pending() if other != entry])

    def apply(self, what: str, do: Command, undo: Command, *, until_reboot: bool = False) -> str:
        """Write down the undo, then make the change. Returns the command's output."""
        entry = self.on_restore(what, undo, until_reboot=until_reboot)
        result = self._link.run(do)
        if "SecurityException" in result.message:
            self.forget(entry)
        require_success(do, result)
        return result.out

    def put_setting(self, namespace: str, key: str, value: str | int) -> None:
        """Change one of Android's `system`, `secure` or `global` settings."""
        before = state.setting(self._link, namespace, key)
        if before == str(value):
            return
        undo = ["delete", namespace, key] if before is None else ["put", namespace, key, before]
        do: Command = ["settings", "put", namespace, key, value]
        self.apply(f"the setting {key}", do, ["settings", *undo])

    def temporary(self, remote: str, *, last: bool = False) -> str:
        """Have a file or folder on the phone removed at the end, or `last` of all. Returns its path."""
        entry = Undo(uuid.uuid4().hex, "temporary files", ["rm", "-rf", remote])
        self._write([entry, *self.pending()] if last else [*self.pending(), entry])
        return remote

    def reverse(self, port: int) -> None:
        """Lead the phone's own TCP port to the same port on this computer, through adb."""
        address = f"tcp:{port}"
        self.on_restore("adb reverse", [_REMOVE_REVERSE, address], may_fail=True)
        with self._link.guarded("adb reverse"):
            self._link.adb.reverse(address, address)

    def restore(self, keep: frozenset[str] = frozenset()) -> list[str]:
        """Undo every change whose id is not in `keep`, and name what was put back."""
        restored = []
        for entry in reversed(self.pending()):
            if entry.id in keep:
                continue
            refusal = self._undo(entry)
            again = []
            if refusal is None:
                restored.append(entry.what)
            else:
                by_hand = "" if entry.command[0] == "sh" else f" To do it yourself: adb shell {quote(entry.command)}"
                log.warning("Could not put back %s: %s.%s", entry.what, refusal, by_hand)
                again = [replace(entry, tries=entry.tries + 1)] if entry.tries + 1 < _TRIES else []
            self._write([new for old in self.pending() for new in (again if old == entry else [old])])
        return restored

    def _undo(self, entry: Undo) -> str | None:
        """Returns the phone's words if it refused."""
        if entry.boot is not None and entry.boot != self._boot():
            return None
        if entry.command[0] == _REMOVE_REVERSE:
            with self._link.guarded("adb reverse"):
                if any(item.remote == entry.command[1] for item in self._link.adb.reverse_list()):
                    self._link.adb.reverse_remove(entry.command[1])
            return None
        result = self._link.run(entry.command)
        return None if result.ok or entry.may_fail else result.message or "no reason given"

    def _boot(self) -> str | None:
        return state.setting(self._link, "global", "boot_count")

    def _write(self, entries: list[Undo]) -> None:
        store.save(self._path, [asdict(entry) for entry in entries])
