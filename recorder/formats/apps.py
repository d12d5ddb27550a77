"""Names apps by their packages, and picks the apps that a user asks for."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

import pandas as pd

from tracemix.errors import UserError
from tracemix.recorder.formats.base import UNNAMED, Parsed, uid_app
from tracemix.recorder.formats.dumpsys.values import FIRST_APP_UID, UID, UIDS_PER_USER, parse_uid
from tracemix.recorder.formats.rows import labels
from tracemix.traces.table import KINDS, Trace


def with_package_names(trace: Trace, uids: Mapping[str, int]) -> Trace:
    """Name each app that is known by its uid alone, unless several packages share that uid."""
    owners = defaultdict(list)
    for name, uid in uids.items():
        if uid % UIDS_PER_USER >= FIRST_APP_UID and name != uid_app(uid):
            owners[uid_app(uid)].append(name)
    return _renamed(trace, {app: names[0] for app, names in owners.items() if len(names) == 1})


def _renamed(trace: Trace, new_names: Mapping[str, str]) -> Trace:
    if not trace.names("app").isin(new_names).any():
        return trace
    return trace.with_columns(app=labels(trace.codes("app"), [new_names.get(n, n) for n in trace.names("app")]))


def apps_in(trace: Trace) -> dict[str, int]:
    """The apps with their numbers of rows, the busiest first."""
    counts = trace.actions["app"].value_counts()
    return {str(name): int(count) for name, count in counts.items() if count and name}


def select_apps(source: Parsed, wanted: Sequence[str], *, idle_is_fine: bool = False) -> Trace:
    """The rows of the apps given by name or uid, and the screen's. A file that names no apps is taken as theirs."""
    trace, present = source.trace, apps_in(source.trace)
    names, chosen = {}, []
    for given in wanted:
        found = _matches(given.strip(), present, source.uids)
        if not found and not idle_is_fine and set(present) - {UNNAMED}:
            raise _unknown_app(given, present, source.uids)
        chosen.append(next(iter(found.values()), given.strip()))
        names.update(found)
    notes = list(trace.meta.notes)
    if UNNAMED in present and UNNAMED not in names:
        names[UNNAMED] = chosen[0] if len(chosen) == 1 else UNNAMED
        notes.append("A file names no apps, so all of it is counted as the chosen app's.")
    nobody = (trace.actions["app"] == "").to_numpy()
    keep = trace.actions["app"].isin(names).to_numpy() | (nobody & trace.is_kind("screen"))
    # Without an owner for any of its rows, a kind is unknown for the app, which is not the same as zero.
    ownerless = [KINDS[code] for code in pd.unique(trace.codes("kind")[nobody & ~keep])]
    unknown = [kind for kind in ownerless if not (trace.is_kind(kind) & ~nobody).any()]
    if ownerless:
        notes.append(f"Left out, since the recording does not say whose they are: rows of {', '.join(ownerless)}.")
    sources = {kind: found for kind, found in trace.meta.sources.items() if kind not in unknown}
    return _renamed(trace.where(keep), names).with_meta(sources=sources, notes=notes)


def _matches(given: str, present: Mapping[str, int], uids: Mapping[str, int]) -> dict[str, str]:
    """The names in the trace that `given` means, each with the name that it is to have."""
    if given not in present and (typed := re.fullmatch(f"(?:uid:)?({UID})", given.lower())):
        uid = parse_uid(typed[1])
        return {name: name for name in present if name == uid_app(uid) or uids.get(name) == uid}
    known = [*present, *uids]
    name = given if given in known else next((name for name in known if name.lower() == given.lower()), given)
    own = [name]
    if uids.get(name, 0) % UIDS_PER_USER >= FIRST_APP_UID:
        own.append(uid_app(uids[name]))
    return {found: name for found in own if found in present}


def _unknown_app(given: str, present: Mapping[str, int], uids: Mapping[str, int]) -> UserError:
    near = [name for name in present if given.lower() in name.lower()][:1] or get_close_matches(given, present, 1, 0.8)
    listed = ", ".join(name + (f" ({uids[name]})" if name in uids else "") for name in present)
    hint = f"Did you mean {near[0]}? " if near else ""
    return UserError(f"The recording holds nothing of the app '{given}'", f"{hint}It holds: {listed}.")
