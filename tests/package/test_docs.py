"""The manual's examples run as they stand, in order, but shorter, and with the stand-in as the phone."""

import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
import yaml

import tracemix
from tests.history.scene import Scene
from tests.package import inputs
from tests.phone.conftest import phone
from tests.phone.support import await_state, meanwhile
from tests.standin.machine import Daemon
from tests.stress.support import exchange
from tracemix.cli import build_parser
from tracemix.device.control import wait_for

__all__ = ["phone"]

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
SHORT_EXPERIMENT = {"repetitions": 2, "warmup": 0, "pilot": 0, "rest": "0", "tail": "0", "idle": False}


def blocks(name, *languages):
    """Fenced blocks, and calls such as "In Python: `tracemix.f()`"."""
    fenced, inline = r"^```(\w*)\n(.*?)^```", r"Python[:,] `(tracemix\.[^`]+)`"
    found = re.findall(f"{fenced}|{inline}", PAGES[name].read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    found = [("python", f"import tracemix; {call}") if call else (language, text) for language, text, call in found]
    return [(language, text) for language, text in found if language in languages]


def lines(text):
    return [line for line in text.replace("\\\n", "").splitlines() if shlex.split(line, comments=True)]


@pytest.mark.parametrize("name", PAGES)
def test_commands_and_links_exist(name):
    page = PAGES[name]
    for _, text in blocks(name, "sh"):
        for program, *words in (shlex.split(line, comments=True) for line in lines(text)):
            assert program != "tracemix" or build_parser().parse_args(words).run_command
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target


@pytest.fixture
def follow(cli, tmp_path, monkeypatch, no_drawing):
    """Runs a page's examples, each of which must succeed, and returns what its tracemix commands printed.

    `changes` maps patterns to what replaces them. `others` maps the start of a line to what is done in its place.
    """
    monkeypatch.chdir(tmp_path)

    def run_tracemix(line):
        done = cli(*shlex.split(line, comments=True)[1:])
        assert done.code == 0, (line, done.out, done.err)
        return done.out

    def run(name, changes=(), others=()):
        printed = []
        for language, text in blocks(name, "sh", "python"):
            for pattern, replacement in {"/tmp/": "", **dict(changes)}.items():
                text = re.sub(pattern, replacement, text)
            if language == "python":
                exec(text, {})
            for line in lines(text) if language == "sh" else ():
                if instead := [action for start, action in dict(others).items() if line.startswith(start)]:
                    instead[0](line)
                elif line.startswith("tracemix "):
                    printed.append(run_tracemix(line))
                else:
                    subprocess.run(line, shell=True, check=True)
        return printed

    run.tracemix = run_tracemix
    return run


def for_contributors(line):
    """These install packages or record for minutes, so only their programs are looked for."""
    words = shlex.split(line, comments=True)
    assert (ROOT / (words[2].replace(".", "/") if words[0] == "python" else words[0])).exists()


def save_yaml(name, number, file, **changes):
    values = yaml.safe_load(blocks(name, "yaml")[number][1])
    Path(file).write_text(yaml.safe_dump(values | changes, sort_keys=False))


@pytest.fixture
def hand(phone, caplog):
    """Pulls the cable when asked to, and plugs it in again after the run."""
    caplog.set_level(logging.INFO, "tracemix")
    asked, over = threading.Event(), threading.Event()
    listener = logging.Handler()
    listener.emit = lambda record: "Unplug" in record.getMessage() and asked.set()

    def serve():
        while not over.is_set():
            if asked.wait(0.05):
                asked.clear()
                phone.cable.pull()
                await_state(phone, "done")
                phone.cable.plug()

    logging.getLogger("tracemix").addHandler(listener)
    with meanwhile(serve):
        yield
        over.set()
    logging.getLogger("tracemix").removeHandler(listener)


@pytest.fixture
def scene(phone, tmp_path):
    """The phone has the examples' apps, and one of them has been in use."""
    scene = Scene(phone, tmp_path)
    scene.app.launch = lambda _: scene.accounts.foreground(scene.app)
    scene.accounts.foreground(scene.other)
    return scene


def short_cocktail(file):
    tracemix.mix({"duration": "500ms", "apps": [{"trace": "maps"}]}, file)


@pytest.mark.parametrize("name", ["timing", "comparing", "python-api", "recording-programs", "library", "events"])
def test_pages_that_need_only_this_computer(name, follow):
    short_cocktail("app.parquet")
    shutil.copytree(ROOT / "docs", "docs")
    others = {"scripts/": for_contributors, "python -m": for_contributors}
    printed = follow(name, {"--duration 10s": "--duration 200ms", '"5s"': '"200ms"'}, others)
    assert printed or tracemix.read_run("run").ok


def test_readme(follow, scene, hand):
    """Its experiment is the one for a phone on the page about experiments."""
    short = {"workloads": [{"trace": "light", "duration": "200ms"}], "devices": [{"unplugged": True}]}
    save_yaml("experiments", 1, "E.yaml", **short, **SHORT_EXPERIMENT, window="600ms")
    inputs.recordings()
    changes = {r"org.example.app(.*?) +# or: (.*)": r"org.example.maps\1 --duration 1s\n\2 --force", "20min": "500ms"}
    energy = []

    def measure(line):
        assert tracemix.read_run("run").ok
        inputs.lengthen("run")
        energy.append(follow.tracemix(line))

    follow("README", changes, {"scripts/": for_contributors, "tracemix energy": measure})
    assert "fuel gauge" in energy[0]
    runs = pd.read_csv("results/runs.csv")
    assert runs.groupby(["variant", "status"]).size().to_dict() == {("battery saver", "ok"): 2, ("stock", "ok"): 2}


def test_experiments(follow):
    short = {"workloads": [{"trace": "maps", "duration": "200ms"}], "window": "600ms"}
    save_yaml("experiments", 0, "first.yaml", **short, **SHORT_EXPERIMENT)
    (printed,) = follow("experiments")
    assert "leaner" in printed
    assert list(pd.read_csv("first/runs.csv")["status"]) == ["ok"] * 4
    for number in range(len(blocks("experiments", "yaml"))):
        values = yaml.safe_load(blocks("experiments", "yaml")[number][1])
        assert tracemix.experiment({"workloads": "mail", "variants": ["a", "b"], **values}, dry_run=True)["runs"]


def test_energy(follow):
    inputs.measured_run()
    inputs.recordings()
    meters = ["fuel gauge", "Monsoon", "estimate", "Monsoon", "rails"]
    assert [meter for meter, text in zip(meters, follow("energy"), strict=True) if meter not in text] == []
    assert Path("energy/report.html").exists()


def test_importing(follow, scene, need):
    need("strace")
    inputs.recordings()
    follow("importing", {"COMMAND": "cp capture.pcap copy"})
    assert {"cpu", "screen", "net_recv"} <= set(tracemix.read_trace("phone.parquet").meta.sources)
    assert tracemix.info("app.parquet")["totals"]["file_write"]["amount"] == os.path.getsize("copy")
    Path("rows.csv").write_text(blocks("importing", "csv")[0][1])
    assert len(tracemix.import_files("rows.csv")) == 4


def test_profiles(follow, scene):
    inputs.recordings()
    began_ms, *state = scene.accounts.records[0]
    scene.accounts.records[0] = (began_ms - 5000, *state)  # a history of under a second counts as empty
    Path("day.yaml").write_text(blocks("profiles", "yaml")[0][1])
    follow("profiles")
    assert Path("again.parquet").read_bytes() == Path("day.parquet").read_bytes()


def test_phones(follow, hand):
    short_cocktail("cocktail.parquet")
    follow("phones", others={"python -m": for_contributors})
    runs = [tracemix.read_run(name) for name in ("run", "unplugged")]
    assert [(run.ok, run.summary["phone"]["plugged_during_run"]) for run in runs] == [(True, True), (True, False)]
    assert runs[1].summary["notes"] == []


def test_recording_apps(follow, scene):
    changes = {"com.example": "org.example", "--launch": "--launch --duration 1s", r"10min|1h": "1s"}
    follow("recording-apps", changes)
    assert scene.app.name in set(tracemix.read_trace("maps.parquet").actions.query("kind == 'foreground'").app)
    assert "cpu" in tracemix.read_trace("night.parquet").meta.sources


def test_stress(follow, phone, tmp_path, request):
    pytest.importorskip("distributed")
    save_yaml("stress", 0, "stress.yaml", duration="300ms")
    tracemix.write_trace(exchange(), "requests.parquet")
    Path("one-trial.yaml").write_text("period: 1s\nmax: 10\n")

    def start(line):
        """Within the stand-in's network namespace."""
        words = shlex.split(line, comments=True)
        log = tmp_path / f"{words[-1]}.log"
        command = [sys.executable, "-m", *words, "--host", "127.0.0.1", "--no-dashboard"]
        request.addfinalizer(Daemon(command, log, env=os.environ | {"TMPDIR": str(tmp_path)}).stop)
        starting.append(lambda: re.search("Scheduler at|Registered to", log.read_text()))

    def once_started(line):
        assert wait_for(lambda: all(is_up() for is_up in starting), 60)
        follow.tracemix(line)

    starting = []
    changes = {
        '"30s"': '"300ms"',
        "--find-limit 20ms": "--config one-trial.yaml --find-limit 5s",
        r"maps(?!.*-o run)": "requests.parquet",
        "SERIAL2": "local",
        "SERIAL1?": phone.serial,
        "SCHEDULER": "127.0.0.1",
        "west/": "east/",
    }
    follow("stress", changes, {"dask": start, "tracemix stress": once_started})
    runs = {path.parent.name: tracemix.read_run(path.parent) for path in tmp_path.glob("*/run.json")}
    devices = {
        name: len(run.summary["devices"]) for name, run in runs.items() if run.ok and run.summary["totals"]["ok"]
    }
    assert devices == {"run": 1, "heavier": 1, "steady": 1, "limit": 1, "both": 2, "spread": 2}
    assert [name for name, run in runs.items() if run.summary["live_link"]] == ["heavier"]
