"""Outputs: nothing is overwritten unasked, and no half-written file passes for whole."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracemix.errors import UserError

PathLike = str | os.PathLike[str]

# Marks a folder as an output, so that --force never empties a folder that is the user's own.
FOLDER_MARK = ".tracemix"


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
        if not force:
            raise UserError(f"{path} already exists", "Pass --force to replace it, or choose another name.")
    _check_writable(path / FOLDER_MARK)
    return path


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
        (path / FOLDER_MARK).touch(exist_ok=False)
    except FileExistsError:
        raise UserError(f"Another command has just begun to write {path}", "Choose another name.") from None
    return path


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with whole_file(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: PathLike, data: Any) -> None:
    write_text(path, json.dumps(data, indent=2, default=lambda number: number.item()) + "\n")
