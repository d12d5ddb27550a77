"""Android's `pm`. It reads a real APK's manifest with aapt."""

import hashlib
import re
import subprocess
import zipfile

from tests.standin.system_server import Refusal
from tracemix.replayer.phone.install import PACKAGE

# Runtime permissions, with the API level that introduced each.
_RUNTIME = {
    "ACCESS_FINE_LOCATION": 1,
    "ACCESS_COARSE_LOCATION": 1,
    "BODY_SENSORS": 20,
    "ACCESS_BACKGROUND_LOCATION": 29,
    "ACTIVITY_RECOGNITION": 29,
    "BLUETOOTH_SCAN": 31,
    "BLUETOOTH_CONNECT": 31,
    "POST_NOTIFICATIONS": 33,
    "BODY_SENSORS_BACKGROUND": 33,
}


def runtime_permissions(android, package):
    return {name for name in package.requested if _RUNTIME.get(name.rpartition(".")[2], 99) <= android.api}


def main(call):
    android = call.android
    match call.args:
        case ["resolve-activity", "--brief", "-c", _, name]:
            call.print(f"priority=0\n{name}/.Main" if _package(call, name).launch else "No activity found")
        case ["list", "features"]:
            call.print(*(f"feature:{name}" for name in sorted(android.features)))
        case ["list", "packages", *options]:
            _list(call, options)
        case ["install", *flags, path] if set(flags) <= {"-r", "-g", "-d", "-t"}:
            return _install(call, flags, path)
        case ["uninstall", name]:
            return _uninstall(call, name)
        case ["path", name]:
            return call.print(f"package:/data/app/{name}/base.apk") if name in android.packages else 1
        case ["compile", "-m", mode, "-f", name]:
            _package(call, name).compiled = mode
            call.print("Success")
        case ["grant" | "revoke" as verb, name, permission]:
            _permit(call, verb, _package(call, name), permission)
        case _:
            raise call.unknown()
    return 0


def _package(call, name):
    if name not in call.android.packages:
        raise Refusal(f"java.lang.IllegalArgumentException: Unknown package: {name}")
    return call.android.packages[name]


def _list(call, options):
    if unknown := [word for word in options if word.startswith("-") and word not in ("-U", "-3", "-s")]:
        raise Refusal(f"Error: Unknown option: {unknown[0]}")
    part = "".join(word for word in options if not word.startswith("-"))
    for name, package in call.android.packages.items():
        if part in name and ("-3" if package.system else "-s") not in options:
            call.print(f"package:{name}" + (f" uid:{package.uid}" if "-U" in options else ""))


def _permit(call, verb, package, permission):
    if permission not in runtime_permissions(call.android, package):
        raise Refusal(f"java.lang.SecurityException: Permission {permission} is not a changeable permission type")
    if verb == "grant":
        package.granted.add(permission)
    elif permission in package.granted:
        package.granted.remove(permission)
        call.standin.kill_app(package.name)


def _install(call, flags, path):
    android, apk = call.android, call.standin.path(path)
    badging = subprocess.run(["aapt", "dump", "badging", apk], capture_output=True, text=True).stdout
    head = re.match(r"package: name='(.*?)'.* versionName='(.*?)'", badging)
    if not head:
        raise Refusal(f"Error: Unable to open file: {path}")
    name, version = head.groups()
    signer, old = _signer(apk), android.packages.get(name)
    failure = android.install_failure
    if old and old.signer != signer:
        failure = f"INSTALL_FAILED_UPDATE_INCOMPATIBLE: Existing package {name} signatures do not match newer version"
    elif old and "-r" not in flags and android.api < 28:
        failure = f"INSTALL_FAILED_ALREADY_EXISTS: Attempt to re-install {name} without first uninstalling."
    if failure:
        call.print(f"Failure [{failure}]")
        return 1
    if old:
        call.standin.kill_app(name)
    requested = frozenset(re.findall(r"uses-permission[\w-]*: name='(.*?)'", badging))
    package = call.standin.add_package(name, old and old.uid, version=version, signer=signer, requested=requested)
    package.service = call.standin.app.service if name == PACKAGE else None
    package.granted = runtime_permissions(android, package) if "-g" in flags else set(old.granted if old else ())
    return call.print("Success")


def _signer(apk):
    """The APK's public key, from its signing block or its JAR signature."""
    content = apk.read_bytes()
    with zipfile.ZipFile(apk) as archive:
        content += b"".join(archive.read(name) for name in archive.namelist() if name.endswith((".RSA", ".EC")))
    key = re.search(rb"\x2a\x86\x48(?:\x86\xf7\x0d\x01\x01\x01\x05\x00\x03|\xce\x3d\x02\x01).{64}", content, re.DOTALL)
    if not key:
        raise Refusal("Failure [INSTALL_PARSE_FAILED_NO_CERTIFICATES]", 1)
    return hashlib.sha256(key[0]).hexdigest()


def _uninstall(call, name):
    android = call.android
    if name not in android.packages or any(admin.startswith(f"{name}/") for admin in android.admins):
        call.print(
            f"Failure [DELETE_FAILED_{'DEVICE_POLICY_MANAGER' if name in android.packages else 'INTERNAL_ERROR'}]"
        )
        return 1
    call.standin.kill_app(name)
    del android.packages[name]
    android.doze_exempt.discard(name)
    call.standin.machine.spawn(["rm", "-rf", f"/data/data/{name}", f"/sdcard/Android/data/{name}"]).wait()
    return call.print("Success")
