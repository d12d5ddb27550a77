"""The command line: finds the commands, and turns results and errors into output and an exit code."""

import argparse
import importlib
import io
import json
import logging
import pkgutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tracemix import commands
from tracemix.analysis.text import printable
from tracemix.errors import TracemixError, UserError

INTERRUPTED = 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"tracemix {version('tracemix')}")
        parser.exit()


def _shown(text: str) -> str:
    return "\n".join(map(printable, text.splitlines()))


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _shown(super().format(record))


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tracemix",
        description="Record which resources an app uses, mix such traces, and replay them on a phone.",
        epilog="Start with: tracemix demo",
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version and exit"
    )
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        if found.name.startswith("_"):
            continue
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = module.__doc__ or ""
        command = choices.add_parser(found.name.rstrip("_"), help=description.splitlines()[0], description=description)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as one JSON object")
        command.set_defaults(run_command=module.run)
    return parser


@contextmanager
def _terminal() -> Iterator[None]:
    """Show the log on stderr, and clean up after a kill or a closed terminal as after Ctrl-C."""
    logger = logging.getLogger("tracemix")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # A signal that nohup has set aside stays ignored.
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _plain(value: Any) -> Any:
    """JSON for numpy scalars and paths."""
    return value.item() if hasattr(value, "item") else str(value)


def _fail(error: TracemixError, as_json: bool) -> int:
    print(_shown(f"tracemix: {error}"), file=sys.stderr)
    if as_json:
        print(json.dumps({"error": error.cause, "remedy": error.remedy}))
    return error.exit_code


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = build_parser()
    args = parser.parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
    try:
        with _terminal():
            outcome: commands.Outcome = args.run_command(args)
        if args.json:
            print(json.dumps(outcome.data, default=_plain))
        elif outcome.text:
            print(_shown(outcome.text))
    except TracemixError as error:
        return _fail(error, args.json)
    except BrokenPipeError:
        return 1
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _fail(UserError(cause, "Check the path, its permissions and the free space."), args.json)
    except KeyboardInterrupt:
        print("tracemix: interrupted", file=sys.stderr)
        return INTERRUPTED
    return outcome.code
