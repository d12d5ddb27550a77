"""Small helpers for parsers that build a trace from whole columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tracemix.traces.table import KIND_TYPE, Meta, Trace, make_trace


def labels(codes: Any, names: Sequence[str]) -> pd.Categorical:
    """A text column from indexes into `names`, which may repeat."""
    merged, distinct = pd.factorize(pd.Index(names, dtype=str))
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], distinct, validate=False)


def rows(kind: Any, t_ns: Any, **columns: Any) -> Trace:
    """Rows without metadata, to be joined by `concat`. `kind` is one name, or a code for each row."""
    kinds = kind if isinstance(kind, str) else pd.Categorical.from_codes(kind, dtype=KIND_TYPE)
    return make_trace({"kind": kinds, "t_ns": t_ns, **columns}, Meta())


def taken(columns: dict[str, Any], which: Any) -> dict[str, Any]:
    """Some rows of a table, which is emptied column by column so that it is never in memory twice."""
    return {name: columns.pop(name)[which] for name in list(columns)}
