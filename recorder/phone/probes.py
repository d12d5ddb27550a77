"""Finds the best source for each kind on one phone."""

import re
from dataclasses import dataclass, field

from tracemix.device import abilities
from tracemix.device.phone import Phone
from tracemix.device.shell import quote
from tracemix.errors import UserError
from tracemix.recorder.formats.dumpsys.counters import network_counters, storage_counters
from tracemix.recorder.formats.dumpsys.values import UIDS_PER_USER
from tracemix.recorder.phone import perfetto
from tracemix.recorder.phone.raw import Setup
from tracemix.recorder.phone.sampler import Probe
from tracemix.traces.table import KINDS
from tracemix.traces.units import format_bytes, format_duration

_MAP = "| grep -E 'Map|^ *([0-9]+ ){4}[0-9]+ *$'"
# Each with the least time between samples: the last makes Android write its statistics to disk.
_NETWORK = (
    ("grep ' 0x0 ' /proc/net/xt_qtaguid/stats", 1),
    (f"dumpsys netstats {_MAP}", 1),
    (f"dumpsys connectivity trafficcontroller {_MAP}", 1),
    (f"dumpsys netd trafficcontroller {_MAP}", 1),
    ("dumpsys netstats --poll | cat >/dev/null; dumpsys netstats --uid | grep -E 'ident=|st='", 5),
)
_STORAGE = (
    "storaged -u | cat",
    # It lists the records of the last hours: a day's at first, then back to a minute before the previous sample.
    "dumpsys storaged --force --hours $(( ((now - ${stored:--8640000}) / 100 + 60) * 3 ))e-4 | cat; stored=$now",
)
# Rounding the next start down repeats up to a second, in which the last record may still change.
_HISTORY = """dumpsys -t 60 batterystats -c --history-start $from | cat >chunk
  echo "FROM $from"; cat chunk
  next=$(tail -n 1 chunk)
  case $next in "NEXT: "????*) next=${next#NEXT: }; from=${next%???}000;; esac"""
_EVENTS = (
    "logcat -d -b events -v epoch -s power_screen_state wm_set_resumed_activity am_set_resumed_activity | tail -n 100"
)
_PROCESSES = """ps -A -o PID,UID | grep -E ' ({uids}) *$' | while read pid uid; do
    echo "= $uid"; cat /proc/$pid/stat
    case $uid in {without_threads}) ;; *) cat /proc/$pid/task/*/stat;; esac
  done | cut -d ' ' -f 1-30"""
_ALL_PROCESSES = "ps -A -o PID,UID; cat /proc/[0-9]*/stat | cut -d ' ' -f 1-30"
_LOGS = {
    "location": ("location", "Location Manager|provider.*:$|Request\\[|Event Log:|registration "),
    "sensorservice": ("sensors", "type: |uid|0x[0-9a-f]{8} \\|"),
    "bluetooth_manager": ("scans", "^  [A-Za-z][A-Za-z0-9_.:]*( \\(.*)?$|LE scans|Ongoing| - [0-9]+ms|ScanMode="),
}
# An estimate for a busy eight-core phone, which switches threads some 6,000 times a second.
_PERFETTO_BYTES_A_SECOND = 100_000
_MOST_PERFETTO_BYTES = 10**9
# As on a Pixel in use with full history, and a few times that of one idle overnight without.
_BUSY_HISTORY_BYTES_A_SECOND, _IDLE_HISTORY_BYTES_A_SECOND = 25, 2
_SPARE_BYTES = 50 * 10**6


@dataclass
class Offer:
    """What will be run, and for each kind its quality and source."""

    probes: list[Probe] = field(default_factory=list)
    kinds: dict[str, tuple[str, str]] = field(default_factory=dict)
    perfetto_config: bytes = b""
    remarks: list[str] = field(default_factory=list)

    def promise(self, kinds: str, quality: str, source: str) -> None:
        """The first source offered for a kind is its best."""
        for kind in kinds.split():
            self.kinds.setdefault(kind, (quality, source))

    def describe(self) -> str:
        groups: dict[tuple[str, str], list[str]] = {}
        for kind in KINDS:
            groups.setdefault(self.kinds.get(kind, ("missing", "")), []).append(kind)
        order = sorted(groups, key=lambda group: ("exact", "sampled", "missing").index(group[0]))
        lines = [f"  {q:8}{', '.join(groups[q, source])}{f' ({source})' if source else ''}" for q, source in order]
        return "\n".join([*lines, *self.remarks])


def find_sources(phone: Phone, setup: Setup, offer: Offer) -> None:
    """Add the shell's sources to `offer`, and note in `setup` whether Perfetto is among them."""
    services = abilities.services(phone)
    slowness = 6 if setup.unplugged else 1
    offered = _try_perfetto(phone, setup, offer)
    offer.probes.append(Probe("packages", "pm list packages -U | cat", 0))
    if "batterystats" in services and _history_has_room(phone, setup, offer):
        offer.probes.append(Probe("events", _EVENTS, 10 * slowness))
        offer.probes.append(Probe("history", _HISTORY, 600 if setup.unplugged else 10))
        offer.promise("wakelock screen foreground alarm job", "exact", "batterystats")
    _add_logs(phone, offer, services, slowness)
    if "activity" in services:
        listing = "lru" if phone.api >= 29 else "processes"
        text = f"dumpsys activity {listing} | grep -E '/u[0-9]+a[0-9]+i'"
        offer.probes.append(Probe("isolated", text, 5 * slowness))
    # Beside Perfetto, /proc feeds the live totals, and takes over if Perfetto's file gets full.
    cpu_period = (5 if setup.has_perfetto or not setup.packages else 1) * slowness
    offer.probes.append(Probe("cpu", _processes(setup), cpu_period, is_counter=True))
    offer.promise("cpu", "sampled", f"/proc, every {cpu_period} s")
    if "frames" not in offer.kinds and "gfxinfo" in services and setup.packages and phone.api < 31:
        dumps = "; ".join(f"echo = {name}; dumpsys gfxinfo {name}" for name in (quote([p]) for p in setup.packages))
        text = f"{{ {dumps}; }} | grep -E '^= |Graphics info for pid|Total frames rendered'"
        offer.probes.append(Probe("frames", text, 5 * slowness, is_counter=True))
        offer.promise("frames", "sampled", f"dumpsys gfxinfo, every {5 * slowness} s")
    for text in _STORAGE:
        if storage_counters(phone.script(text).out):
            offer.probes.append(Probe("storage", text, 5 * slowness, is_counter=True))
            offer.promise("file_read file_write", "sampled", f"storaged, every {5 * slowness} s")
            break
    for text, period in _NETWORK:
        if network_counters(phone.script(text).out):
            offer.probes.append(Probe("network", text, period * slowness, is_counter=True))
            offer.promise("net_send net_recv", "sampled", f"the app's counters, every {period * slowness} s")
            break
    _fit_into_storage(phone, setup, offer, offered)


def _try_perfetto(phone: Phone, setup: Setup, offer: Offer) -> frozenset[str]:
    # Android 9 has Perfetto, but its shell may neither stop a trace nor delete it.
    if phone.api < 29 or not abilities.has_command(phone, "perfetto"):
        return frozenset()
    switch = "persist.traced.enable"
    if phone.api < 30 and (before := phone.properties.get(switch, "")) != "1":
        phone.changes.on_restore("Perfetto's service", ["setprop", switch, before], may_fail=True)
        phone.script(f"setprop {switch} 1; sleep 1")
    setup.perfetto_kinds = sorted(perfetto.trial(phone, setup))
    if not setup.has_perfetto:
        return frozenset()
    offer.promise(" ".join(setup.perfetto_kinds), "exact", "Perfetto")
    setup.cores = perfetto.core_sizes(phone)
    offered = abilities.perfetto_sources(phone)
    if phone.api < 33:
        offered -= {"linux.sys_stats"}  # it cannot poll frequencies yet, and divides by their period of zero
    if perfetto.PACKETS in offered:
        offer.promise("net_send net_recv", "exact", "Perfetto")
    if perfetto.FRAMES in offered:
        offer.promise("frames", "exact", "Perfetto")
    return offered


def _history_has_room(phone: Phone, setup: Setup, offer: Offer) -> bool:
    """Up to Android 9 the history is one small buffer, which stays full until Android resets it."""
    if phone.api >= 29:
        return True
    header = phone.run(["dumpsys", "batterystats", "--history-start", 2**62]).out
    found = re.search(r"\((\d+)% used, \w+ used of (\d+)KB", header)
    if not found:
        return True
    room = (100 - int(found[1])) / 100 * int(found[2]) * 1024
    seconds = (setup.duration_ns or 0) / 1e9
    remedy = "Charge the phone fully and unplug it once, which makes Android clear it"
    if setup.unplugged and room < seconds * _IDLE_HISTORY_BYTES_A_SECOND:
        lasts = format_duration(max(room, 0) / _IDLE_HISTORY_BYTES_A_SECOND * 1e9)
        raise UserError(f"the phone's battery history has room for {lasts} at best", remedy)
    if room <= 0:
        offer.remarks.append(f"The phone's battery history is full. {remedy}.")
    elif room < seconds * _BUSY_HISTORY_BYTES_A_SECOND or not seconds:
        lasts = format_duration(room / _BUSY_HISTORY_BYTES_A_SECOND * 1e9)
        offer.remarks.append(f"The battery history has room for about {lasts} of a busy phone; its kinds end there.")
    return room > 0


def _add_logs(phone: Phone, offer: Offer, services: frozenset[str], slowness: int) -> None:
    has_log = phone.api >= 31
    for service, (name, pattern) in _LOGS.items():
        if service in services:
            period = (1 if name == "location" and not has_log else 10) * slowness
            offer.probes.append(Probe(name, f"date +%z; dumpsys {service} | grep -E {quote([pattern])}", period))
    if "location" in services:
        every = "" if has_log else f", every {slowness} s"
        offer.promise("location", "exact" if has_log else "sampled", f"dumpsys location{every}")
    if "sensorservice" in services:
        offer.promise("sensor", "sampled", "dumpsys sensorservice, to the second")
    if "bluetooth_manager" in services:
        offer.promise("ble_scan", "sampled", "dumpsys bluetooth_manager, to the second")


def _processes(setup: Setup) -> str:
    if not setup.packages:
        return _ALL_PROCESSES
    # Any user's copy of an app, its SDK sandbox, and isolated processes, whose owners are found later.
    apps = [uid % UIDS_PER_USER + sandbox for uid in setup.app_uids for sandbox in (0, 10_000)]
    uids = [f"([0-9]+0*)?{uid}" if uid >= 10_000 else str(uid) for uid in apps]
    services = [str(uid) for uid in setup.services]
    return _PROCESSES.format(uids="|".join([*uids, *services, "[0-9]*9[0-9]{4}"]), without_threads="|".join(services))


def _fit_into_storage(phone: Phone, setup: Setup, offer: Offer, offered: frozenset[str]) -> None:
    """Check that the samples fit even if the phone never sleeps, and give Perfetto what is left."""
    seconds = (setup.duration_ns or 0) / 1e9
    sampled = 0.0
    if setup.unplugged:
        for probe in offer.probes:
            if probe.period_s and probe.name != "history":
                sampled += len(phone.script(probe.text).out) * seconds / probe.period_s
    free = phone.free_bytes()
    room = _MOST_PERFETTO_BYTES * 2 if free is None else free - _SPARE_BYTES - int(sampled)
    if room <= 0:
        raise UserError(
            f"the recording needs {format_bytes(sampled + _SPARE_BYTES)} on the phone, "
            f"and {format_bytes(free or 0)} are free",
            "Delete files on the phone, or record for a shorter time",
        )
    if setup.unplugged:
        offer.remarks.append(f"Android's logs are copied as they fill; the samples take up to {format_bytes(sampled)}.")
        if re.search("mtp|ptp|rndis|midi", phone.properties.get("sys.usb.state", "")):
            offer.remarks.append(
                "Set the phone's USB mode to 'No data transfer' and start again: unplugging in another mode "
                "can restart adb, which ends the recording."
            )
    if setup.has_perfetto:
        most = min(room // 2, _MOST_PERFETTO_BYTES)
        duration_ms = int(seconds * 1000) + 600_000 if seconds else None
        every_ms = 5000 if setup.unplugged else 1000
        offer.perfetto_config = perfetto.config(duration_ms, most, offered, write_every_ms=every_ms)
        if (holds_s := most / _PERFETTO_BYTES_A_SECOND) < seconds:
            offer.remarks.append(
                f"Perfetto's file may grow to {format_bytes(most)}, about {format_duration(holds_s * 1e9)} of a busy "
                "phone. If it gets full, the sampled sources take over and the trace says so."
            )
