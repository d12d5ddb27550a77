"""One module a command, each with `add_arguments(parser)` and `run(args) -> Outcome`."""

import shlex
import sys
from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """What a command prints: `data` with --json, else `text`."""

    data: Mapping[str, Any]
    text: str
    code: int = 0


def quoted(word: object) -> str:
    """`word` as it is typed into this computer's shell."""
    if sys.platform == "win32":
        from subprocess import list2cmdline

        return list2cmdline([str(word)])
    return shlex.quote(str(word))


def add_output(
    parser: ArgumentParser, metavar: str, help: str, *, required: bool = True, default: str | None = None
) -> None:
    """Add -o and --force."""
    parser.add_argument(
        "-o", "--output", type=Path, metavar=metavar, help=help, required=required and not default, default=default
    )
    parser.add_argument("--force", action="store_true", help="replace an existing output")
