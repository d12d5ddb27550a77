"""The time that the recorder adds to each call, beside strace's, and the time to make a large trace."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.harness import report
from tracemix.recorder.local import record_program

SOURCE = Path(__file__).with_suffix(".c")
ROUNDS = 3
CALLS = 60_000
LOOPS = ("file", "udp", "spaced", "open", "new files")
STRACE = ["strace", "-f", "-ttt", "-T", "-o", "strace.log"]


def microseconds(command: list[str], folder: Path, recorded: bool = False) -> float:
    """A call's time as the program itself measures it, in the best round."""
    results = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryFile() as output:
            if recorded:
                record_program(command, cwd=folder, stdout=output)
            else:
                subprocess.run(command, cwd=folder, stdout=output, check=True)
            results.append(float(os.pread(output.fileno(), 100, 0)))
    return min(results)


def added_time(program: str, loop: str, folder: Path) -> dict[str, object]:
    command = [program, loop, str(CALLS)]
    plain = microseconds(command, folder)
    ours = microseconds(command, folder, recorded=True) - plain
    theirs = microseconds([*STRACE, *command], folder) - plain
    return {"loop": loop, "plain µs": plain, "tracemix adds µs": ours, "strace adds µs": theirs, "ratio": theirs / ours}


def whole_run(command: list[str], folder: Path) -> dict[str, object]:
    start = time.perf_counter()
    trace = record_program(command, cwd=folder, stdout=subprocess.DEVNULL).trace
    seconds = time.perf_counter() - start
    name = " ".join([Path(command[0]).name, *command[1:]])
    return {"command": name, "actions": len(trace), "trace s": trace.meta.duration_ns / 1e9, "recording s": seconds}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = str(folder / "calls")
        subprocess.run(["gcc", "-O2", "-o", program, SOURCE], check=True)
        report("record_overhead", [added_time(program, loop, folder) for loop in LOOPS])
        commands = [["true"], ["sh", "-c", "for i in $(seq 100); do /bin/true; done"], [program, "file", "3000000"]]
        report("record_scale", [whole_run(command, folder) for command in commands])


if __name__ == "__main__":
    main()
