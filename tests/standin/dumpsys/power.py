"""`dumpsys power`."""

from tests.standin.accounts import accounts_of, boot_ms, stamp


def main(call):
    call.print(
        "POWER MANAGER (dumpsys power)",
        "",
        "Power Manager State:",
        f"  mWakefulness={'Awake' if call.android.screen_on else 'Asleep'}",
        f"  mIsPowered={str(call.android.battery['plugged']).lower()}",
    )
    accounts = accounts_of(call.android)
    locks = dict(accounts.locks)
    call.print("", f"Wake Locks: size={len(locks)}")
    for (uid, tag), (since, beneficiary) in locks.items():
        source = f" ws=WorkSource{{{beneficiary}}}" if beneficiary else ""
        seconds, ms = divmod(boot_ms() - since, 1000)
        call.print(f"  PARTIAL_WAKE_LOCK              '{tag}' ACQ=-{seconds % 60}s{ms}ms (uid={uid} pid=77{source})")
    if call.android.api >= 30:
        call.print("", "Wake Lock Log", *(f"  {stamp(ms)} - {uid} - {text}" for ms, uid, text in accounts.lock_log))
        call.print("  -", f"  Events: {len(accounts.lock_log)}, Time-Resets: 0")
