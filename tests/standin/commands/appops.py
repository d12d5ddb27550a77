"""Android's `appops`."""

from tests.standin.system_server import Refusal


def main(call):
    modes = call.android.app_ops
    match call.args:
        case [_, name, *_] if name not in call.android.packages:
            raise Refusal(f"Error: No UID for {name} in user 0")
        case ["get", name, operation]:
            call.print(f"{operation}: {modes[name, operation]}" if (name, operation) in modes else "No operations.")
        case ["set", name, operation, "default"]:
            modes.pop((name, operation), None)
        case ["set", name, operation, "allow" | "ignore" | "deny" as mode]:
            modes[name, operation] = mode
        case _:
            raise call.unknown()
