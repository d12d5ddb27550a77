"""Starts Frida so that it leaves nothing behind on this computer."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import frida
import psutil

_FOLDER_VARIABLES = ("TMPDIR", "XDG_RUNTIME_DIR")


@cache
def start_frida_once() -> None:
    """Frida unpacks and starts a daemon for iPhones, which outlives it. Give it a folder of its own, and end it."""
    folder = Path(tempfile.mkdtemp(prefix="tracemix-frida-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        # putenv leaves os.environ, and so the recorded program's environment, as it is.
        for name in _FOLDER_VARIABLES:
            os.putenv(name, str(folder))
        frida.enumerate_devices()
    finally:
        for name in _FOLDER_VARIABLES:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if process.info["name"] == "idund" and folder in Path(process.exe()).parents:
                process.kill()
