package org.tracemix.app;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.Manifest;
import android.app.AlarmManager;
import android.app.Application;
import android.app.admin.DevicePolicyManager;
import android.content.ComponentName;
import android.content.Intent;
import android.os.BatteryManager;
import android.os.Looper;
import android.os.PowerManager;
import android.os.SystemClock;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.After;
import org.junit.Before;
import org.junit.runner.RunWith;
import org.robolectric.Robolectric;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.android.controller.ActivityController;
import org.robolectric.android.controller.ServiceController;
import org.robolectric.annotation.Config;
import org.robolectric.shadows.ShadowAlarmManager;
import org.robolectric.shadows.ShadowChoreographer;
import org.robolectric.shadows.ShadowEnvironment;
import org.robolectric.shadows.ShadowSystemClock;

/** Plays the system around the app: time, suspend, alarms, the screen, and the shell that gives it jobs. */
@RunWith(RobolectricTestRunner.class)
@Config(
        sdk = {26, 36},
        shadows = {Rules.Alarms.class, Rules.Locks.class, Rules.Policy.class, Rules.CpuClock.class, Rules.Rails.class})
public abstract class Phone {
    private static final long PATIENCE_NS = 30_000_000_000L;
    private static int jobs;

    Application app;
    PowerManager power;
    ServiceController<ReplayService> service;
    ActivityController<ReplayActivity> activity;
    boolean mayOpenActivity = true;
    /** How much faster than the real one Android's clock runs, for tests that only wait for a time-out. */
    int pace = 1;
    int screenSwitches;
    long sleptMs;
    File job;
    private long steppedNs;

    @Before
    public void switchOn() {
        app = RuntimeEnvironment.getApplication();
        power = app.getSystemService(PowerManager.class);
        Rules.Alarms.PENDING.clear();
        Rules.Locks.HELD.clear();
        Rules.Policy.lockAsked = false;
        ShadowChoreographer.setPaused(true);
        ShadowChoreographer.setFrameDelay(Duration.ofMillis(16));
        ShadowAlarmManager.setCanScheduleExactAlarms(true);
        shadowOf(app).grantPermissions(Manifest.permission.ACCESS_FINE_LOCATION, Manifest.permission.BLUETOOTH_SCAN);
        shadowOf(power).setIgnoringBatteryOptimizations(app.getPackageName(), true);
        shadowOf(app.getSystemService(DevicePolicyManager.class))
                .setActiveAdmin(new ComponentName(app, ScreenAdmin.class));
        ShadowEnvironment.addExternalDir("shared");
        plug(false);
        service = Robolectric.buildService(ReplayService.class).create();
        steppedNs = System.nanoTime();
    }

    /** However a job ended, it leaves nothing behind. */
    @After
    public void leftAsFound() {
        send(new Intent("stop"));
        until(() -> ReplayService.job() == null && Rules.Locks.HELD.isEmpty());
        until(() -> shadowOf(service.get()).isStoppedBySelf() && activity == null);
        assertEquals(Map.of(), Rules.Alarms.PENDING);
        assertTrue(!Scratch.data(app).exists() && !Scratch.external(app).exists());
    }

    @SuppressWarnings("deprecation")
    void plug(boolean plugged) {
        app.sendStickyBroadcast(new Intent(Intent.ACTION_BATTERY_CHANGED)
                .putExtra(BatteryManager.EXTRA_PLUGGED, plugged ? BatteryManager.BATTERY_PLUGGED_USB : 0)
                .putExtra(BatteryManager.EXTRA_STATUS, plugged ? 2 : 3)
                .putExtra(BatteryManager.EXTRA_LEVEL, 80)
                .putExtra(BatteryManager.EXTRA_SCALE, 100)
                .putExtra(BatteryManager.EXTRA_VOLTAGE, 4012)
                .putExtra(BatteryManager.EXTRA_TEMPERATURE, 287));
        app.sendBroadcast(new Intent(plugged ? Intent.ACTION_POWER_CONNECTED : Intent.ACTION_POWER_DISCONNECTED));
    }

    void start(String action, String... extras) {
        String id = "job-" + ++jobs;
        Intent intent = new Intent(action).putExtra("id", id);
        for (int i = 0; i < extras.length; i += 2) {
            intent.putExtra(extras[i], extras[i + 1]);
        }
        job = new File(app.getExternalFilesDir(null), id);
        send(intent);
    }

    /** Starts one of the plans that test_robolectric.py has written. */
    void replay(String name, String... extras) {
        String[] all = Arrays.copyOf(extras, extras.length + 2);
        all[extras.length] = "plan";
        all[extras.length + 1] = plan(name).getPath();
        start("replay", all);
    }

    static File plan(String name) {
        return new File(System.getProperty("plans"), name + ".plan");
    }

    void send(Intent intent) {
        service.get().onStartCommand(intent, 0, ++jobs);
    }

    JSONObject read(String name) {
        try {
            File file = new File(job, name);
            return file.exists() ? new JSONObject(Files.readString(file.toPath())) : new JSONObject();
        } catch (IOException | JSONException unreadable) {
            throw new AssertionError(unreadable);
        }
    }

    String state() {
        return read("status.json").optString("state");
    }

    /** Waits for the final status, and checks its state or, for a failure, its code. */
    JSONObject endsAs(String outcome) {
        until(() -> List.of("done", "stopped", "failed").contains(state()));
        JSONObject status = read("status.json");
        assertEquals(status.toString(), outcome, status.optString("error", state()));
        return status;
    }

    void until(BooleanSupplier condition) {
        long startNs = System.nanoTime();
        while (!condition.getAsBoolean()) {
            assertTrue("gave up; " + read("status.json") + held(), System.nanoTime() - startNs < PATIENCE_NS);
            step();
        }
    }

    void untilStarted() {
        until(() -> read("result.json").has("zero_ns") && !held().contains("tracemix:job"));
    }

    void pass(long ms) {
        long endMs = SystemClock.elapsedRealtime() + ms;
        until(() -> SystemClock.elapsedRealtime() >= endMs);
    }

    static List<String> held() {
        return Rules.Locks.HELD.stream().map(Rules.Locks::getTag).sorted().toList();
    }

    void setScreen(boolean on) {
        if (power.isInteractive() != on) {
            screenSwitches++;
            shadowOf(power).turnScreenOn(on);
            if (activity != null && on) {
                activity.resume();
            } else if (activity != null) {
                activity.pause();
            }
        }
    }

    /** Android's clock follows the real one, on which the engine's threads wait, but skips each suspend. */
    private void step() {
        LockSupport.parkNanos(1_000_000);
        long passedMs = Math.min((System.nanoTime() - steppedNs) / 1_000_000, 16);
        steppedNs = Math.max(steppedNs + passedMs * 1_000_000, System.nanoTime() - 1_000_000);
        shadowOf(Looper.getMainLooper()).idleFor(Duration.ofMillis(passedMs * pace));
        manageWindows();
        suspendIfAllowed();
        deliverAlarms();
    }

    private void manageWindows() {
        if (Rules.Policy.lockAsked) {
            Rules.Policy.lockAsked = false;
            setScreen(false);
        }
        if (activity != null && activity.get().isFinishing()) {
            if (power.isInteractive()) {
                activity.pause();
            }
            activity.stop().destroy();
            activity = null;
        }
        Intent opening = shadowOf(app).getNextStartedActivity();
        if (opening != null && held().contains("tracemix:screen")) {
            setScreen(true);
        }
        if (opening != null && mayOpenActivity && activity == null) {
            activity = Robolectric.buildActivity(ReplayActivity.class, opening).setup();
        }
        Intent asked = shadowOf(app).getNextStartedService();
        if (asked != null) {
            send(asked);
        }
    }

    private void suspendIfAllowed() {
        long nextMs = Rules.Alarms.PENDING.values().stream().mapToLong(Rules.Alarms.Pending::atMs).min().orElse(0);
        long ms = nextMs - SystemClock.elapsedRealtime();
        if (ms > 0 && !power.isInteractive() && Rules.Locks.HELD.isEmpty()) {
            ShadowSystemClock.simulateDeepSleep(Duration.ofMillis(ms));
            sleptMs += ms;
        }
    }

    private void deliverAlarms() {
        for (Map.Entry<AlarmManager.OnAlarmListener, Rules.Alarms.Pending> alarm : Rules.Alarms.PENDING.entrySet()) {
            if (alarm.getValue().atMs() <= SystemClock.elapsedRealtime()
                    && Rules.Alarms.PENDING.remove(alarm.getKey()) != null) {
                PowerManager.WakeLock delivery = power.newWakeLock(PowerManager.PARTIAL_WAKE_LOCK, "system:alarm");
                delivery.acquire();
                boolean posted = alarm.getValue().handler().post(() -> {
                    alarm.getKey().onAlarm();
                    delivery.release();
                });
                if (!posted) {
                    delivery.release();
                }
            }
        }
    }
}
