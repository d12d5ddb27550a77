"""What this computer remembers about each phone, in files that survive a crash."""

import json
import os
from pathlib import Path
from typing import Any

import platformdirs


def phones_folder() -> Path:
    return platformdirs.user_state_path("tracemix", appauthor=False) / "phones"


def load(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default


def save(path: Path, value: Any) -> None:
    """Replace the file in one step, and return once it is on the disk."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    with draft.open("w", encoding="utf-8") as file:
        json.dump(value, file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
