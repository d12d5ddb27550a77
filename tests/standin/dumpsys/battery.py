"""`dumpsys battery`."""


def main(call):
    android = call.android
    match call.args:
        case []:
            _print(call, android.frozen_battery or android.battery)
        case ["unplug"]:
            android.frozen_battery = android.battery | {"plugged": False}
        case ["reset"]:
            android.frozen_battery = None
        case _:
            raise call.unknown()


def _print(call, battery):
    call.print("Current Battery Service state:")
    if call.android.frozen_battery:
        call.print("  (UPDATES STOPPED -- use 'reset' to restart)")
    call.print(
        "  AC powered: false",
        f"  USB powered: {str(battery['plugged']).lower()}",
        "  Wireless powered: false",
        "  Max charging voltage: 5000000",
        f"  Charge counter: {battery['charge_uah']}",
        f"  status: {2 if battery['plugged'] else 3}",
        "  present: true",
        f"  level: {battery['level']}",
        "  scale: 100",
        f"  voltage: {battery['voltage']}",
        f"  temperature: {battery['temperature']}",
    )
