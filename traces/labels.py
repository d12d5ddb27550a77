"""Resource labels, and the removal of real names from a trace."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from tracemix.traces.table import SAMPLED, Trace

_LETTERS = {
    class_name: letter
    for names, letter in (
        ("data external system", "f"),
        ("tcp udp", "c"),
        ("partial full bright dim doze draw proximity", "w"),
        ("gps network fused passive", "l"),
    )
    for class_name in names.split()
}
# An ending outside this list may be part of a name, as in "report.alice".
_ENDINGS = (
    "db db-journal db-wal db-shm sqlite sqlite3 xml json txt log csv html css js jpg jpeg png webp gif mp3 mp4 m4a ogg "
    "pdf zip gz tar apk dex odex vdex oat art jar so ttf otf py pyc bin dat tmp bak"
)
_ENDING = re.compile(rf"\.(?:{_ENDINGS.replace(' ', '|')})$", re.IGNORECASE)
_ANONYMOUS = re.compile(rf"{SAMPLED}|[a-z]\d{{1,7}}(?:{_ENDING.pattern})?")

_SYSTEM = re.compile(
    r"/(usr|lib|lib64|bin|sbin|etc|opt|system|system_ext|apex|vendor|product|data/app|data/dalvik-cache)/"
)
_EXTERNAL = re.compile(r"/(storage|sdcard|mnt/(user|runtime|sdcard|media_rw))/")


def file_label(path: str) -> str:
    """The path with its class in front."""
    class_name = "system" if _SYSTEM.match(path) else "external" if _EXTERNAL.match(path) else "data"
    return f"{class_name}/{path.removeprefix('/')}"


def resource_classes(trace: Trace) -> "pd.Index[str]":
    """The class of each of `trace.names("resource")`: "tcp" of "tcp/c1"."""
    return trace.names("resource").str.replace(r"(?s)/.*", "", regex=True)


def anonymise(trace: Trace) -> Trace:
    """Number resources and threads in order of first use. Classes, common file endings and numbered labels stay."""
    return trace.with_columns(resource=_renamed(trace, "resource"), thread=_renamed(trace, "thread"))


def _renamed(trace: Trace, column: str) -> "pd.Categorical[str]":
    codes, used = pd.factorize(trace.codes(column))
    names = trace.names(column)[used].tolist()
    parts = [_split(name) if column == "resource" else ("", name, "t") for name in names]
    kept = {label for _, label, _ in parts if not label or _ANONYMOUS.fullmatch(label)}
    taken = {label.partition(".")[0] for label in kept}
    counts: Counter[str] = Counter()
    renamed = []
    for prefix, label, letter in parts:
        if label not in kept:
            counts[letter] += 1
            while f"{letter}{counts[letter]}" in taken:
                counts[letter] += 1
            ending = _ENDING.search(label) if letter == "f" else None
            label = f"{letter}{counts[letter]}{ending[0].lower() if ending else ''}"
        renamed.append(prefix + label)
    return pd.Categorical.from_codes(codes.astype(np.int32), pd.Index(renamed, dtype=str))


def _split(resource: str) -> tuple[str, str, str]:
    """The class with its slash, the label, and the letter that numbers such labels."""
    class_name, slash, label = resource.partition("/")
    if not slash or not re.fullmatch(r"[a-z][a-z0-9_]*", class_name):
        return "", resource, "r"
    return class_name + slash, label, _LETTERS.get(class_name, class_name[0])
