"""Pairs the starts and ends in a battery history."""

from tracemix.recorder.formats.dumpsys.history import RESTATE, Item, Record
from tracemix.recorder.formats.dumpsys.holds import NOBODY, Hold

# Flags are the whole phone's; events name their uid. Each has a kind and a resource class.
_FLAGS = {
    "screen": ("screen", ""),
    "wake_lock": ("wakelock", "partial/"),
    "gps": ("location", "gps/"),
    "sensor": ("sensor", "sensor/"),
    "ble_scan": ("ble_scan", "ble/"),
}
_EVENTS = {
    "top": ("foreground", ""),
    "wake_lock_in": ("wakelock", "partial/"),
    "job": ("job", "job/"),
    "alarm": ("alarm", "alarm/"),
}
# From Android 15 an event beside a flag names the app that switched it on. Early builds
# print it under the name that the event had before.
_FLAG_OWNERS = ("state", "est_capacity")
_OWNED_FLAGS = {"gnss": "gps", "sensor": "sensor", "ble": "ble_scan"}
# The middle of each fifth of 0 to 255.
_BRIGHTNESS = {"dark": 25, "dim": 76, "medium": 127, "light": 178, "bright": 229}
_LONGEST_BOOT_MS = 60_000


class Pairing:
    """Feed it records in order, then `finish`.

    `any_lock` holds the times when at least one wake lock was held; `holds` has all the rest.
    """

    def __init__(self) -> None:
        self.holds: list[Hold] = []
        self.any_lock: list[Hold] = []
        self.names: set[str] = set()
        self._flags: dict[str, Hold] = {}
        self._events: dict[tuple[str, int, str], Hold] = {}
        self._before_restart: dict[str, Hold] = {}
        self._restating = False
        self._brightness = _BRIGHTNESS["dark"]
        self._lit_until = 0
        self._light = 0

    def feed(self, record: Record) -> None:
        if record.command:
            self._command(record)
            return
        if self._restating:
            self._restate(record)
        for item in record.items:
            self.names.add(item.name)
            if item.name in _EVENTS:
                self._event(item, record.ms)
            elif item.name in _FLAGS:
                self._flag(item, record.ms)
            elif item.name == "brightness":
                self._add_light(record.ms)
                self._brightness = _BRIGHTNESS.get(item.text, self._brightness)
            elif item.name in _FLAG_OWNERS and (name := _OWNED_FLAGS.get(item.text)):
                self._name_owner(name, item, record)

    def finish(self, ms: int) -> None:
        for name in list(self._flags):
            self._end_flag(name, ms)
        self._end_events(ms)

    def _command(self, record: Record) -> None:
        if record.command in ("SHUTDOWN", "START"):
            awake = {name: hold for name, hold in self._flags.items() if name in ("screen", "wake_lock")}
            self._before_restart = awake or self._before_restart
            self.finish(record.ms)
            self._brightness = _BRIGHTNESS["dark"]
        elif record.command == "OVERFLOW":
            self._end_events(record.ms)
        elif record.command in ("RESET", RESTATE):
            self._restating = True

    def _restate(self, record: Record) -> None:
        self._restating = False
        self._add_light(record.ms)
        self._brightness = _BRIGHTNESS["dark"]
        for name in self._flags.keys() - {item.name for item in record.items if item.sign == "+"}:
            self._end_flag(name, record.ms)

    def _event(self, item: Item, ms: int) -> None:
        key = (item.name, item.uid, item.text)
        if item.sign == "-":
            if hold := self._events.pop(key, None):
                hold.end = ms
        elif key not in self._events:
            kind, prefix = _EVENTS[item.name]
            hold = Hold(kind, item.uid, prefix and prefix + item.text, ms)
            hold.package = item.text if item.name == "top" else ""
            self._events[key] = hold
            self.holds.append(hold)

    def _end_events(self, ms: int) -> None:
        for hold in self._events.values():
            hold.end = ms
        self._events.clear()

    def _flag(self, item: Item, ms: int) -> None:
        hold = self._flags.get(item.name)
        if item.sign == "-":
            if hold:
                if item.uid not in (NOBODY, hold.uid):
                    hold.uid = NOBODY
                self._end_flag(item.name, ms)
        elif hold is None:
            if item.sign == "+":
                self._start_flag(item, ms)
        elif not item.sign and "screen" not in self._flags:
            # Android names a better first holder after one that it finds unimportant.
            hold.uid, hold.resource = item.uid, f"partial/{item.text}"

    def _start_flag(self, item: Item, ms: int) -> None:
        kind, prefix = _FLAGS[item.name]
        hold = self._before_restart.pop(item.name, None)
        # A restart keeps the screen lit and the phone awake until Android can log them again.
        if hold is None or ms - hold.end > _LONGEST_BOOT_MS:
            hold = Hold(kind, item.uid, prefix and prefix + (item.text or item.name), ms)
            (self.any_lock if item.name == "wake_lock" else self.holds).append(hold)
        else:
            hold.uid = NOBODY
        self._flags[item.name] = hold
        if item.name == "screen":
            self._lit_until, self._light = ms, hold.amount * (ms - hold.start)
        # The screen holds a lock too, so from here the first holder says nothing about the rest.
        if "screen" in self._flags and "wake_lock" in self._flags:
            self._flags["wake_lock"].uid = NOBODY

    def _end_flag(self, name: str, ms: int) -> None:
        hold = self._flags[name]
        hold.end = ms
        if name == "screen":
            self._add_light(ms)
            lit = ms - hold.start
            hold.amount = min(round(self._light / lit), 255) if lit > 0 else self._brightness
        del self._flags[name]

    def _add_light(self, ms: int) -> None:
        self._light += self._brightness * max(ms - self._lit_until, 0)
        self._lit_until = ms

    def _name_owner(self, name: str, item: Item, record: Record) -> None:
        hold = self._flags.get(name)
        if hold and item.sign == "+":
            hold.uid = item.uid if hold.start == record.ms else NOBODY
