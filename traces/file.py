"""A trace on disk: one Parquet file, with the format version and the metadata under one key."""

import hashlib
import json
import secrets
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tracemix.errors import RunError, UserError
from tracemix.traces.outputs import PathLike, check_output, whole_file
from tracemix.traces.room import check_memory, most_unpacked
from tracemix.traces.table import (
    COLUMNS,
    MAX_TIME_NS,
    NUMBER_DEFAULTS,
    TEXT_DEFAULTS,
    Meta,
    Source,
    Trace,
    check_actions,
    check_size,
    text_column,
)

FORMAT_VERSION = 1
METADATA_KEY = b"tracemix"
_OTHER_SUFFIXES = (".csv", ".json", ".yaml", ".yml")
_TEXT = pa.dictionary(pa.int32(), pa.string())
_TYPES = {**dict.fromkeys(NUMBER_DEFAULTS, pa.int64()), "sequence": pa.int32(), **dict.fromkeys(TEXT_DEFAULTS, _TEXT)}
SCHEMA = pa.schema([(name, _TYPES[name]) for name in COLUMNS])


def meta_to_json(meta: Meta) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, **asdict(meta)}


def meta_from_json(stored: dict[str, Any]) -> Meta:
    fields = dict(stored)
    check_version(fields.pop("format"), FORMAT_VERSION, "trace")
    fields["sources"] = {kind: Source(**source) for kind, source in fields["sources"].items()}
    fields["cpu_speed"] = {runtime: float(speed) for runtime, speed in fields["cpu_speed"].items()}
    # The last action may both begin after a year and last one.
    if not 0 <= fields["duration_ns"] <= 2 * MAX_TIME_NS:
        raise ValueError("it lasts longer than a trace can")
    meta = Meta(**{**fields, "duration_ns": int(fields["duration_ns"])})
    for name, empty in vars(Meta()).items():
        if not isinstance(getattr(meta, name), type(empty)):
            raise TypeError(f"the value of '{name}' is of a wrong type")
    return meta


def check_version(found: int, known: int, what: str) -> None:
    if found > known:
        raise UserError(
            f"The {what} has format version {found}, and this tracemix reads up to {known}", "Upgrade tracemix."
        )


def check_trace_output(path: PathLike, force: bool) -> Path:
    """Check, before work starts, that a trace can be written at `path`, and will not pass for another format."""
    path = check_output(path, force)
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise UserError(
            f"A trace is a Parquet file, so {path} would be a misleading name",
            "End its name in .parquet. `tracemix export` turns a trace into CSV or JSON.",
        )
    return path


def write_trace(trace: Trace, path: PathLike, force: bool = True) -> Trace:
    """Write `trace`, and return it with its path. With `force`, it replaces a file at `path`."""
    write_slices([trace.actions], trace.meta, path, force)
    return replace(trace, path=Path(path))


def write_recording(trace: Trace, path: PathLike, force: bool) -> Trace:
    """Write a trace that cannot be made again. Where `path` fails, it is kept in the folder for temporary files."""
    try:
        return write_trace(trace, path, force)
    except OSError as error:
        spare = write_trace(trace, Path(tempfile.gettempdir(), f"tracemix-{secrets.token_hex(4)}.parquet"), False)
        raise RunError(f"{path}: {error.strerror or error}", f"The recording is in {spare.path}: move it.") from None


def write_slices(slices: Iterable[pd.DataFrame], meta: Meta, path: PathLike, force: bool = True) -> None:
    """Write a trace from consecutive slices of its rows, for one that is too large to hold twice."""
    schema = SCHEMA.with_metadata({METADATA_KEY: json.dumps(meta_to_json(meta), default=lambda number: number.item())})
    with (
        whole_file(path, force) as partial,
        pq.ParquetWriter(
            partial,
            schema,
            compression="zstd",
            use_dictionary=list(TEXT_DEFAULTS),
            column_encoding={"t_ns": "DELTA_BINARY_PACKED"},
            write_statistics=["t_ns"],
            write_page_checksum=True,
        ) as writer,
    ):
        for rows in slices:
            for start in range(0, len(rows), 1 << 20):
                writer.write_table(_arrow(rows.iloc[start : start + (1 << 20)], schema))


def _arrow(rows: pd.DataFrame, schema: Any) -> Any:
    columns = [_used_names(rows[name]) if name in TEXT_DEFAULTS else pa.array(rows[name]) for name in COLUMNS]
    return pa.table(columns, schema=schema)


def _used_names(column: "pd.Series[Any]") -> Any:
    """Parquet stores every category, so one that no row uses would leak a name that was filtered out."""
    codes, used = pd.factorize(column.cat.codes.to_numpy())
    return pa.DictionaryArray.from_arrays(codes.astype("int32"), pa.array(column.cat.categories[used], pa.string()))


def is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def read_trace(path: PathLike, columns: Sequence[str] | None = None) -> Trace:
    """Read a trace. With `columns`, its table holds only those."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no trace file {path}", "Check the path.")
    if not is_parquet(path):
        raise UserError(
            f"{path} is damaged or is not a trace: it is no Parquet file",
            f"For a CSV or another tool's recording, first run: tracemix import {path} -o TRACE",
        )
    try:
        with _open(path) as file:
            stored = (file.schema_arrow.metadata or {}).get(METADATA_KEY)
            if stored is None:
                raise UserError(
                    "It is a Parquet file without tracemix's metadata",
                    "Save the table as CSV and run: tracemix import FILE.csv -o TRACE",
                )
            meta = meta_from_json(json.loads(stored))
            names = list(columns or COLUMNS)
            _check_extent(file, names, path.stat().st_size)
        with ThreadPoolExecutor(2) as pool:
            values = pool.map(_read_column, [path] * len(names), names)
            actions = pd.DataFrame(dict(zip(names, values, strict=True)), copy=False)
        check_actions(actions)
        if "t_ns" in actions and not actions["t_ns"].is_monotonic_increasing:
            raise ValueError("its rows are not sorted by time")
    except UserError as error:
        raise UserError(f"{path}: {error.cause}", error.remedy) from None
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{path} is damaged or is not a trace ({' '.join(str(error).split()).rstrip('.')})",
            "Copy or record it again.",
        ) from None
    pa.default_memory_pool().release_unused()
    return Trace(actions, meta, path)


def _open(path: Path) -> Any:
    return pq.ParquetFile(path, read_dictionary=list(TEXT_DEFAULTS), page_checksum_verification=True)


def _check_extent(file: Any, names: Sequence[str], size: int) -> None:
    """Judge by the footer alone, since a few kilobytes of Parquet can hold gigabytes."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    check_size(max(rows, file.metadata.num_rows))
    for name in names:
        stored = file.schema_arrow.field(name).type
        if not (pa.types.is_primitive(stored) or (name in TEXT_DEFAULTS and pa.types.is_dictionary(stored))):
            raise TypeError(f"{name} holds values of the type {stored}")
    if sum(group.total_byte_size for group in groups) > most_unpacked(size) + rows * 8 * len(COLUMNS):
        raise ValueError("it unpacks to far more than its actions need")
    check_memory(rows * 8 * len(names), f"Its {rows:,} actions are too many to hold", "Use a shorter span.")


def _read_column(path: Path, name: str) -> Any:
    with _open(path) as file:
        if name in TEXT_DEFAULTS:
            return text_column(name, file.read([name], use_threads=False).column(name).to_pandas())
        # Piece by piece, since Arrow's allocator would keep the memory of a whole column's copy.
        values, done = np.empty(file.metadata.num_rows, _TYPES[name].to_pandas_dtype()), 0
        for batch in file.iter_batches(1 << 17, columns=[name], use_threads=False):
            values[done : done + len(batch)] = batch.column(name).cast(_TYPES[name]).to_numpy()
            done += len(batch)
    if done != len(values):
        raise ValueError(f"{name} lacks rows")
    return values


def trace_hash(trace: Trace) -> str:
    """SHA-256 of a trace's file, or of its rows and metadata where it has no file."""
    if trace.path is not None:
        with trace.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256(json.dumps(meta_to_json(trace.meta), sort_keys=True, default=str).encode())
    digest.update(pd.util.hash_pandas_object(trace.actions, index=False).to_numpy().tobytes())
    return digest.hexdigest()
