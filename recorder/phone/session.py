"""One recording on a phone: starts the sampler, copies its output as it arrives, and stops it."""

import logging
import re
import secrets
from collections.abc import Sequence
from pathlib import Path

from tracemix.device.control import wait_for
from tracemix.device.phone import Phone
from tracemix.errors import RunError, UserError, suggest
from tracemix.recorder.formats.dumpsys.values import FIRST_APP_UID, UIDS_PER_USER
from tracemix.recorder.phone.assemble import assemble
from tracemix.recorder.phone.owners import installed_uids
from tracemix.recorder.phone.prepare import switch_history_on, watch_locks
from tracemix.recorder.phone.probes import Offer, find_sources
from tracemix.recorder.phone.raw import PERFETTO, SAMPLES, Setup, read_setup
from tracemix.recorder.phone.sampler import sampler_script
from tracemix.traces.table import Trace

log = logging.getLogger("tracemix")

LONGEST_NS = 7 * 86_400 * 10**9
# Location, pushes, downloads and media; the uids are Android's media, audio and codec servers.
_SERVICE_PACKAGES = [
    "com.google.android.gms",
    "com.android.providers.downloads",
    "com.android.providers.media",
    "com.android.providers.media.module",
    "com.google.android.providers.media.module",
]
_SERVICE_UIDS = (1013, 1040, 1041, 1046)
_SHARED_USER = re.compile(r"SharedUser \[(\S+)\].*\s+(?:userId|appId)=(\d+)")
_LAUNCHER = "android.intent.category.LAUNCHER"
_WAIT_S = 180


class Recording:
    """A recording that was begun in `folder`, by this command or an earlier one."""

    def __init__(self, phone: Phone, folder: Path) -> None:
        self.phone = phone
        self.folder = folder
        self.setup = read_setup(folder)

    def fetch(self) -> bool:
        """Copy what is new. Returns whether the sampler still runs."""
        remote = self.setup.remote
        running = self.phone.script(
            f"cd {remote} && cat /proc/uptime >alive.new && mv alive.new alive && "
            f"grep -q {self.setup.token} /proc/$(cat pid)/cmdline"
        ).ok
        self.phone.pull_rest(f"{remote}/{SAMPLES}", self.folder / SAMPLES)
        if self.setup.has_perfetto:
            self.phone.pull_rest(self.setup.remote_perfetto, self.folder / PERFETTO)
        return running

    def end(self) -> None:
        """Have the sampler take its last samples, and fetch them."""
        self.phone.run(["touch", f"{self.setup.remote}/stop"])
        if not wait_for(lambda: not self.fetch(), _WAIT_S):
            log.warning("The phone did not end its recording; the trace holds what has arrived")

    def remove_from_phone(self) -> None:
        self.phone.run(["rm", "-rf", self.setup.remote, self.setup.remote_perfetto])

    def stop(self) -> tuple[Trace, int]:
        """End the recording. Returns the trace, with real names, and its time zero in ns since boot."""
        self.end()
        parsed = assemble(self.folder)
        self.remove_from_phone()
        return parsed.trace, parsed.clock.boot_ns or 0

    def launch(self, package: str) -> None:
        """Not through `monkey`, which also changes the setting for screen rotation."""
        found = self.phone.run(["cmd", "package", "resolve-activity", "--brief", "-c", _LAUNCHER, package]).out.split()
        if not found or not found[-1].startswith(f"{package}/"):
            raise UserError(f"{package} has no icon to start it by", "Leave out --launch")
        self.phone.shell(["am", "start", "-n", found[-1]])

    def has_started(self) -> bool:
        return self.phone.run(["grep", "-q", f"^{self.setup.token} start ", f"{self.setup.remote}/{SAMPLES}"]).ok


def set_up(phone: Phone, setup: Setup) -> None:
    """Check the packages, and fill in what `setup` needs to know of the phone."""
    setup.token = secrets.token_hex(8)
    setup.device = dict(phone.describe())
    setup.uids = installed_uids(phone.shell(["pm", "list", "packages", "-U"]))
    for package in setup.packages:
        if package not in setup.uids:
            remedy = suggest(package, [name for name in setup.uids if package.lower() in name.lower()] or setup.uids)
            listing = "`adb shell pm list packages` lists those that are"
            raise UserError(f"{package} is not installed on the phone", remedy if len(remedy) < 200 else listing)
        uid = setup.uids[package]
        sharers = [name for name, its in setup.uids.items() if its == uid and name not in setup.packages]
        if sharers or uid % UIDS_PER_USER < FIRST_APP_UID:
            setup.notes.append(f"{package} shares its uid with other software, whose use is counted with it.")
    shared = _SHARED_USER.findall(phone.run(["dumpsys", "package", "shared-users"]).out)
    setup.shared_uids = {f"shared:{name}": int(uid) for name, uid in shared}
    services = {*_SERVICE_UIDS, *(setup.uids[name] for name in _SERVICE_PACKAGES if name in setup.uids)}
    setup.services = sorted(services - set(setup.app_uids)) if setup.packages else []


def begin(phone: Phone, setup: Setup, folder: Path, offer: Offer, *, may_fake_unplug: bool = True) -> Recording:
    """Probe the phone, say what will be recorded, and return once the recording runs."""
    find_sources(phone, setup, offer)
    log.info("On this phone (%s, Android %s):\n%s", phone.model, setup.device["android"], offer.describe())
    history_from, undo = 0, list[Sequence[str | int]]()
    if any(probe.name == "history" for probe in offer.probes):
        history_from, undo = switch_history_on(phone, setup, may_fake_unplug=may_fake_unplug)
        offer.probes[:0] = watch_locks(phone, setup)
    setup.save(folder)
    phone.shell(["mkdir", "-m", "700", setup.remote])
    if setup.has_perfetto:
        phone.push(offer.perfetto_config, f"{setup.remote}/config")
    phone.push(sampler_script(setup, offer.probes, history_from, undo).encode(), f"{setup.remote}/sampler")
    phone.changes.on_restore("a recording", ["touch", f"{setup.remote}/stop"], until_reboot=True, may_fail=True)
    phone.script(
        f"trap '' HUP; cat /proc/uptime >{setup.remote}/alive; setsid sh {setup.remote}/sampler <&- >&- 2>&- &"
    )
    recording = Recording(phone, folder)
    if not wait_for(recording.has_started, _WAIT_S):
        raise RunError("the recording did not start on the phone", "Restart the phone and try again")
    return recording


def start_recording(
    phone: Phone,
    packages: Sequence[str],
    folder: Path,
    *,
    longest_ns: int = 86_400 * 10**9,
    unplugged: bool = False,
) -> Recording:
    """Record beside other work, such as a replay, until `stop`. The battery's state is never faked.

    A later command can stop it as `Recording(phone, folder).stop()`.
    """
    setup = Setup(list(packages), duration_ns=min(longest_ns, LONGEST_NS), unplugged=unplugged)
    set_up(phone, setup)
    phone.changes.temporary(setup.remote)
    phone.changes.temporary(setup.remote_perfetto)
    return begin(phone, setup, folder, Offer(), may_fake_unplug=False)
