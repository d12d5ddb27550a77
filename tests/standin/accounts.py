"""What the stand-in's Android logs of its apps: battery history, locks, location, sensors and counters."""

import threading
import time
from collections import defaultdict

# As on a phone that has been restarted, the history's clock is ahead of the boot clock. It is past 32 bits here.
HISTORY_BASE_MS = 5_000_000_123


def boot_ms():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 10**6


def wall_ms(at_ms):
    return at_ms + (time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME)) // 10**6


def stamp(at_ms):
    wall = wall_ms(at_ms)
    return f"{time.strftime('%m-%d %H:%M:%S', time.gmtime(wall // 1000))}.{wall % 1000:03}"


def accounts_of(android):
    if not hasattr(android, "accounts"):
        android.accounts = Accounts(android)
    return android.accounts


class Accounts:
    """Each method that changes a state returns the true time, in milliseconds since boot."""

    def __init__(self, android):
        self._android = android
        self.guard = threading.RLock()
        self.options = set()
        self.records = []  # time, flags, plug and status, event
        self.committed = None
        self.pool = {}
        self.history_percent = 10
        self.event_log = []
        self.locks = {}  # by owner and tag: since when, and for whom
        self.lock_log, self.location_log, self.sensor_log = [], [], []
        self.requests = {}
        self.sensors = set()
        self.scans = defaultdict(list)
        self.top = None
        self.traffic = defaultdict(lambda: [0, 0, 0, 0])
        self.stored = defaultdict(lambda: [0, 0])
        self.storage_records = []
        self.isolated = {}
        self._open = set()
        self.log()
        android.state_listeners.append(self._replayed)

    def log(self, sign="", name=None, uid=0, tag=""):
        with self.guard:
            now = boot_ms()
            battery = self._android.frozen_battery or self._android.battery
            power = ("u", "f" if battery["level"] == 100 else "c") if battery["plugged"] else ("n", "d")
            if power == ("u", "f") and self.records and self.records[-1][2] == power:
                return now
            flags = {"r"} | ({"S", "w"} if self._android.screen_on else set()) | ({"w"} if self.locks else set())
            event = name and f"{sign}{name}={self.pool.setdefault((uid, tag), len(self.pool))}"
            if self._merges(now, flags, power, event):
                earlier = self.records.pop()
                self.records.append((earlier[0], flags, power, event or earlier[3]))
            else:
                self.records.append((now, flags, power, event))
            return now

    def _merges(self, now, flags, power, event):
        """Android's rule for folding a change into the record before it, which makes the change look early."""
        if len(self.records) < 2 or self.committed is self.records[-1]:
            return False
        (_, older_flags, _, _), (ms, last_flags, last_power, last_event) = self.records[-2:]
        toggles = (flags ^ last_flags) & (last_flags ^ older_flags)
        return now - ms < 1000 and not toggles and power == last_power and not (event and last_event)

    def switch(self, option, on):
        (self.options.add if on else self.options.discard)(option)
        if option == "full-history":
            self._open.clear()
            self.log("+" if on else "-", "Epr", 1000, "system")

    def event(self, name, on, uid, tag):
        """Android logs an end only where it logged the start, and some events only with full history."""
        key = (name, uid, tag)
        if (name in ("Ewl", "Eal") and "full-history" not in self.options) or (key in self._open) == on:
            return self.log()
        (self._open.add if on else self._open.discard)(key)
        return self.log("+" if on else "-", name, uid, tag)

    def screen(self, on):
        self._android.screen_on = on
        self.event_log.append((self.log(), "power_screen_state", f"[{int(on)},0,0,0,120]"))
        return self.event_log[-1][0]

    def foreground(self, package):
        if self.top:
            self.log("-", "Etp", self.top.uid, self.top.name)
        self.top = package
        if not package:
            return boot_ms()
        now = self.log("+", "Etp", package.uid, package.name)
        self.event_log.append((now, "wm_set_resumed_activity", f"[0,{package.name}/.Main,resumeTopActivity]"))
        return now

    def wake_lock(self, on, uid, tag, beneficiary=None):
        with self.guard:
            if on:
                self.locks[uid, tag] = (boot_ms(), beneficiary)
            else:
                self.locks.pop((uid, tag), None)
            now = self.event("Ewl", on, beneficiary or uid, tag)
            self.lock_log.append((now, uid, f"ACQ {tag} (partial)" if on else f"REL {tag}"))
            return now

    def location(self, on, package, provider="gps", beneficiary=None):
        with self.guard:
            now, identity, owner = boot_ms(), f"{package.uid}/{package.name}/1A2B3C4D", beneficiary or package
            request = f"Request[@+1s0ms HIGH_ACCURACY, WorkSource{{{owner.uid} {owner.name}}}]"
            if on:
                self.requests[provider, identity] = (package, request)
            else:
                self.requests.pop((provider, identity), None)
            change = f"+registration {identity} -> {request}" if on else f"-registration {identity}"
            self.location_log.append((now, f"{provider} provider {change}"))
            return now

    def sensor(self, on, uid):
        (self.sensors.add if on else self.sensors.discard)(uid)
        self.sensor_log.append((boot_ms(), on, uid))
        return self.sensor_log[-1][0]

    def scan(self, on, name):
        now = boot_ms()
        if on:
            self.scans[name].append([now, None])
        elif self.scans[name]:
            self.scans[name][-1][1] = now
        return now

    def _replayed(self, package, kind, begins):
        {
            "wakelock": lambda: self.wake_lock(begins, package.uid, "replay"),
            "location": lambda: self.location(begins, package),
            "screen": lambda: self.screen(begins),
            "foreground": lambda: self.foreground(package if begins else None),
            "sensor": lambda: self.sensor(begins, package.uid),
            "ble_scan": lambda: self.scan(begins, package.name),
        }.get(kind, lambda: None)()
