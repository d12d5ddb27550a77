"""What the stand-in phone's Android knows. Commands and tests read and change it freely."""

import copy
import os
from dataclasses import dataclass, field

RELEASES = {25: "7.1", 26: "8.0.0", 27: "8.1.0", 28: "9", 29: "10", 30: "11", 31: "12", 32: "12"}
RELEASES |= {33: "13", 34: "14", 35: "15", 36: "16"}
SERIAL = "STANDIN0SERIAL7"


@dataclass
class Package:
    """`launch(standin)` runs at `am start` or `monkey`; `service(standin, action, extras)` at a service's start."""

    name: str
    uid: int
    version: str = "1"
    signer: str = ""
    debuggable: bool = False
    system: bool = False
    requested: frozenset = frozenset()
    granted: set = field(default_factory=set)
    compiled: str = "verify"
    launch: object = None
    service: object = None


class Android:
    def __init__(self, api):
        self.api = api
        self.user = 0
        self.properties = {
            "persist.traced.enable": "1" if api >= 30 else "0",
            "ro.build.id": "STND.260101.001",
            "ro.build.type": "user",
            "ro.build.version.release": RELEASES[api],
            "ro.build.version.sdk": str(api),
            "ro.debuggable": "0",
            "ro.hardware": "standin",
            "ro.product.cpu.abi": "x86_64",
            "ro.product.manufacturer": "Tests",
            "ro.product.model": "Standin",
            "ro.serialno": SERIAL,
            "sys.boot_completed": "1",
        }
        self.settings = {
            "system": {"screen_brightness": "102", "screen_brightness_mode": "1", "screen_off_timeout": "30000"},
            "secure": {"location_mode": "3"},
            "global": {"boot_count": "1", "low_power": "0", "airplane_mode_on": "0", "wifi_on": "1"},
        }
        self.packages = {
            "android": Package("android", 1000, system=True),
            "com.android.shell": Package("com.android.shell", 2000, system=True),
        }
        self.features = {"android.hardware.wifi", "android.hardware.location.gps", "android.hardware.bluetooth_le"}
        self.battery = {"plugged": True, "level": 80, "voltage": 4100, "temperature": 285, "charge_uah": 3_200_000}
        self.frozen_battery = None
        self.thermal_status = 0
        self.screen_on = True
        self.doze_enabled = {"deep": True, "light": True}
        self.doze_exempt = set()
        self.app_ops = {}
        self.admins = set()
        self.install_failure = None
        self.state_listeners = []  # each is called with (package, kind of state, whether it begins)

    def next_uid(self):
        # Perfetto sees every process of this computer, so stand-ins that run at once must not share an app's uid.
        return max(10_100 + os.getpid() % 970 * 10, *(package.uid for package in self.packages.values())) + 1

    def snapshot(self):
        """Everything that a command must leave as it found it."""
        names = "properties settings frozen_battery screen_on doze_enabled doze_exempt app_ops admins"
        state = copy.deepcopy({name: getattr(self, name) for name in names.split()})
        del state["settings"]["global"]["boot_count"]
        state["granted"] = {(name, grant) for name, package in self.packages.items() for grant in package.granted}
        return state
