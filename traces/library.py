"""The traces and profiles that ship with tracemix."""

from pathlib import Path

from tracemix.errors import UserError, suggest
from tracemix.traces.outputs import PathLike
from tracemix.traces.table import Source

FOLDER = Path(__file__).parent / "bundled"
ADDED = Source("added by script")
"""The source of a bundled trace's rows that were not recorded, since only Android has them."""


def bundled(suffix: str = ".parquet") -> dict[str, Path]:
    """The library's traces by name, or with ".yaml" its profiles."""
    return {path.stem: path for path in sorted(FOLDER.glob(f"*{suffix}"))}


def locate(name: PathLike, relative_to: Path = Path(), suffix: str = ".parquet") -> Path:
    """The file `name`, or else the library's entry of that name."""
    path = relative_to / Path(name).expanduser()
    entries = bundled(suffix)
    if not path.is_file() and str(name).lower() in entries:
        return entries[str(name).lower()]
    if path.exists():
        return path
    is_path = Path(name).suffix or len(Path(name).parts) > 1
    if is_path:
        raise UserError(f"There is no file {path}", "Check the path.")
    raise UserError(f"'{name}' is neither a file nor a name in the library", suggest(str(name), entries))
