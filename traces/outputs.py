"""Outputs: nothing is overwritten unasked, and no half-written file passes for whole."""

import errno
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tracemix.errors import UserError

PathLike = str | os.PathLike[str]

# Marks a folder as an output, so that --force never empties a folder that is the user's own.
# Until the work has ended, it holds the id of the process that writes the folder.
FOLDER_MARK = ".tracemix"
PARTIAL = ".partial-"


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
    if path.exists() and any(not entry.name.startswith(PARTIAL) for entry in path.iterdir()):
        if not (path / FOLDER_MARK).exists():
            raise UserError(f"{path} holds files that tracemix did not write", "Name a new or empty folder.")
        _check_idle(path)
        if not force:
            raise UserError(f"{path} already exists", "Pass --force to replace it, or choose another name.")
    _check_writable(path / FOLDER_MARK)
    return path


def _writer(folder: Path) -> int | None:
    mark = folder / FOLDER_MARK
    with suppress(OSError, ValueError, psutil.Error):
        writer = psutil.Process(int(mark.read_bytes()))
        # A process that is younger than the mark has only been given the same id.
        if writer.status() != psutil.STATUS_ZOMBIE and writer.create_time() <= mark.stat().st_mtime + 1:
            return writer.pid
    return None


def _check_idle(folder: Path) -> None:
    if (writer := _writer(folder)) and writer != os.getpid():
        raise UserError(f"Process {writer} is still writing {folder}", "Let it finish, or choose another name.")


def take_over(folder: Path) -> None:
    """Hold an earlier command's folder, to go on with its work."""
    _check_idle(folder)
    (folder / FOLDER_MARK).write_text(str(os.getpid()))


@contextmanager
def releasing(folder: Path) -> Iterator[None]:
    """After the block other commands may replace `folder`, even while this process lives on."""
    try:
        yield
    finally:
        if _writer(folder) == os.getpid():
            os.truncate(folder / FOLDER_MARK, 0)


def _check_writable(path: Path) -> None:
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UserError(f"Cannot write in {parent}", "Choose another place for the output.")


def output_folder(path: PathLike, force: bool) -> Path:
    """An empty folder at `path`, held by this process. With `force`, an earlier output there is removed."""
    path = check_output_folder(path, force)
    path.mkdir(parents=True, exist_ok=True)
    for entry in path.iterdir() if force else ():
        # Such a folder may be another command's work in progress.
        if not (entry.name.startswith(PARTIAL) and entry.is_dir()):
            remove(entry)
    try:
        with (path / FOLDER_MARK).open("x") as mark:
            mark.write(str(os.getpid()))
    except FileExistsError:
        raise UserError(f"Another command has just begun to write {path}", "Choose another name.") from None
    except OSError:
        (path / FOLDER_MARK).unlink(missing_ok=True)
        raise
    return path


def remove(entry: Path) -> None:
    if entry.is_dir() and not entry.is_symlink():
        shutil.rmtree(entry)
    else:
        entry.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: PathLike, force: bool) -> Iterator[Path]:
    """A temporary folder, whose files become the output at `path` once the block has succeeded."""
    path = check_output_folder(path, force)
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path) as name, releasing(path):
        yield (partial := Path(name))
        output_folder(path, force)
        # The page comes last, since it is what shows that the output is whole.
        for file in sorted(partial.iterdir(), key=lambda file: file.suffix == ".html"):
            file.replace(path / file.name)


@contextmanager
def whole_file(path: PathLike, force: bool = True) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` once the block has succeeded.

    Without `force`, a file that has come to be at `path` stays, and the error names where the new one is.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{secrets.token_hex(4)}{path.suffix}")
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
