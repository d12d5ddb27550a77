"""The methods of Android's classes that java.js hooks, for each API level."""

from typing import Any, NamedTuple

_TYPES = {
    name.rpartition(".")[2].rpartition("$")[2]: name
    for name in (
        "android.app.Activity",
        "android.app.AlarmManager",
        "android.app.AlarmManager$AlarmClockInfo",
        "android.app.AlarmManager$OnAlarmListener",
        "android.app.Instrumentation",
        "android.app.PendingIntent",
        "android.bluetooth.le.BluetoothLeScanner",
        "android.bluetooth.le.ScanCallback",
        "android.bluetooth.le.ScanSettings",
        "android.hardware.Sensor",
        "android.hardware.SensorEventListener",
        "android.hardware.SystemSensorManager",
        "android.location.LocationListener",
        "android.location.LocationManager",
        "android.location.LocationRequest",
        "android.nfc.NfcAdapter",
        "android.nfc.NfcAdapter$ReaderCallback",
        "android.nfc.tech.BasicTagTechnology",
        "android.os.Bundle",
        "android.os.Handler",
        "android.os.Looper",
        "android.os.PowerManager$WakeLock",
        "android.os.WorkSource",
        "java.lang.String",
        "java.util.List",
        "java.util.concurrent.Executor",
    )
} | {"IntentFilter[]": "[Landroid.content.IntentFilter;", "String[][]": "[[Ljava.lang.String;"}


class Hook(NamedTuple):
    """`handler` is a function of java.js."""

    kind: str
    signature: str
    handler: str
    first_api: int = 0
    last_api: int = 999


_REQUEST = "LocationManager.requestLocationUpdates"
_ALARM = (
    "AlarmManager.setImpl(int long long long int PendingIntent OnAlarmListener String {} WorkSource AlarmClockInfo)"
)
_SENSORS = "SystemSensorManager"

HOOKS = (
    Hook("wakelock", "WakeLock.acquire()", "lock"),
    Hook("wakelock", "WakeLock.acquire(long)", "lock"),
    Hook("wakelock", "WakeLock.release()", "lock"),
    Hook("wakelock", "WakeLock.release(int)", "lock"),
    Hook("location", f"{_REQUEST}(LocationRequest LocationListener Looper PendingIntent)", "locationOld", 0, 29),
    Hook("location", f"{_REQUEST}(LocationRequest Executor LocationListener)", "locationByRequest", 30, 30),
    Hook("location", f"{_REQUEST}(LocationRequest PendingIntent)", "locationByRequest", 30, 30),
    Hook("location", f"{_REQUEST}(String LocationRequest Executor LocationListener)", "locationByProvider", 31),
    Hook("location", f"{_REQUEST}(String LocationRequest PendingIntent)", "locationByProvider", 31),
    Hook("location", "LocationManager.removeUpdates(LocationListener)", "ended"),
    Hook("location", "LocationManager.removeUpdates(PendingIntent)", "ended"),
    Hook("alarm", _ALARM.format("Handler"), "alarm", 0, 30),
    Hook("alarm", _ALARM.format("Executor"), "alarm", 31),
    Hook("alarm", "AlarmManager.cancel(PendingIntent)", "ended"),
    Hook("alarm", "AlarmManager.cancel(OnAlarmListener)", "ended"),
    Hook("alarm", "AlarmManager.cancelAll()", "allEnded", 34),
    Hook("sensor", f"{_SENSORS}.registerListenerImpl(SensorEventListener Sensor int Handler int int)", "sensorOn"),
    Hook("sensor", f"{_SENSORS}.unregisterListenerImpl(SensorEventListener Sensor)", "sensorOff"),
    Hook("ble_scan", "BluetoothLeScanner.startScan(ScanCallback)", "scanDefault"),
    Hook("ble_scan", "BluetoothLeScanner.startScan(List ScanSettings ScanCallback)", "scan"),
    Hook("ble_scan", "BluetoothLeScanner.startScan(List ScanSettings PendingIntent)", "scan"),
    Hook("ble_scan", "BluetoothLeScanner.stopScan(ScanCallback)", "ended"),
    Hook("ble_scan", "BluetoothLeScanner.stopScan(PendingIntent)", "ended"),
    Hook("nfc", "NfcAdapter.enableReaderMode(Activity ReaderCallback int Bundle)", "readerOn"),
    Hook("nfc", "NfcAdapter.disableReaderMode(Activity)", "readerOff"),
    Hook("nfc", "NfcAdapter.enableForegroundDispatch(Activity PendingIntent IntentFilter[] String[][])", "dispatchOn"),
    Hook("nfc", "NfcAdapter.disableForegroundDispatch(Activity)", "dispatchOff"),
    Hook("nfc", "BasicTagTechnology.connect()", "tagOn"),
    Hook("nfc", "BasicTagTechnology.close()", "tagOff"),
    Hook("foreground", "Instrumentation.callActivityOnResume(Activity)", "resumed"),
    Hook("foreground", "Instrumentation.callActivityOnPause(Activity)", "paused"),
)
JAVA_KINDS = tuple(dict.fromkeys(hook.kind for hook in HOOKS))


def hooks_for(api: int) -> list[dict[str, Any]]:
    """With types spelt as Frida's bridge wants them."""
    return [_spelt_out(hook) for hook in HOOKS if hook.first_api <= api <= hook.last_api]


def _spelt_out(hook: Hook) -> dict[str, Any]:
    name, _, parameters = hook.signature.removesuffix(")").partition("(")
    owner, method = name.split(".")
    types = [_TYPES.get(word, word) for word in parameters.split()]
    return {"kind": hook.kind, "owner": _TYPES[owner], "method": method, "parameters": types, "handler": hook.handler}
