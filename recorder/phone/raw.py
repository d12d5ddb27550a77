"""The raw folder of a phone recording: how it was set up, and the files that the phone wrote."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tracemix.device import store
from tracemix.errors import UserError
from tracemix.recorder.formats.dumpsys.values import UIDS_PER_USER

SETUP = "recording.json"
SAMPLES = "samples.txt"
PERFETTO = "perfetto.trace"
CAPTURE = "capture.pcap"
FRIDA = "frida"


@dataclass
class Setup:
    """No `packages` means the whole phone. `held` and `top` are what was going on before the start."""

    packages: list[str]
    duration_ns: int | None = None
    unplugged: bool = False
    include_services: bool = False
    token: str = ""
    uids: dict[str, int] = field(default_factory=dict)
    shared_uids: dict[str, int] = field(default_factory=dict)
    services: list[int] = field(default_factory=list)
    frida: bool = False
    perfetto_kinds: list[str] = field(default_factory=list)
    cores: list[list[int]] = field(default_factory=list)
    device: dict[str, Any] = field(default_factory=dict)
    cpu_speed: dict[str, float] = field(default_factory=dict)
    held: list[list[Any]] = field(default_factory=list)
    top: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def has_perfetto(self) -> bool:
        return "cpu" in self.perfetto_kinds

    @property
    def remote(self) -> str:
        return f"/data/local/tmp/tracemix-record-{self.token}"

    @property
    def remote_perfetto(self) -> str:
        folder = "/data/local/tmp" if self.pipes_perfetto else "/data/misc/perfetto-traces"
        return f"{folder}/tracemix-{self.token}"

    @property
    def pipes_perfetto(self) -> bool:
        """Perfetto may write files only in its own folder, from which Android 10's shell may not delete them."""
        return self.device.get("api") == 29

    @property
    def app_uids(self) -> list[int]:
        return [self.uids[package] for package in self.packages]

    def wants(self, uid: int) -> bool:
        """Whether a uid is one of the recorded apps, for any user of the phone."""
        return not self.packages or uid % UIDS_PER_USER in {own % UIDS_PER_USER for own in self.app_uids}

    def save(self, folder: Path) -> None:
        store.save(folder / SETUP, asdict(self))


def is_raw_folder(path: Path) -> bool:
    return (path / SETUP).is_file()


def read_setup(folder: Path) -> Setup:
    try:
        return Setup(**store.load(folder / SETUP, {}))
    except (TypeError, ValueError):
        raise UserError(f"{folder} is not the raw output of a phone recording", "Record again") from None
