"""A uid as a user types it."""

import re

from tracemix.recorder.formats.dumpsys import values


def parse_uid(text: str) -> int | None:
    """10314 for "u0a314" or "10314"; None for anything else."""
    return values.parse_uid(text) if re.fullmatch(values.UID, text) else None
