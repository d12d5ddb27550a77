package org.tracemix.app;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.bluetooth.BluetoothAdapter;
import android.bluetooth.le.ScanSettings;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.hardware.Sensor;
import android.hardware.SensorManager;
import android.location.LocationManager;
import android.os.Build;
import android.os.Handler;
import android.os.Looper;
import android.os.Process;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;
import org.robolectric.shadows.SensorBuilder;
import org.robolectric.shadows.ShadowBluetoothLeScanner;
import org.robolectric.shadows.ShadowLocationManager;
import org.robolectric.shadows.ShadowSensorManager;
import org.robolectric.util.ReflectionHelpers;

public class StatesTest extends Phone {
    private ShadowBluetoothLeScanner switchBluetoothOn() {
        shadowOf(app.getPackageManager()).setSystemFeature(PackageManager.FEATURE_BLUETOOTH_LE, true);
        BluetoothAdapter adapter = new Abilities(app).bluetoothAdapter();
        shadowOf(adapter).setState(BluetoothAdapter.STATE_ON);
        return shadowOf(adapter.getBluetoothLeScanner());
    }

    @Test
    public void eachStateIsEnteredAsRecordedAndLeftAgain() {
        ShadowLocationManager location = shadowOf(app.getSystemService(LocationManager.class));
        location.setProviderEnabled("gps", true);
        ShadowSensorManager sensors = shadowOf(app.getSystemService(SensorManager.class));
        Sensor gyroscope = SensorBuilder.newBuilder().setType(Sensor.TYPE_GYROSCOPE).build();
        ReflectionHelpers.setField(gyroscope, "mStringType", Sensor.STRING_TYPE_GYROSCOPE);
        sensors.addSensor(gyroscope);
        ShadowBluetoothLeScanner scanner = switchBluetoothOn();

        replay("states");
        until(() -> !scanner.getActiveScans().isEmpty()
                && !sensors.getListeners().isEmpty()
                && !location.getLegacyLocationRequests("gps").isEmpty()
                && held().contains("tracemix:replayed"));
        assertEquals(2000, location.getLegacyLocationRequests("gps").get(0).getIntervalMillis());
        assertEquals(ScanSettings.SCAN_MODE_LOW_LATENCY, scanner.getActiveScans().get(0).scanSettings().getScanMode());
        assertEquals(1, scanner.getActiveScans().get(0).scanFilters().size());

        endsAs("done");
        assertEquals(List.of(), location.getLegacyLocationRequests("gps"));
        assertEquals(List.of(), sensors.getListeners());
        assertEquals(List.of(), scanner.getActiveScans());
        assertEquals("[\"nfc: not replayed on a phone\"]", read("phone.json").opt("not_exercised").toString());
    }

    @Test
    public void whatThePhoneLacksIsReportedAsNotExercised() throws Exception {
        shadowOf(app.getSystemService(LocationManager.class)).setProviderEnabled("gps", false);
        replay("states");
        endsAs("done");
        List<String> gaps = List.of(
                "ble_scan low_latency: absent",
                "location gps: off",
                "nfc: not replayed on a phone",
                "sensor gyroscope: absent");
        assertEquals(new JSONArray(gaps), read("phone.json").get("not_exercised"));
    }

    @Test
    public void locationUnderBatterySaverIsNoted() {
        shadowOf(app.getSystemService(LocationManager.class)).setProviderEnabled("gps", true);
        shadowOf(power).setIsPowerSaveMode(true);
        replay("states");
        endsAs("done");
        assertTrue(read("phone.json").opt("substitutes").toString().contains("location gps: Battery Saver was on"));
    }

    @Test
    public void aScanThatAndroidWouldDropSilentlyIsReported() {
        ShadowBluetoothLeScanner scanner = switchBluetoothOn();
        States states = new States(app, new Handler(Looper.getMainLooper()), null, null, false);
        for (int scan = 0; scan < 6; scan++) {
            assertEquals(scan < 5, states.enter("ble_scan", "balanced", 0, 1) != null);
        }
        assertEquals(5, scanner.getActiveScans().size());
    }

    @Test
    public void workersHaveBackgroundPriorityOutsideForegroundRows() {
        Workers workers = new Workers(true);
        workers.addCurrentThread();
        assertEquals(Workers.BACKGROUND, Process.getThreadPriority(Process.myTid()));
        workers.foregroundRows(1);
        assertEquals(Process.THREAD_PRIORITY_DEFAULT, Process.getThreadPriority(Process.myTid()));
        workers.foregroundRows(-1);
        assertEquals(Workers.BACKGROUND, Process.getThreadPriority(Process.myTid()));
    }

    @Test
    public void thePhoneSleepsInPausesAndTheRunSaysForHowLong() throws Exception {
        replay("standby");
        endsAs("done");
        JSONObject report = read("phone.json");
        assertTrue("slept " + sleptMs, sleptMs > 3_500_000);
        assertEquals(sleptMs * 1e6, report.getDouble("asleep_ns"), 2e6);
        JSONArray readings = report.getJSONArray("readings");
        assertTrue(readings.length() + " readings", readings.length() <= 3);
        JSONObject first = readings.getJSONObject(0);
        JSONObject last = readings.getJSONObject(readings.length() - 1);
        assertTrue(first.getLong("t_ns") <= 0 && last.getLong("t_ns") >= 3600e9);
        if (Build.VERSION.SDK_INT >= 35) {
            long usedUj = last.getJSONArray("rails").getJSONObject(0).getLong("energy_uj")
                    - first.getJSONArray("rails").getJSONObject(0).getLong("energy_uj");
            assertEquals(3600, usedUj / 1e6, 10);
        }
    }

    @Test
    public void chargingBetweenTwoReadingsIsNoticed() {
        replay("long_lock");
        untilStarted();
        plug(true);
        plug(false);
        pass(200);
        send(new Intent("stop"));
        endsAs("stopped");
        assertTrue(read("phone.json").optBoolean("plugged_during_run"));
        assertFalse(read("phone.json").optBoolean("battery_saver_changed", true));
    }
}
