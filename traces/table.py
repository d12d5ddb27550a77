"""The trace: a table with one action a row, and what is known about how it was recorded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tracemix.errors import UserError, suggest

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

FILE_KINDS = ("file_open", "file_read", "file_write", "file_sync", "file_close", "file_delete")
NET_KINDS = ("net_connect", "net_send", "net_recv", "net_close")
STATE_KINDS = ("wakelock", "location", "screen", "foreground", "frames", "sensor", "ble_scan", "nfc")
MARK_KINDS = ("alarm", "job")
WORK_KINDS = ("cpu", *FILE_KINDS, *NET_KINDS)
KINDS = (*WORK_KINDS, *STATE_KINDS, *MARK_KINDS)
BYTE_KINDS = ("file_read", "file_write", "net_send", "net_recv")
KIND_CODE = {kind: code for code, kind in enumerate(KINDS)}

ANCHORS = ("", "start", "foreground", "screen", "alarm", "job", "location", "periodic", "push", "idle")
SAMPLED = "sampled"

# `kind` and `anchor` always have these categories, so their codes mean the same in every trace.
KIND_TYPE = pd.CategoricalDtype(list(KINDS))
ANCHOR_TYPE = pd.CategoricalDtype(list(ANCHORS))
COLUMNS = ("t_ns", "dur_ns", "app", "thread", "kind", "resource", "amount", "offset", "sequence", "anchor")
NUMBER_DEFAULTS = {"t_ns": 0, "dur_ns": 0, "amount": 0, "offset": -1, "sequence": -1}
TEXT_DEFAULTS = {"app": "app", "thread": "t1", "kind": "", "resource": "", "anchor": ""}

MAX_ACTIONS = 100_000_000
MAX_TIME_NS = 366 * 86_400 * 10**9
MAX_AMOUNT = 2**55


@dataclass(frozen=True)
class Source:
    """Where the rows of one kind came from. `bytes` is for the network: payload, or whole IP packets."""

    name: str
    quality: Literal["exact", "sampled"] = "exact"
    bytes: Literal["payload", "ip"] = "payload"


@dataclass(frozen=True)
class Meta:
    """A kind that `sources` lacks was not recorded. `cpu_speed` maps "runtime/loop version" to iterations a second."""

    duration_ns: int = 0
    sources: dict[str, Source] = field(default_factory=dict)
    device: dict[str, Any] = field(default_factory=dict)
    cpu_speed: dict[str, float] = field(default_factory=dict)
    origin: str = ""
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def of_kind(codes: NDArray[Any], *kinds: str) -> Mask:
    """Which of `codes`, which index KINDS, are of these kinds."""
    return np.asarray(np.array([kind in kinds for kind in KINDS])[codes])


@dataclass(frozen=True, eq=False)
class Trace:
    """Actions sorted by time. `path` is the file that the trace was read from or written to."""

    actions: pd.DataFrame
    meta: Meta
    path: Path | None = None

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"<Trace of {len(self):,} actions in {self.meta.duration_ns / 1e9:g} s>"

    def ints(self, column: str) -> Ints:
        """A numeric column, read-only."""
        return self.actions[column].to_numpy(np.int64)

    def codes(self, column: str) -> NDArray[np.signedinteger[Any]]:
        """A text column as indexes into `names(column)`, read-only."""
        return np.asarray(self.actions[column].cat.codes.to_numpy())

    def names(self, column: str) -> "pd.Index[str]":
        return self.actions[column].cat.categories

    def is_kind(self, *kinds: str) -> Mask:
        return of_kind(self.codes("kind"), *kinds)

    def is_sampled(self) -> Mask:
        sampled = np.asarray(self.names("resource").str.endswith(f"/{SAMPLED}"), bool)
        return np.asarray(sampled[self.codes("resource")])

    def where(self, rows: Mask) -> "Trace":
        return Trace(self.actions[rows].reset_index(drop=True), self.meta)

    def with_meta(self, **changes: Any) -> "Trace":
        return Trace(self.actions, replace(self.meta, **changes))

    def with_columns(self, **columns: Any) -> "Trace":
        """Replace columns by others of the same type that keep the order in time."""
        return Trace(self.actions.assign(**columns), self.meta)


def sources_for(kinds: Iterable[str], source: Source) -> dict[str, Source]:
    return dict.fromkeys(kinds, source)


def make_trace(columns: Mapping[str, Any] | pd.DataFrame, meta: Meta) -> Trace:
    """Fill in missing columns, check the values and sort by time. Text may be a list, a Categorical or one string.

    The duration grows to cover the last action.
    """
    count = len(columns["t_ns"])
    actions = pd.DataFrame({name: _column(name, columns.get(name), count) for name in COLUMNS}, copy=False)
    if not actions["t_ns"].is_monotonic_increasing:
        actions = actions.take(np.argsort(actions["t_ns"].to_numpy(), kind="stable")).reset_index(drop=True)
    check_actions(actions)
    end = int((actions["t_ns"] + actions["dur_ns"]).max()) if count else 0
    return Trace(actions, replace(meta, duration_ns=max(int(meta.duration_ns), end)))


def concat(traces: Iterable[Trace], meta: Meta) -> Trace:
    """All the rows of `traces`, which share one clock and one set of labels."""
    tables = [trace.actions for trace in traces if len(trace)]
    if not tables:
        return make_trace({"t_ns": []}, meta)
    numbers = {name: np.concatenate([table[name] for table in tables]) for name in NUMBER_DEFAULTS}
    texts = {name: pd.api.types.union_categoricals([table[name] for table in tables]) for name in TEXT_DEFAULTS}
    return make_trace({**numbers, **texts}, meta)


def _column(name: str, values: Any, count: int) -> Any:
    if name in NUMBER_DEFAULTS:
        number_type = np.int32 if name == "sequence" else np.int64
        values = NUMBER_DEFAULTS[name] if values is None else values
        return np.full(count, values, number_type) if np.isscalar(values) else np.asarray(values, number_type)
    values = TEXT_DEFAULTS[name] if values is None else values
    if isinstance(values, str):
        values = pd.Categorical.from_codes(np.zeros(count, np.int8), pd.Index([values]))
    return text_column(name, values)


def text_column(name: str, values: Any) -> pd.Categorical:
    """`values` as the categories of column `name`, with the default where a value is missing."""
    column = pd.Categorical(values)
    column = pd.Categorical.from_codes(column.codes, column.categories.astype(str), validate=False)
    if column.isna().any():
        default = TEXT_DEFAULTS[name]
        column = column.set_categories(column.categories.union([default], sort=False)).fillna(default)
    allowed = {"kind": KINDS, "anchor": ANCHORS}.get(name)
    if allowed is None:
        return column
    known = column.set_categories(allowed)
    if known.isna().any():
        wrong = str(column[int(known.isna().argmax())])
        raise UserError(f"'{wrong}' is not a known {name}", suggest(wrong, filter(None, allowed)))
    return known


def check_actions(actions: pd.DataFrame) -> None:
    """Refuse numbers that no recording can hold."""
    check_size(len(actions))
    limits = {"t_ns": MAX_TIME_NS, "dur_ns": MAX_TIME_NS, "amount": MAX_AMOUNT, "offset": MAX_AMOUNT}
    for name, most in limits.items():
        if name not in actions or actions.empty:
            continue
        least = NUMBER_DEFAULTS[name]
        for value in (actions[name].min(), actions[name].max()):
            if not least <= value <= most:
                hint = " Times are nanoseconds since the trace began, a year at most." if name.endswith("_ns") else ""
                raise UserError(f"{name} holds {value}", f"It must be between 0 and {most:,}.{hint}")


def check_size(actions: int) -> None:
    if actions > MAX_ACTIONS:
        raise UserError(f"{actions:,} actions are more than a trace can hold ({MAX_ACTIONS:,})", "Use a shorter span.")
