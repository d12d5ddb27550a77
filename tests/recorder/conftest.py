"""Programs to record, and a remote Frida device."""

import subprocess
from pathlib import Path

import pytest

from tests.recorder.remote import Remote
from tracemix.recorder.local import record_program
from tracemix.recorder.phone import frida_session


@pytest.fixture(scope="session")
def build(need, tmp_path_factory):
    def compile_programs(*flags):
        binary = tmp_path_factory.mktemp("programs") / "programs"
        source = Path(__file__).with_name("programs.c")
        subprocess.run([need("gcc"), "-w", "-O1", "-pthread", *flags, "-o", binary, source], check=True)
        return binary

    return compile_programs


@pytest.fixture(scope="session")
def programs(build):
    return build()


@pytest.fixture
def recorded(programs, tmp_path):
    """Records one of programs.c in the test's folder."""
    return lambda *words, **options: record_program([programs, *map(str, words)], cwd=tmp_path, **options)


@pytest.fixture
def remote(tmp_path, monkeypatch):
    monkeypatch.setattr(frida_session, "LOOK_EVERY_S", 0.1)
    remote = Remote(tmp_path)
    yield remote
    remote.close()
