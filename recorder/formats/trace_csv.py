"""Reads a trace that was written as CSV, by hand, by a script or by `tracemix export`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tracemix.errors import UserError, suggest
from tracemix.recorder.formats.base import Clock, Format, Input, Options, Parsed
from tracemix.recorder.formats.delimited import LINE, Layout, find_table, integers, refuse_rows, text_batches
from tracemix.recorder.formats.rows import labels
from tracemix.traces.file import meta_from_json
from tracemix.traces.room import check_memory
from tracemix.traces.table import (
    ANCHORS,
    COLUMNS,
    FILE_KINDS,
    KIND_CODE,
    KINDS,
    MAX_AMOUNT,
    MAX_TIME_NS,
    NET_KINDS,
    NUMBER_DEFAULTS,
    TEXT_DEFAULTS,
    Meta,
    Source,
    Trace,
    check_size,
    make_trace,
)

METADATA = "metadata"
_BYTES_A_ROW = 130  # at the peak of an import, beyond what has been read
_EMPTY = -(2**62)
_UNIX_TIME_NS = 10**18
_MOST = {"t_ns": 9 * 10**18, "dur_ns": MAX_TIME_NS, "amount": MAX_AMOUNT, "offset": MAX_AMOUNT, "sequence": 2**31 - 1}
_RESOURCES = {
    **dict.fromkeys(FILE_KINDS, "data/f1"),
    **dict.fromkeys(NET_KINDS, "tcp/c1"),
    "wakelock": "partial/w1",
    "location": "gps/l1",
}
_CLASSES = {
    **dict.fromkeys(FILE_KINDS, ("data", "external", "system")),
    **dict.fromkeys(NET_KINDS, ("tcp", "udp")),
    "wakelock": ("partial", "full", "bright", "dim", "doze", "draw", "proximity"),
    "location": ("gps", "network", "fused", "passive"),
}


def _name(cell: str) -> str:
    return cell.replace(" ", "_").replace("-", "_")


def _is_header(cells: list[str]) -> bool:
    names = set(map(_name, cells))
    return "t_ns" in names or ("kind" in names and len(cells) > 1)


def _recognises(given: Input) -> bool:
    start = given.text[:30_000].lower()
    return ("kind" in start or "t_ns" in start) and find_table(given.path, _is_header) is not None


def _parse(inputs: Sequence[Input], _: Options) -> list[Parsed]:
    return [_parse_one(given) for given in inputs]


def _parse_one(given: Input) -> Parsed:
    layout = find_table(given.path, lambda cells: {"t_ns", "kind"} <= set(map(_name, cells)))
    layout = layout or find_table(given.path, _is_header)
    assert layout is not None
    layout = replace(layout, header=tuple(map(_name, layout.header)))
    notes = _check_header(layout)
    columns, stored = _read(layout)
    if not len(columns["t_ns"]) and stored is None:
        raise UserError(f"{given.name} has a header and no rows", "Add one row for each action.")
    clock = Clock()
    if len(columns["t_ns"]) and columns["t_ns"].min() > _UNIX_TIME_NS:
        clock = Clock(utc_ns=int(columns["t_ns"].min()))
        columns["t_ns"] = columns["t_ns"] - clock.utc_ns
    _fill_defaults(columns, complete=stored is not None)
    trace = make_trace(columns, stored or Meta(origin="import", notes=notes))
    trace = trace.with_meta(sources={**_sources(trace), **trace.meta.sources})
    return Parsed(
        "CSV", trace, clock, understood=len(trace), unit="rows", rank=100, whole_phone=False, exported=bool(stored)
    )


def _check_header(layout: Layout) -> list[str]:
    """Refuse a missing or mistyped column, since its values would silently become defaults."""
    absent = [name for name in COLUMNS if name not in layout.header]
    others = [name for name in layout.header if name and name not in (*COLUMNS, METADATA)]
    for name in others:
        meant = {"duration": ["dur_ns"], "bytes": ["amount"], "size": ["amount"]}.get(name.partition("_")[0], [])
        if meant := [column for column in meant if column in absent] or get_close_matches(name, absent, 1, 0.72):
            remedy = f"Did you mean '{meant[0]}'?" + (" Times are in nanoseconds." if meant[0].endswith("_ns") else "")
            raise layout.mistake(layout.header_line, f"'{name}' is not a column of a trace", remedy)
    for name in ("t_ns", "kind"):
        if name in absent:
            remedy = f"A trace needs t_ns and kind, and may have {', '.join(COLUMNS[1:4] + COLUMNS[5:])}."
            raise layout.mistake(layout.header_line, f"there is no column '{name}'", remedy)
    return [f"Columns that a trace does not have were left out: {len(others)}."] if others else []


def _read(layout: Layout) -> tuple[dict[str, Any], Meta | None]:
    present = [name for name in COLUMNS if name in layout.header]
    parts: dict[str, list[Any]] = {name: [] for name in present}
    stored, count = None, 0
    for batch in text_batches(layout, present + [METADATA] * (METADATA in layout.header)):
        if METADATA in layout.header:
            stored = stored or _stored_meta(layout, batch)
            batch = batch.filter(pc.or_(pc.not_equal(batch["kind"], ""), pc.not_equal(batch["t_ns"], "")))
        count += len(batch)
        check_size(count)
        check_memory(count * _BYTES_A_ROW, f"{layout.path.name} has too many rows to hold", "Import a shorter span.")
        for name in present:
            parts[name].append((_numbers if name in NUMBER_DEFAULTS else _texts)(layout, batch, name))
    columns: dict[str, Any] = {}
    for name in COLUMNS:
        found = parts.pop(name, [])
        if name in NUMBER_DEFAULTS:
            columns[name] = np.concatenate(found) if found else np.full(count, _EMPTY)
        elif found:
            columns[name] = pd.Categorical(pa.chunked_array(found).to_pandas())
        else:
            columns[name] = _same(count, "")
    return columns, stored


def _same(count: int, text: str) -> "pd.Categorical[Any]":
    return pd.Categorical.from_codes(np.zeros(count, np.int8), pd.Index([text]))


def _stored_meta(layout: Layout, batch: Any) -> Meta | None:
    row = pc.index(pc.starts_with(batch[METADATA], "{"), True).as_py()
    if row < 0:
        return None
    try:
        return meta_from_json(json.loads(batch[METADATA][row].as_py()))
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        remedy = "Export the trace again, or remove the column."
        raise layout.mistake(batch[LINE][row].as_py(), "the metadata cell is damaged", remedy) from None


def _numbers(layout: Layout, batch: Any, name: str) -> Any:
    column = integers(layout, batch, name)
    if name == "t_ns":
        refuse_rows(layout, batch, name, column.is_null(), "but every row needs a time", "Give it in nanoseconds.")
    values = column.fill_null(_EMPTY).to_numpy()
    wrong = (values > _MOST[name]) | ((values < NUMBER_DEFAULTS[name]) & (values != _EMPTY))
    if name == "t_ns":
        wrong |= (values > MAX_TIME_NS) & (values <= _UNIX_TIME_NS)
    remedy = "Times are nanoseconds since the trace began." if name.endswith("_ns") else "Correct it or leave it empty."
    refuse_rows(layout, batch, name, wrong, "which is negative or too large", remedy)
    return values


def _texts(layout: Layout, batch: Any, name: str) -> Any:
    encoded = batch[name].dictionary_encode()
    # An export puts an apostrophe before text that a spreadsheet would take for a formula.
    words = pc.replace_substring_regex(encoded.dictionary, r"(^|[;\t\r\n])'", r"\1")
    allowed = {"kind": KINDS, "anchor": ANCHORS}.get(name)
    if allowed:
        words = pc.replace_substring_regex(pc.utf8_lower(words), "[ -]", "_")
        wrong = pc.invert(pc.is_in(words, pa.array(allowed)))
        if pc.any(wrong).as_py():
            remedy = suggest(words.filter(wrong)[0].as_py(), filter(None, allowed))
            refuse_rows(layout, batch, name, wrong.take(encoded.indices), f"which is not a known {name}", remedy)
    distinct = words.dictionary_encode()
    return pa.DictionaryArray.from_arrays(distinct.indices.take(encoded.indices), distinct.dictionary)


def _fill_defaults(columns: dict[str, Any], complete: bool) -> None:
    """Fill empty cells. In a `complete` export empty text is meant."""
    kinds = columns["kind"].set_categories(KINDS).codes
    cpu, duration, amount = kinds == KIND_CODE["cpu"], columns["dur_ns"], columns["amount"]
    columns["dur_ns"] = np.where(cpu & (duration == _EMPTY), amount, duration)
    columns["amount"] = np.where(cpu & (amount == _EMPTY), duration, amount)
    for name, default in NUMBER_DEFAULTS.items():
        columns[name] = np.where(columns[name] == _EMPTY, default, columns[name])
    if not complete:
        columns["app"], columns["thread"] = _one_spelling(columns["app"]), _one_spelling(columns["thread"])
        columns["thread"] = _filled(columns["thread"], TEXT_DEFAULTS["thread"], np.True_)
        apps = columns["app"].categories.difference([""])
        app = apps[0] if len(apps) == 1 else TEXT_DEFAULTS["app"]
        columns["app"] = _filled(columns["app"], app, kinds != KIND_CODE["screen"])
        columns["resource"] = _resources(kinds, columns["resource"])


def _one_spelling(column: pd.Categorical) -> pd.Categorical:
    """Names that differ only in how they were typed are one name, spelt as it most often is."""
    keys = column.categories.str.normalize("NFKC").str.casefold().str.rstrip(".")
    order = np.argsort(np.bincount(column.codes, minlength=len(keys)), kind="stable")
    spellings = dict(zip(keys[order], column.categories[order], strict=True))
    return labels(column.codes, [spellings[key] for key in keys])


def _filled(column: pd.Categorical, default: str, where: Any) -> pd.Categorical:
    column = column.set_categories(column.categories.union([default], sort=False)).copy()
    column[(column == "") & where] = default
    return column


def _resources(kinds: Any, given: pd.Categorical) -> pd.Categorical:
    """Every resource as class/label, with the kind's usual class where it has none."""
    codes, pairs = pd.factorize(given.codes.astype(np.int64) * len(KINDS) + kinds)
    names = given.categories.tolist()
    full = [_resource(KINDS[pair % len(KINDS)], names[pair // len(KINDS)]) for pair in pairs.tolist()]
    return labels(codes, full)


def _resource(kind: str, name: str) -> str:
    default = _RESOURCES.get(kind, "")
    if not name or not default:
        return name or default
    first, slash, label = name.partition("/")
    if first.lower() in _CLASSES[kind]:
        return f"{first.lower()}/{label if slash else default.partition('/')[2]}"
    return f"{default.partition('/')[0]}/{name}"


def _sources(trace: Trace) -> dict[str, Source]:
    kinds = trace.codes("kind")
    sampled = np.bincount(kinds[trace.is_sampled()], minlength=len(KINDS))
    present = np.flatnonzero(np.bincount(kinds, minlength=len(KINDS)))
    return {KINDS[code]: Source("CSV", "sampled" if sampled[code] else "exact") for code in present}


FORMAT = Format("a trace as CSV", _recognises, _parse)
