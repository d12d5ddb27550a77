"""Multiplies the work in a trace."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from tracemix.errors import UserError
from tracemix.traces.settings import Number, Settings, check_settings
from tracemix.traces.table import KINDS, Trace, check_actions

Factor = Annotated[Number, Field(le=1e6)]


class Scale(Settings):
    cpu: Factor = 1.0
    file: Factor = 1.0
    net: Factor = 1.0


def parse_scale(given: "str | Mapping[str, float] | Scale | None") -> Scale:
    """The factors of "cpu=0.5,net=2", or of a mapping."""
    if isinstance(given, Scale):
        return given
    if not isinstance(given, str):
        return check_settings(given or {}, Scale, "--scale")
    pairs = [part.partition("=") for part in given.split(",")]
    if not all(equals for _, equals, _ in pairs) or len({name for name, _, _ in pairs}) < len(pairs):
        raise UserError(f"--scale cannot read '{given}'", "Write for example cpu=0.5,net=2.")
    return check_settings({name: factor for name, _, factor in pairs}, Scale, "--scale")


def scaled(trace: Trace, scale: Scale) -> Trace:
    """`trace` with amounts and offsets multiplied. Rounding is cumulative for each resource, so totals are right."""
    if scale == Scale():
        return trace
    amount, offset = trace.ints("amount").copy(), trace.ints("offset").copy()
    groups = (
        (scale.cpu, ("cpu",)),
        (scale.file, ("file_read", "file_write")),
        (scale.net, ("net_send", "net_recv")),
    )
    for factor, kinds in groups:
        if factor == 1:
            continue
        rows = np.flatnonzero(trace.is_kind(*kinds))
        stream = trace.codes("resource")[rows].astype(np.int64) * len(KINDS) + trace.codes("kind")[rows]
        through = pd.Series(amount[rows], dtype=float).groupby(stream).cumsum().to_numpy()
        check_actions(pd.DataFrame({"amount": amount[rows] * factor, "offset": offset[rows].clip(0) * factor}))
        amount[rows] = np.rint(through * factor) - np.rint((through - amount[rows]) * factor)
        offset[rows] = np.where(offset[rows] < 0, -1, np.rint(offset[rows] * factor))
    return trace.with_columns(amount=amount, offset=offset)
