"""`dumpsys sensorservice`, for a phone with one sensor."""

from tests.standin.accounts import accounts_of, stamp


def main(call):
    accounts = accounts_of(call.android)
    call.print("Sensor List:", "0x0000000b) Acc | Tests | ver: 1 | type: android.sensor.accelerometer(1) | perm: n/a")
    for uid in set(accounts.sensors):
        call.print(f"\t a.B | WakeLockRefCount 0 | uid {uid} | cache size 0", "\t Acc 0x0000000b | status: active")
    call.print("Previous Registrations:")
    for ms, on, uid in reversed(accounts.sensor_log[-200:]):
        rate = " samplingPeriod=20000us batchingPeriod=0us" * on
        call.print(f"{stamp(ms)[6:14]} {'-+'[on]} 0x0000000b pid=   77 uid={uid:5} package=a.B{rate}")
