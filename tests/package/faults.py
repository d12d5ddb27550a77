"""Runs a command in a process that meets a fault at its n-th change to a file's name or start of a program."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tracemix.device.control import wait_for

VICTIM = """
import contextlib, os, sys, threading
from tracemix.cli import main

fault, step, delay, *words = sys.argv[1:]
left = int(step)

def strike():
    if fault == "fill":
        with contextlib.suppress(OSError), open("disk/filler", "wb", buffering=0) as filler:
            while filler.write(bytes(1 << 20)): pass
    elif fault == "pause":
        print("paused", flush=True)
        sys.stdin.readline()
    else:
        name, number = fault.split()
        getattr(os, name)(os.getpid(), int(number))

def count(event, arguments):
    global left
    if event == "subprocess.Popen" or event == "os.rename" and "disk" in str(arguments[1]):
        left -= 1
        if left == 0:
            threading.Timer(float(delay), strike).start() if float(delay) else strike()

sys.addaudithook(count)
sys.exit(main(words))
"""
_MARK = "TRACEMIX_TEST_FOLDER"


def start(folder, words, fault, step, delay=0.0, **options):
    """`fault` is "fill", "pause", or a function of `os` with a signal's number, as in "killpg 9"."""
    (scratch := folder / "tmp").mkdir(exist_ok=True)
    environment = os.environ | {_MARK: str(folder), "TMPDIR": str(scratch)}
    command = [sys.executable, "-c", VICTIM, fault, str(step), str(delay), *words]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **pipes, **options)


def left_running(folder: Path):
    """The command lines of what `start` has left, which is then ended."""

    def living():
        found = psutil.process_iter(["environ", "cmdline"])
        return [each for each in found if (each.info["environ"] or {}).get(_MARK) == str(folder)]

    wait_for(lambda: not living(), 10)
    left = living()
    for process in left:
        with suppress(psutil.Error):
            process.kill()
    return [process.info["cmdline"] for process in left]
