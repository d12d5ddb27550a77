"""Gives every source's rows the same app names, and keeps the recorded apps' rows."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from tracemix.recorder.formats.base import UNNAMED, uid_app
from tracemix.recorder.formats.dumpsys.counters import isolated_owners
from tracemix.recorder.formats.dumpsys.values import FIRST_APP_UID, UIDS_PER_USER
from tracemix.recorder.formats.rows import labels
from tracemix.recorder.phone.raw import Setup
from tracemix.recorder.phone.samples import Samples
from tracemix.traces.table import Trace
from tracemix.traces.totals import totals

_SDK_SANDBOXES = range(20_000, 30_000)
# The shell runs the sampler and adb, and "nobody" runs Perfetto.
_RECORDER_UIDS = (2000, 9999)
_SYSTEM_NAMES = {
    1000: "android",
    1013: "mediaserver",
    1040: "media.extractor",
    1041: "audioserver",
    1046: "media.codec",
}


def installed_uids(listing: str) -> dict[str, int]:
    """Of `pm list packages -U`."""
    return {name: int(uid) for name, uid in re.findall(r"^package:(\S+) uid:(\d+)", listing, re.MULTILINE)}


class Owners:
    """All that runs under one uid is one app, since Android's counters and logs know no finer owner."""

    def __init__(self, setup: Setup, samples: Samples) -> None:
        self._setup = setup
        self.uids = dict(setup.uids)
        for sample in samples["packages"]:
            self.uids.update(installed_uids(sample.text))
        self.isolated = {
            uid: app for sample in samples["isolated"] for uid, app in isolated_owners(sample.text).items()
        }
        packages = defaultdict(list)
        for name, uid in self.uids.items():
            packages[uid % UIDS_PER_USER].append(name)
        self._names = {app_id: min(names, key=len) for app_id, names in packages.items()} | _SYSTEM_NAMES
        self._names |= {setup.uids[name] % UIDS_PER_USER: name for name in reversed(setup.packages)}
        self.apps = list(dict.fromkeys(self.name_of_uid(uid) for uid in setup.app_uids))
        self.services = [self.name_of_uid(uid) for uid in setup.services]

    def name_of_uid(self, uid: int) -> str:
        app_id = self.isolated.get(uid, uid) % UIDS_PER_USER
        app_id -= FIRST_APP_UID * (app_id in _SDK_SANDBOXES)
        return self._names.get(app_id, uid_app(app_id))

    def name(self, name: str, uids: Mapping[str, int] | None = None) -> str:
        """The app that a source means by `name`; `uids` are those that the source knows itself."""
        if name == UNNAMED and len(self.apps) == 1:
            return self.apps[0]
        if found := re.fullmatch(r"uid:(\d+)", name):
            return self.name_of_uid(int(found[1]))
        uid = self.uids.get(name, self._setup.shared_uids.get(name, (uids or {}).get(name)))
        return name if uid is None else self.name_of_uid(uid)

    def kept(self, trace: Trace, uids: Mapping[str, int]) -> Trace:
        """The rows of the apps and the services, or of everything but the recorder, under their apps' names."""
        apps = labels(trace.codes("app"), [self.name(name, uids) for name in trace.names("app")])
        if self.apps:
            wanted = apps.isin([*self.apps, *self.services, UNNAMED])
        else:
            wanted = ~apps.isin([self.name_of_uid(uid) for uid in _RECORDER_UIDS])
        return trace.with_columns(app=apps).where(wanted | trace.is_kind("screen"))

    def service_totals(self, trace: Trace) -> dict[str, dict[str, Any]]:
        """For each service that did something, the totals of the kinds that it used."""
        found = {}
        for name in self.services:
            its = totals(trace.where(np.asarray(trace.actions["app"] == name)))
            if used := {kind: figures for kind, figures in its.items() if figures["count"]}:
                found[name] = used
        return found
