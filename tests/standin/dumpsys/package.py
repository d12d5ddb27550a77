"""`dumpsys package NAME`."""

from tests.standin.commands.pm import runtime_permissions


def main(call):
    if len(call.args) != 1:
        raise call.unknown()
    package = call.android.packages.get(call.args[0])
    if package is None:
        return call.print(f"Unable to find package: {call.args[0]}")
    runtime = runtime_permissions(call.android, package)
    return call.print(
        "Packages:",
        f"  Package [{package.name}] (1a2b3c4):",
        f"    {'appId' if call.android.api >= 34 else 'userId'}={package.uid}",
        f"    versionName={package.version}",
        f"    flags=[ {'DEBUGGABLE ' if package.debuggable else ''}HAS_CODE ]",
        "    requested permissions:",
        *(f"      {name}" for name in sorted(package.requested)),
        "    User 0: installed=true hidden=false",
        "      runtime permissions:",
        # Before Android 10, a permission that was never asked for is not listed.
        *(
            f"        {name}: granted={str(name in package.granted).lower()}"
            for name in sorted(runtime if call.android.api >= 29 else package.granted)
        ),
        "Dexopt state:",
        f"  [{package.name}]",
        f"      x86_64: [status={package.compiled}] [reason=cmdline]",
    )
