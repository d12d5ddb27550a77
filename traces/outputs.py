"""Outputs: nothing is overwritten unasked, and no half-written file passes for whole."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tracemix.errors import UserError

PathLike = str | os.PathLike[str]

# Marks a folder as an output, so that --force never empties a folder that is the user's own.
# It holds the id of the process that made the folder.
FOLDER_MARK = ".tracemix"
RUN_SUMMARY = "run.json"


def check_output(path: PathLike, force: bool) -> Path:
    """Check, before work starts, that a file can be written at `path`."""
    path = Path(path)
    if path.is_dir():
        raise UserError(f"{path} is a folder", "Name a file to write.")
    if path.exists() and not force:
        raise UserError(f"{path} already exists", "Pass --force to replace it, or choose another name.")
    _check_writable(path)
    return path


def check_output_folder(path: PathLike, force: bool) -> Path:
    """Check, before work starts, that `output_folder` will succeed."""
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file", "Name a folder to write.")
    if path.exists() and any(path.iterdir()):
        if not (path / FOLDER_MARK).exists():
            raise UserError(f"{path} holds files that tracemix did not write", "Name a new or empty folder.")
        if writer := _still_running(path):
            raise UserError(f"Process {writer} is still writing {path}", "Let it finish, or choose another name.")
        if not force:
            raise UserError(f"{path} already exists", "Pass --force to replace it, or choose another name.")
    _check_writable(path / FOLDER_MARK)
    return path


def _still_running(folder: Path) -> int | None:
    """The id of another process whose run in `folder` has not ended."""
    mark = folder / FOLDER_MARK
    with suppress(OSError, ValueError, LookupError, TypeError, psutil.Error):
        if json.loads((folder / RUN_SUMMARY).read_bytes())["status"] == "running":
            writer = psutil.Process(int(mark.read_bytes()))
            # A process that is younger than the mark has only been given the same id.
            if writer.pid != os.getpid() and writer.create_time() <= mark.stat().st_mtime + 1:
                return writer.pid
    return None


def _check_writable(path: Path) -> None:
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UserError(f"Cannot write in {parent}", "Choose another place for the output.")


def output_folder(path: PathLike, force: bool) -> Path:
    """An empty folder at `path`. With `force`, an earlier output there is removed."""
    path = check_output_folder(path, force)
    path.mkdir(parents=True, exist_ok=True)
    for entry in path.iterdir() if force else ():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    try:
        with (path / FOLDER_MARK).open("x") as mark:
            mark.write(str(os.getpid()))
    except FileExistsError:
        raise UserError(f"Another command has just begun to write {path}", "Choose another name.") from None
    return path


@contextmanager
def whole_file(path: PathLike, force: bool = True) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` once the block has succeeded.

    Without `force`, a file that has come to be at `path` stays, and the error names where the new one is.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if not force:
            _claim(path, partial)
        partial.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def _claim(path: Path, partial: Path) -> None:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        beside = partial.replace(path.with_stem(f"{path.stem}-{secrets.token_hex(4)}"))
        raise UserError(
            f"Another command wrote {path} meanwhile, so this result is in {beside}", "Rename it, or delete it."
        ) from None


def write_text(path: PathLike, text: str, force: bool = True) -> None:
    with whole_file(path, force) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: PathLike, data: Any) -> None:
    write_text(path, json.dumps(data, indent=2, default=lambda number: number.item()) + "\n")
