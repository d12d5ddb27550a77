"""A stand-in phone: the real adbd, mksh and toybox in namespaces, reached through a real adb server."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

from tests.standin.android import Android, Package
from tests.standin.app import App
from tests.standin.cable import Cable
from tests.standin.machine import EXT_DATA_RW, SHELL_UID, TOOLS, Daemon, Machine, network_namespace
from tests.standin.perfetto import Perfetto
from tests.standin.system_server import SystemServer, names_in
from tests.standin.wifi import PHONE, Wifi
from tracemix.device.adb import Client
from tracemix.device.link import Link

# Not adb's default, so that a program outside the namespace can never reach the developer's own phone.
ADB_PORT = 15037


class Standin:
    def __init__(self, folder, api, perfetto, storage):
        self.android = Android(api)
        self.machine = Machine(folder / "phone", names_in("commands"), storage)
        self.server = SystemServer(self, self.machine.root / "run/system_server")
        self.wifi = Wifi(self.machine)
        self.cable = Cable(self)
        self.app = App(self)
        self.serial = self.cable.serial
        self.path = self.machine.path
        self._with_perfetto = perfetto
        self._perfetto = None

    @property
    def calls(self):
        """Every command of Android's that has run, as a line."""
        return self.server.calls

    def before(self, text, action):
        """Call `action()` once, before the next of Android's commands that contains `text`. It may raise Refusal."""
        self.server.hooks.append((text, action))

    def shell(self, line):
        return Link(self.serial).script(line)

    def add_package(self, name, uid=None, **details):
        package = self.android.packages[name] = Package(name, uid or self.android.next_uid(), **details)
        home = self.path(f"/data/data/{name}")
        home.mkdir(mode=0o700, exist_ok=True)
        os.chown(home, package.uid, package.uid)
        self.path("/data/system/packages.list").write_text(
            "".join(
                f"{each.name} {each.uid} {int(each.debuggable)} /data/user/0/{each.name} default 3003 0 1\n"
                for each in self.android.packages.values()
            )
        )
        return package

    def start_app(self, name, command, **options):
        """Run a program of the phone's file system as that package, under its name. /usr is the computer's."""
        return self.machine.spawn(command, uid=self.android.packages[name].uid, name=name, **options)

    def kill_app(self, name):
        self.machine.kill(self.android.packages[name].uid)

    def connect_wireless(self):
        """Replace the cable by adb over Wi-Fi."""
        self.cable.pull()
        self.serial = f"{PHONE}:5555"
        Client().connect(self.serial)
        Client().wait_for(self.serial, timeout=20)

    def boot(self):
        self.machine.boot()
        if self.android.api < 30:
            self.path("/system/bin/fsync").unlink(missing_ok=True)
            # SELinux lets the shell delete nothing here, so nothing may be put here.
            self.path("/data/misc/perfetto-traces").chmod(0o751)
        self.wifi.join()
        if self._with_perfetto:
            self._perfetto = Perfetto(self.machine)
        libraries = next(TOOLS.glob("adbd/usr/lib/*/android")).relative_to(TOOLS)
        env = {"LD_LIBRARY_PATH": f"/opt/tools/{libraries}", "LD_PRELOAD": "/opt/tools/properties.so"}
        self.machine.spawn(["/opt/tools/adbd/usr/sbin/adbd"], uid=SHELL_UID, groups=[EXT_DATA_RW], env=env)
        with self.machine.network():
            _await_port(5555, self.machine.log)

    def halt(self):
        self.cable.pull()
        if self._perfetto:
            self._perfetto.stop()
            self._perfetto = None
        if self.machine.pid:
            self.machine.halt()
        self.app.wait()

    def reboot(self):
        self.halt()
        counters = self.android.settings["global"]
        counters["boot_count"] = str(int(counters["boot_count"]) + 1)
        self.android.frozen_battery = None
        self.android.doze_enabled = {"deep": True, "light": True}
        self.boot()
        self.cable.plug()


@contextlib.contextmanager
def start_standin(api=34, perfetto=False, storage=""):
    """Start a phone, and move this thread into the network namespace of its computer.

    Threads and programs that start inside the block find that computer's adb server at ADB_PORT.
    `storage` limits the size of /data, as in "8m".
    """
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="standin-")))
        stack.enter_context(network_namespace())
        standin = Standin(folder, api, perfetto, storage)
        stack.callback(standin.server.stop)
        stack.callback(standin.wifi.stop)
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "ADB_MDNS": "0", "ADB_USB": "0", "ADB_EMU": "0"}
        port = {"ANDROID_ADB_SERVER_PORT": str(ADB_PORT)}
        stack.enter_context(mock.patch.dict(os.environ, port))
        stack.callback(Daemon(["adb", "server", "nodaemon"], standin.machine.log, env=env | port).stop)
        _await_port(ADB_PORT, standin.machine.log)
        stack.callback(standin.halt)
        standin.boot()
        standin.cable.plug()
        yield standin
        assert not standin.server.crashes, standin.server.crashes[0]


def can_run():
    """Whether this user may make namespaces."""
    return (
        subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "true"], capture_output=True).returncode == 0
    )


def _await_port(port, log):
    for _ in range(2000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    raise TimeoutError(f"nothing listens on port {port}:\n{log.read_text()}")
