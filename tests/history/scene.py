"""Runs a recording on the stand-in phone while a test plays the apps' part."""

import json
import os
import shutil
import subprocess
import threading
import time
from pathlib import Path

from tests.standin.accounts import accounts_of
from tracemix.device.control import wait_for
from tracemix.recorder.phone.assemble import assemble

APP = "org.example.maps"


class Scene:
    def __init__(self, standin, folder):
        self.standin = standin
        self.accounts = accounts_of(standin.android)
        # Perfetto also sees this computer's processes, so keep clear of the uids of other stand-ins that run now.
        uid = 11_000 + os.getpid() % 2900 * 3
        self.app = standin.add_package(APP, uid)
        self.other = standin.add_package("org.example.chat", uid + 1)
        self.services = standin.add_package("com.google.android.gms", uid + 2)
        self.output = folder / "t.parquet"
        self.raw = folder / "t.parquet.raw"
        self.remember_phone()

    def remember_phone(self):
        self._before = self.standin.android.snapshot()

    def start_scripted(self, name=APP, linger_s=0):
        """Returns a function that makes the app work, and gives its true use."""
        home = f"/data/data/{name}"
        shutil.copy(Path(__file__).with_name("scripted_app.py"), self.standin.path(home))
        command = ["/usr/bin/python3", "-IS", f"{home}/scripted_app.py", home, linger_s]
        process = self.standin.start_app(name, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()

        def work():
            process.stdin.write(b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        return work

    def phone_files(self):
        folders = ("/data/local/tmp", "/data/misc/perfetto-traces")
        return [path for folder in folders for path in self.standin.path(folder).iterdir()]

    def has_sampled(self, name, count=1):
        files = self.standin.path("/data/local/tmp").glob("tracemix-record-*/samples.txt")
        return any(path.read_text().count(f" {name} ") >= count for path in files)

    def stop(self):
        (next(self.standin.path("/data/local/tmp").glob("tracemix-record-*/")) / "stop").touch()

    def record(self, cli, play, *options):
        """`play` runs once the recording does; without a duration, the recording ends after it."""
        failures = []

        def run():
            try:
                assert wait_for(lambda: self.has_sampled("start"), 60)
                time.sleep(0.05)
                play()
            except BaseException as error:
                failures.append(error)
            if "--duration" not in options:
                self.stop()

        player = threading.Thread(target=run, daemon=True)
        player.start()
        finished = cli("record", *options, "-o", self.output, "--json")
        assert finished.code == 0, finished.err
        player.join()
        assert not failures, failures
        return finished

    def zero_ms(self):
        return assemble(self.raw, samples_only=True).clock.boot_ns / 1e6

    def assert_as_found(self):
        assert self.standin.android.snapshot() == self._before
        assert self.accounts.options == set()
        assert self.phone_files() == []
        assert not any("--reset" in call or "--checkin" in call for call in self.standin.calls)


def edges_ms(trace, kind, zero_ms, app=APP):
    rows = trace.actions[(trace.actions.kind == kind) & trace.actions.app.isin([app, ""])]
    return [zero_ms + ns / 1e6 for row in rows.itertuples() for ns in (row.t_ns, row.t_ns + row.dur_ns)]


def known_use(scene, linger_s=0):
    """A function that plays the app's part, and two tables that it fills: its true use, and its states' edges."""
    accounts, app, truth, true_edges = scene.accounts, scene.app, {}, {}
    work, others_work = scene.start_scripted(linger_s=linger_s), scene.start_scripted(scene.other.name)
    accounts.screen(False)
    accounts.foreground(scene.other)
    scene.remember_phone()

    def hold(kind, switch):
        true_edges.setdefault(kind, []).append(switch(True))
        time.sleep(0.07)
        true_edges[kind].append(switch(False))
        time.sleep(0.03)

    def play():
        accounts.event("Ejb", True, scene.other.uid, "a record for the screen's change to be merged into")
        time.sleep(0.2)
        true_edges["screen"] = [accounts.screen(True)]
        hold("foreground", lambda on: accounts.foreground(app if on else scene.other))
        true_edges["screen"].append(accounts.screen(False))
        time.sleep(0.1)
        accounts.wake_lock(True, scene.other.uid, "not the app's")
        hold("wakelock", lambda on: accounts.wake_lock(on, app.uid, "sync alice@example.org"))
        hold("wakelock", lambda on: accounts.wake_lock(on, 1000, "*job*/maps", beneficiary=app.uid))
        hold("location", lambda on: accounts.location(on, app))
        hold("location", lambda on: accounts.location(on, scene.services, beneficiary=app))
        hold("job", lambda on: accounts.event("Ejb", on, app.uid, f"{APP}/.Sync"))
        hold("alarm", lambda on: accounts.event("Eal", on, app.uid, "*walarm*:tick"))
        truth.update(work())
        others_work()

    return play, truth, true_edges
