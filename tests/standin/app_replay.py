"""A replay on the stand-in phone: the real engine as the app's process, and what Android does around it."""

import contextlib
import hashlib
import json
import shutil
import subprocess
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from tests.standin.machine import HERE, TOOLS
from tracemix.replayer.phone.app import HOME
from tracemix.replayer.phone.install import BUNDLED, PACKAGE

SCRATCH = f"/data/data/{PACKAGE}/dummies"


def write(path, content):
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(json.dumps(content))
    partial.replace(path)


def reading(android, t_ns):
    battery = android.battery
    return {
        **dict.fromkeys(("current_average", "energy_counter")),
        "t_ns": t_ns,
        "asleep_ns": 0,
        "charge_counter": battery["charge_uah"],
        "current_now": 400_000 if battery["plugged"] else -200_000,
        "voltage_mv": battery["voltage"],
        "level_percent": battery["level"],
        "temperature_c": battery["temperature"] / 10,
        "plugged": battery["plugged"],
        "status": "charging" if battery["plugged"] else "discharging",
        "battery_saver": android.settings["global"]["low_power"] == "1",
        "thermal_status": android.thermal_status if android.api >= 29 else None,
        "rails": [],
    }


def _classes():
    """The name of a folder under TOOLS with the engine and StandinMain, built once for each version of them."""
    jar, source = BUNDLED / "engine.jar", HERE / "StandinMain.java"
    name = "app-" + hashlib.sha256(jar.read_bytes() + source.read_bytes()).hexdigest()[:12]
    if not (TOOLS / name).exists():
        draft = Path(tempfile.mkdtemp(dir=TOOLS))
        shutil.copy(jar, draft)
        subprocess.run(["javac", "-Xlint", "-Werror", "-cp", draft / jar.name, "-d", draft, source], check=True)
        subprocess.run(["chmod", "-R", "a+rX", draft], check=True)
        with contextlib.suppress(OSError):  # another test run was quicker
            draft.rename(TOOLS / name)
    return name


def start_java(standin, *arguments, **options):
    classes = f"/opt/tools/{_classes()}"
    java = ["/opt/java/bin/java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "-Xmx256m"]
    return standin.start_app(PACKAGE, [*java, "-cp", f"{classes}:{classes}/engine.jar", *arguments], **options)


class Replay:
    """`started` is set shortly before time zero."""

    def __init__(self, app, extras, folder):
        self.extras = extras
        self.started = threading.Event()
        self._app, self._android, self._folder = app, app.standin.android, folder
        self._error = None
        self._told = self._has_ended = False
        self._zero = None
        self._held = Counter()
        app.standin.wifi.count_traffic(app.package.uid)
        lacking = {"nfc": "absent", "location": app.location, "ble_scan": app.bluetooth}
        missing = ",".join(kind for kind, state in lacking.items() if state != "ok")
        arguments = [extras["plan"], f"{HOME}/{extras['id']}", SCRATCH, missing]
        self._engine = start_java(app.standin, "StandinMain", *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def is_alive(self):
        return not self._has_ended and self._engine.poll() is None

    def tell(self, line):
        self._told = True
        with contextlib.suppress(OSError, ValueError):
            self._engine.stdin.write(f"{line}\n".encode())
            self._engine.stdin.flush()

    def fail(self, code, message):
        """What the app does when it sees the network change or the screen go wrong."""
        self._error = code
        self.tell(f"fail {message}")

    def run(self):
        """The final status, or None if the process was killed."""
        while not (pids := self._app.standin.machine.processes(self._app.package.uid)) and self.is_alive():
            time.sleep(0.005)
        self._pid = max(pids, default=0)
        self._status("preparing")
        for line in self._engine.stdout:
            word, _, rest = line.decode().rstrip("\n").partition(" ")
            if word in ("done", "stopped", "failed"):
                self._has_ended = True
                return self._finish(word, rest)
            getattr(self, f"_on_{word}")(rest)
        return None

    def close(self):
        """End the process, which must outlive the writing of its last status."""
        with contextlib.suppress(OSError):
            self._engine.communicate()

    def _status(self, state):
        write(self._folder / "status.json", {"state": state, "pid": self._pid})

    def _on_ready(self, _):
        if "wait" in self.extras:
            self._status("waiting")
        threading.Thread(target=self._await_start, daemon=True).start()

    def _await_start(self):
        link = self._app.standin.path(f"{self.extras['plan']}.link")
        is_tied = {None: lambda: False, "cable": lambda: self._android.battery["plugged"], "link": link.exists}
        while self.is_alive() and is_tied[self.extras.get("wait")]():
            time.sleep(0.02)
        with contextlib.suppress(OSError):
            if not self._told and self.is_alive():
                self._status("running")
        if not self._android.admins:
            self.fail("screen", "the app may not switch the screen off")
        self.tell("go")

    def _on_started(self, zero):
        self._zero = int(zero)
        self._first = reading(self._android, time.monotonic_ns() - self._zero)
        self._set_screen(False)
        self.started.set()

    def _on_begin(self, kind):
        if kind == "screen" and self._android.app_ops.get((PACKAGE, "SYSTEM_ALERT_WINDOW")) != "allow":
            self.fail("screen", "the activity did not appear")
        self._held[kind] += 1
        if self._held[kind] == 1:
            self._announce(kind, True)

    def _on_end(self, kind):
        self._held[kind] -= 1
        if not self._held[kind]:
            self._announce(kind, False)

    def _set_screen(self, on):
        if self._android.screen_on != on:
            self._announce("screen", on)

    def _announce(self, kind, begins):
        if kind == "screen":
            self._android.screen_on = begins
        for listener in self._android.state_listeners:
            listener(self._app.package, kind, begins)

    def _finish(self, state, message):
        unbegun = {"readings": [], "asleep_ns": None, "network": {"type": "none"}}
        write(self._folder / "phone.json", unbegun if self._zero is None else self._report())
        status = {"state": state, "pid": self._pid}
        if state == "failed":
            status |= {"error": self._error or ("storage_full" if "No space" in message else "engine")}
            status |= {"message": message}
        return status

    def _report(self):
        since_zero = time.monotonic_ns() - self._zero
        name = self.extras.get("network") or next(iter(self._app.networks), "none")
        signal = self._app.networks.get(name, {}).get("signal_dbm")
        network = {"type": name, "bound": "network" in self.extras, "changed": self._error == "network_changed"}
        return {
            "readings": [self._first, reading(self._android, since_zero)],
            "network": network | {"signal_dbm_start": signal, "signal_dbm_end": signal},
            "time_zero_boot_ns": time.clock_gettime_ns(time.CLOCK_BOOTTIME) - since_zero,
            "time_zero_unix_ms": (time.time_ns() - since_zero) // 10**6,
            "asleep_ns": 0,
            "frames_drawn": 0,
            "frames_planned": 0,
            "screen_faults": [],
            "not_exercised": [],
            "plugged_during_run": self._first["plugged"] or self._android.battery["plugged"],
            "battery_saver_changed": False,
        }
