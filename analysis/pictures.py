"""Which names are those of pictures. Apart from the drawing, so that a name is checked without matplotlib."""

from pathlib import Path

from tracemix.errors import UserError
from tracemix.traces.outputs import PathLike, check_output

_FORMATS = (".png", ".pdf", ".svg")


def is_picture(path: PathLike) -> bool:
    return Path(path).suffix.lower() in _FORMATS


def check_picture_output(path: PathLike, force: bool) -> Path:
    """Check, before work starts, that a picture can be written at `path`."""
    path = check_output(path, force)
    if not is_picture(path):
        raise UserError(f"Cannot tell a picture's format from {path}", f"End its name in {', '.join(_FORMATS)}.")
    return path
