"""Fixtures that all tests share."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tracemix.cli import main

pytest_plugins = ["tests.standin.fixtures"]

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """Keep stored CPU speeds and undo journals out of the developer's own folders."""
    folder = tmp_path_factory.mktemp("user")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        yield


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out.splitlines()[-1])


@pytest.fixture
def cli(capfd):
    """Runs a tracemix command in this process."""

    def run(*args):
        capfd.readouterr()
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        return Finished(code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def phone_data():
    """Real phones' output, which has no licence to be part of the project."""
    folder = Path(os.environ.get("TRACEMIX_PHONE_DATA", ROOT.parent / "shared" / "phone-data"))
    if not folder.is_dir():
        pytest.skip("no folder of real phone output; set TRACEMIX_PHONE_DATA")
    return folder


@pytest.fixture(scope="session")
def need():
    """The path of a program or file. Without it the test skips, and in CI it fails."""

    def find(tool):
        found = shutil.which(tool) or (os.path.isabs(tool) and os.path.exists(tool) and str(tool))
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed; run scripts/test")
        return found

    return find
