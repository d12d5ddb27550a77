"""The stand-in for the app's service. It keeps the app's contract, and its replay is the real engine."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time
import traceback

from tests.standin import app_replay
from tests.standin.app_replay import write
from tests.standin.machine import EXT_DATA_RW
from tests.standin.wifi import PHONE
from tracemix.replayer.phone.app import HOME
from tracemix.replayer.phone.install import PACKAGE


class Failure(Exception):
    """The app's error code and message."""


class App:
    """Tests set `location`, `bluetooth`, `sensors` and `networks` through `standin.app`."""

    def __init__(self, standin):
        self.standin = standin
        self.location = self.bluetooth = "ok"
        self.sensors = ["accelerometer", "gyroscope", "light"]
        self.networks = {"wifi": {"addresses": ["fe80::1/64", f"{PHONE}/24"], "signal_dbm": -55}}
        self.replay = None
        self._job = None

    @property
    def package(self):
        return self.standin.android.packages[PACKAGE]

    def jobs(self):
        """The job folders on the phone."""
        return sorted(path.name for path in self.standin.path(HOME).glob("*"))

    def statuses(self, action):
        return list(self.standin.path(HOME).glob(f"{action}-*/status.json"))

    def service(self, standin, action, extras):
        if action == "stop":
            if self.replay:
                self.replay.tell("stop")
            return
        folder = standin.path(f"{HOME}/{extras['id']}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir()
        for path in (folder, folder.parent, folder.parent.parent):
            os.chown(path, self.package.uid, EXT_DATA_RW)
            path.chmod(0o2770)
        if self.replay and self.replay.is_alive():
            write(folder / "status.json", {"state": "failed", "pid": 0, "error": "busy", "message": "a job is running"})
        else:
            self._job = threading.Thread(target=self._run, args=(action, extras, folder), daemon=True)
            self._job.start()

    def wait(self):
        if self._job:
            self._job.join(30)

    def _run(self, action, extras, folder):
        with contextlib.ExitStack() as stack:
            self._work(action, extras, folder, stack)

    def _work(self, action, extras, folder, stack):
        status = {"state": "done", "pid": 0}
        try:
            self._wipe()
            if extras.get("network", "wifi") not in self.networks and "network" in extras:
                raise Failure("no_network", f"no {extras['network']} network")
            if action == "replay" and PACKAGE not in self.standin.android.doze_exempt:
                raise Failure("grant", "the app is not on Doze's allow list")
            if action == "replay":
                self.replay = app_replay.Replay(self, extras, folder)
                stack.callback(self.replay.close)
                status = self.replay.run()
                if status is None:
                    return
                self._wipe()
            if action in ("replay", "release"):
                self.standin.android.admins.discard(f"{PACKAGE}/.ScreenAdmin")
            else:
                write(folder / f"{action}.json", getattr(self, f"_{action}")(extras))
        except Failure as failure:
            status |= {"state": "failed", "error": failure.args[0], "message": failure.args[1]}
        except Exception:
            if folder.exists():
                self.standin.server.crashes.append(traceback.format_exc())
            status["state"] = "failed"
        if folder.exists():
            write(folder / "status.json", status)

    def _wipe(self):
        shutil.rmtree(self.standin.path(app_replay.SCRATCH), ignore_errors=True)

    def _probe(self, extras):
        android = self.standin.android
        may_locate = "android.permission.ACCESS_FINE_LOCATION" in self.package.granted
        free = shutil.disk_usage(self.standin.path("/data")).free
        return {
            "api": android.api,
            "version_name": self.package.version,
            "location": dict.fromkeys(
                ("gps", "network", "fused", "passive"), self.location if may_locate else "denied"
            ),
            "sensor_names": self.sensors,
            "ble": self.bluetooth if may_locate else "denied",
            "nfc": "absent",
            "device_admin": bool(android.admins),
            "overlay": android.app_ops.get((PACKAGE, "SYSTEM_ALERT_WINDOW")) == "allow",
            "battery_exempt": PACKAGE in android.doze_exempt,
            "exact_alarms": True,
            "secure_lock": False,
            "low_power_standby": android.settings["global"].get("low_power_standby_enabled") == "1",
            "networks": self.networks,
            "default_network": next(iter(self.networks), "none"),
            "free_bytes": {"data": free, "external": free},
            "thread_cpu_clock": True,
            "power_monitors": [],
            "reading": app_replay.reading(android, 0),
        }

    def _speed(self, extras):
        engine = app_replay.start_java(self.standin, "org.tracemix.desktop.Main", "speed", stdout=subprocess.PIPE)
        android = self.standin.android
        in_front = android.app_ops.get((PACKAGE, "SYSTEM_ALERT_WINDOW")) == "allow"
        android.screen_on |= in_front
        return {"art/1": float(engine.communicate()[0]), "in_front": in_front}

    def _reach(self, extras):
        host, start = (extras["host"], int(extras["port"])), time.monotonic_ns()
        with self.standin.machine.network():
            try:
                with socket.create_connection(host, timeout=1.5) as link:
                    round_trip = time.monotonic_ns() - start
                    link.settimeout(5)
                    link.sendall(bytes.fromhex(extras["hello"]))
                    answer = link.recv(8).hex()
            except OSError as error:
                names = {TimeoutError: "timeout", ConnectionRefusedError: "refused"}
                return {"tcp": names.get(type(error), "unreachable"), "answer": "", "round_trip_ns": None}
            with socket.socket(type=socket.SOCK_DGRAM) as link:
                for _ in range(5 if "datagram" in extras else 0):
                    link.sendto(bytes.fromhex(extras["datagram"]), host)
        return {"tcp": "ok", "answer": answer, "round_trip_ns": round_trip}
