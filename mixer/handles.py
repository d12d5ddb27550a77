"""Opens and closes each copy's files and connections inside the copy, where a cut took that away."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracemix.mixer.arrays import Array, Columns, firsts, largest, stack, take
from tracemix.mixer.ingredient import Ingredient
from tracemix.traces.table import FILE_KINDS, KIND_CODE, NET_KINDS, Ints, Mask, of_kind


@dataclass(frozen=True)
class Handles:
    """A handle is one resource in one copy. `own` marks connections that no other copy uses."""

    copy: Ints
    resource: Ints
    own: Mask


def balanced(
    rows: Columns, source: Ints, ingredient: Ingredient, named: Mask, share_standing: bool
) -> tuple[Columns, Handles]:
    """The rows with their opens and closes, and with handles in place of resources.

    `source` is each row's place in the ingredient, and `named` marks the resources that are one file or connection.
    A standing connection is one that the copy finds open and leaves open.
    """
    width = len(ingredient.resources)
    handle, pairs = pd.factorize(rows["copy"] * width + rows["resource"])
    copy, resource, count = pairs // width, pairs % width, len(pairs)
    rows = rows | {"resource": handle}
    first = firsts(handle, count)
    head = {"kind": rows["kind"][first]}
    opened = ingredient.rows["opened"][source[first]]
    file, net = (of_kind(head["kind"], *kinds) & named[resource] for kinds in (FILE_KINDS, NET_KINDS))

    owed, left_open = _balance(rows, "file_open", "file_close", count)
    in_use = of_kind(head["kind"], "file_read", "file_write", "file_sync")
    opens = np.where(file & (opened >= 0), np.maximum(owed, in_use), 0)
    closes = np.where(file, opens + left_open + np.where(opened < 0, owed, 0), 0).clip(0)

    connects = net & (opened >= 0) & of_kind(head["kind"], "net_send", "net_recv") & ~ingredient.kept_open[resource]
    connected = net & (connects | (np.bincount(handle[of_kind(rows["kind"], "net_connect")], minlength=count) > 0))
    last = largest(handle, np.arange(len(handle)), count)
    hangs_up = connected & (rows["kind"][last] != KIND_CODE["net_close"])
    standing = net & ~connected
    needless = of_kind(rows["kind"], "net_close") & (standing & share_standing)[handle]
    needless[first[net & of_kind(head["kind"], "net_close") & (opened >= 0)]] = True

    end = largest(handle, rows["t_ns"] + rows["dur_ns"], count)
    start = rows["t_ns"][first]
    parts = [
        _added(rows, "file_open", first, opens, start),
        _added(rows, "net_connect", first, connects, start, ingredient.rows["amount"][opened]),
        take(rows, ~needless) if needless.any() else rows,
        _added(rows, "file_close", last, closes, end),
        _added(rows, "net_close", last, hangs_up, end),
    ]
    return stack(parts), Handles(copy, resource, connected | (standing & (not share_standing)))


def _balance(rows: Columns, opening: str, closing: str, count: int) -> tuple[Ints, Ints]:
    """For each handle, how many of its closes have no open before them; and its opens less its closes."""
    turns = np.flatnonzero(of_kind(rows["kind"], opening, closing))
    handle, step = rows["resource"][turns], np.where(rows["kind"][turns] == KIND_CODE[opening], 1, -1)
    depth = pd.Series(step).groupby(handle, sort=False).cumsum().to_numpy()
    return largest(handle, -depth, count).clip(0), np.bincount(handle, step, count).astype(np.int64)


def _added(rows: Columns, kind: str, beside: Ints, times: Array, t_ns: Ints, amount: Ints | None = None) -> Columns:
    """For each handle `times` new rows, on the thread and in the sequence of the row `beside`."""
    handle = np.repeat(np.arange(len(times)), times)
    added = take(rows, beside[handle])
    added["t_ns"], added["dur_ns"][:], added["offset"][:], added["kind"][:] = t_ns[handle], 0, -1, KIND_CODE[kind]
    added["amount"][:] = 0 if amount is None else amount[handle]
    return added
