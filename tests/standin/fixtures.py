"""The stand-in phone as pytest fixtures."""

import contextlib
import os

import pytest


@pytest.fixture
def make_standin(need, monkeypatch, tmp_path):
    """Starts a stand-in phone with options: `make_standin(api=26, perfetto=True, storage="8m")`."""
    need("unshare")
    from tests.standin.machine import TOOLS
    from tests.standin.phone import can_run, start_standin

    need(str(TOOLS / "properties.so"))
    if not can_run():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the stand-in phone needs root, to make namespaces")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("ANDROID_SERIAL", "ANDROID_ADB_SERVER_HOST", "ANDROID_ADB_SERVER_PORT"):
        monkeypatch.delenv(name, raising=False)
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(start_standin(**options))


@pytest.fixture
def standin(make_standin):
    """An Android 14 stand-in on its cable: the only phone that this test's adb server knows."""
    return make_standin()
