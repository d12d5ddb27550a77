"""`dumpsys power`."""


def main(call):
    call.print(
        "POWER MANAGER (dumpsys power)",
        "",
        "Power Manager State:",
        f"  mWakefulness={'Awake' if call.android.screen_on else 'Asleep'}",
        f"  mIsPowered={str(call.android.battery['plugged']).lower()}",
    )
