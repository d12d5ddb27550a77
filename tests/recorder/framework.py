"""Stand-ins for Android's classes with the hooked methods, small enough to run on a JVM."""

import subprocess
from collections import defaultdict
from pathlib import Path

from tracemix.recorder.agent.java_hooks import hooks_for

# What the handlers read, by the API levels in which they read it. The tests look each up in the real classes too.
MEMBERS = [
    ("android.os.PowerManager$WakeLock", "int mFlags", "= 0x20000001;", 0, 99),
    ("android.os.PowerManager$WakeLock", "java.lang.String mTag", '= "sync";', 0, 99),
    ("android.os.PowerManager$WakeLock", "boolean isHeld()", "{ return count > 0; } int count;", 0, 99),
    ("android.location.LocationRequest", "java.lang.String getProvider()", '{ return "gps"; }', 0, 30),
    ("android.location.LocationRequest", "long getInterval()", "{ return 3000; }", 0, 30),
    ("android.location.LocationRequest", "int getNumUpdates()", "{ return Integer.MAX_VALUE; }", 0, 30),
    ("android.location.LocationRequest", "long getExpireAt()", "{ return Long.MAX_VALUE; }", 0, 29),
    ("android.location.LocationRequest", "long getExpireIn()", "{ return Long.MAX_VALUE; }", 30, 30),
    ("android.location.LocationRequest", "long getIntervalMillis()", "{ return 3000; }", 31, 99),
    ("android.location.LocationRequest", "int getMaxUpdates()", "{ return Integer.MAX_VALUE; }", 31, 99),
    ("android.location.LocationRequest", "long getDurationMillis()", "{ return Long.MAX_VALUE; }", 31, 99),
    ("android.hardware.Sensor", "java.lang.String getStringType()", '{ return "android.sensor.gyroscope"; }', 0, 99),
    ("android.bluetooth.le.ScanSettings", "int getScanMode()", "{ return 2; }", 0, 99),
]
BODIES = {"acquire": "void %s { count++; }", "release": "void %s { count--; }"}
BODIES["registerListenerImpl"] = "boolean %s { return true; }"


def members_for(api):
    return [(owner, head, body) for owner, head, body, first, last in MEMBERS if first <= api <= last]


def java_name(name):
    return name.lstrip("[").removeprefix("L").removesuffix(";") + "[]" * name.count("[")


def build_app(folder, api):
    """Compiles JavaApp with stand-ins for that API level into `folder`."""
    classes = defaultdict(list)
    for hook in hooks_for(api):
        types = [java_name(name) for name in hook["parameters"]]
        head = f"{hook['method']}({', '.join(f'{name} p{i}' for i, name in enumerate(types))})".replace("$", ".")
        classes[hook["owner"]].append("public " + BODIES.get(hook["method"], "void %s {}") % head)
        for name in types:
            if name.startswith("android."):
                classes.setdefault(name.rstrip("[]"), [])
    for owner, head, body in members_for(api):
        classes[owner].append(f"public {head} {body}")
    for name in [name for name in classes if "$" in name]:
        outer, inner = name.split("$")
        classes[outer].append(f"public static class {inner} {{ {' '.join(classes.pop(name))} }}")
    for name, members in classes.items():
        package, _, simple = name.rpartition(".")
        (folder / f"{simple}.java").write_text(f"package {package}; public class {simple} {{ {' '.join(members)} }}")
    arguments = '"gps", r, null, l' if api > 30 else "r, null, l" if api == 30 else "r, l, null, null"
    (folder / "Version.java").write_text(
        "import android.location.*; class Version { static void request(LocationManager m, LocationRequest r, "
        f"LocationListener l) {{ m.requestLocationUpdates({arguments}); }} }}"
    )
    sources = [*folder.glob("*.java"), Path(__file__).with_name("JavaApp.java")]
    subprocess.run(["javac", "-d", folder, *sources], check=True)
