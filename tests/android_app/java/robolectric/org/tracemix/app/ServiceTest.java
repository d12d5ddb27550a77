package org.tracemix.app;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.Manifest;
import android.content.Intent;
import android.location.LocationManager;
import android.os.BatteryManager;
import android.os.Build;
import java.io.File;
import java.nio.file.Files;
import org.json.JSONObject;
import org.junit.Test;

public class ServiceTest extends Phone {
    @Test
    public void aProbeNamesWhatIsAbsentOffOrDenied() throws Exception {
        LocationManager location = app.getSystemService(LocationManager.class);
        shadowOf(location).setProviderEnabled("gps", true);
        shadowOf(location).setProviderEnabled("network", false);
        start("probe");
        endsAs("done");
        JSONObject probe = read("probe.json");
        assertNotNull(shadowOf(service.get()).getLastForegroundNotification());
        assertEquals(Build.VERSION.SDK_INT, probe.getInt("api"));
        assertEquals("ok", probe.getJSONObject("location").getString("gps"));
        assertEquals("off", probe.getJSONObject("location").getString("network"));
        assertEquals("absent", probe.getString("ble"));
        assertTrue(probe.getBoolean("device_admin") && probe.getBoolean("battery_exempt"));
        assertEquals(Build.VERSION.SDK_INT >= 35 ? "[\"VSYS\"]" : "[]", probe.get("power_monitors").toString());

        shadowOf(app).denyPermissions(Manifest.permission.ACCESS_FINE_LOCATION);
        start("probe");
        endsAs("done");
        assertEquals("denied", read("probe.json").getJSONObject("location").getString("gps"));
    }

    @Test
    public void aReadingIsRawAndWhatTheGaugeLacksIsNull() throws Exception {
        BatteryManager battery = app.getSystemService(BatteryManager.class);
        shadowOf(battery).setLongProperty(BatteryManager.BATTERY_PROPERTY_CHARGE_COUNTER, 3_100_000);
        shadowOf(battery).setLongProperty(BatteryManager.BATTERY_PROPERTY_CURRENT_NOW, -212);
        start("probe");
        endsAs("done");
        JSONObject reading = read("probe.json").getJSONObject("reading");
        assertEquals(3_100_000, reading.getLong("charge_counter"));
        assertEquals(-212, reading.getLong("current_now"));
        assertEquals(JSONObject.NULL, reading.get("energy_counter"));
        assertEquals(4012, reading.getInt("voltage_mv"));
        assertEquals(28.7, reading.getDouble("temperature_c"), 0);
        assertEquals("discharging", reading.getString("status"));
    }

    @Test
    public void speedIsMeasuredWithTheAppInFront() throws Exception {
        setScreen(false);
        start("speed");
        endsAs("done");
        assertTrue(read("speed.json").getDouble("art/1") > 0);
        assertTrue(read("speed.json").getBoolean("in_front") && power.isInteractive());
    }

    @Test
    public void aSpeedMeasuredFromBehindSaysSo() throws Exception {
        mayOpenActivity = false;
        pace = 5;
        start("speed");
        endsAs("done");
        assertTrue(read("speed.json").getDouble("art/1") > 0);
        assertFalse(read("speed.json").getBoolean("in_front"));
    }

    @Test
    public void releaseGivesUpTheAdmin() {
        start("release");
        endsAs("done");
        assertFalse(ScreenAdmin.isActive(app));
    }

    @Test
    public void mistakenRequestsAreRefused() {
        start("dance");
        endsAs("bad_request");
        start("replay");
        endsAs("bad_request");
        replay("files", "network", "pigeon");
        endsAs("bad_request");
        replay("files", "wait_s", "soon");
        endsAs("bad_request");
    }

    @Test
    public void anIdIsNeverAPath() {
        send(new Intent("probe").putExtra("id", "../escaped"));
        assertFalse(new File(app.getExternalFilesDir(null), "../escaped").exists());
    }

    @Test
    public void resultsOutliveLaterJobsButDummyFilesDoNot() throws Exception {
        replay("files");
        endsAs("done");
        File results = job;
        String report = Files.readString(new File(results, "phone.json").toPath());
        assertTrue(Scratch.data(app).mkdirs());
        Files.writeString(new File(Scratch.data(app), "left-by-a-kill").toPath(), "x");

        send(new Intent("probe").putExtra("id", results.getName()));
        start("probe");
        endsAs("done");
        assertFalse(Scratch.data(app).exists());
        assertFalse(new File(results, "probe.json").exists());
        assertEquals(report, Files.readString(new File(results, "phone.json").toPath()));
    }

    @Test
    public void aPlanOfAnotherVersionIsRefused() {
        replay("other_version");
        assertTrue(endsAs("engine").optString("message").contains("version"));
        assertEquals(0, screenSwitches);
    }

    @Test
    public void aReplayWhoseAlarmsDozeCouldDelayIsRefused() {
        shadowOf(power).setIgnoringBatteryOptimizations(app.getPackageName(), false);
        replay("files");
        endsAs("grant");
    }

    @Test
    public void dummyFilesThatDoNotFitAreReportedAsFullStorage() {
        replay("too_big");
        endsAs("storage_full");
    }

    @Test
    public void aSecondJobIsRefusedAndTheFirstGoesOnUntilStopped() {
        replay("long_screen");
        until(() -> state().equals("running"));
        File first = job;
        start("probe");
        endsAs("busy");
        job = first;
        pass(200);
        assertEquals("running", state());
        send(new Intent("stop"));
        endsAs("stopped");
        assertFalse(ScreenAdmin.isActive(app));
    }

    @Test
    public void aDestroyedServiceEndsItsReplay() {
        replay("long_screen");
        until(() -> state().equals("running"));
        service.destroy();
        endsAs("stopped");
    }

    @Test
    public void theRunStartsOnceTheCableIsOut() {
        plug(true);
        replay("files", "wait", "cable", "settle_s", "0.1");
        until(() -> state().equals("waiting"));
        pass(400);
        assertEquals("waiting", state());
        plug(false);
        endsAs("done");
        assertFalse(read("phone.json").optBoolean("plugged_during_run", true));
    }

    @Test
    public void theRunStartsOnceTheLinkIsGone() throws Exception {
        File link = new File(plan("files") + ".link");
        assertTrue(link.createNewFile());
        replay("files", "wait", "link", "settle_s", "0");
        until(() -> state().equals("waiting"));
        pass(400);
        assertEquals("waiting", state());
        assertTrue(link.delete());
        endsAs("done");
    }

    @Test
    public void aCableThatStaysInEndsTheWait() {
        plug(true);
        replay("files", "wait", "cable", "wait_s", "0.2");
        endsAs("wait_timeout");
    }

    @Test
    public void aWaitCanBeStopped() {
        plug(true);
        replay("files", "wait", "cable");
        until(() -> state().equals("waiting"));
        send(new Intent("stop"));
        endsAs("stopped");
    }
}
