package org.tracemix.app;

import android.content.BroadcastReceiver;
import android.content.Context;
import android.content.Intent;
import android.content.IntentFilter;
import android.os.Handler;
import android.os.PowerManager;
import android.os.SystemClock;
import java.util.ArrayList;
import java.util.List;

/** Battery readings over a run, and the changes between them that would spoil a measurement. */
final class BatteryLog extends BroadcastReceiver {
    private static final int MOST_READINGS = 4096;

    private final Context context;
    private final Handler handler;
    private List<Reading> readings = new ArrayList<>();
    private long intervalNs = 10_000_000_000L;
    private boolean running;
    private boolean pluggedIn;
    private boolean saverChanged;

    BatteryLog(Context context, Handler handler) {
        this.context = context;
        this.handler = handler;
    }

    synchronized void start() {
        IntentFilter changes = new IntentFilter(Intent.ACTION_POWER_CONNECTED);
        changes.addAction(PowerManager.ACTION_POWER_SAVE_MODE_CHANGED);
        context.registerReceiver(this, changes, null, handler);
        running = true;
        read(true);
    }

    synchronized void stop() {
        if (running) {
            running = false;
            read(true);
            context.unregisterReceiver(this);
        }
    }

    /** The phone is awake anyway. */
    synchronized void readIfDue() {
        if (running && SystemClock.elapsedRealtimeNanos() - readings.get(readings.size() - 1).atNs >= intervalNs) {
            read(false);
            if (readings.size() >= MOST_READINGS) {
                thinOut();
            }
        }
    }

    @Override
    public synchronized void onReceive(Context ignored, Intent intent) {
        if (running) {
            pluggedIn |= Intent.ACTION_POWER_CONNECTED.equals(intent.getAction());
            saverChanged |= PowerManager.ACTION_POWER_SAVE_MODE_CHANGED.equals(intent.getAction());
        }
    }

    synchronized void addTo(Fields report, long zeroNs) {
        List<Fields> rows = new ArrayList<>();
        Long asleepNs = null;
        for (Reading reading : readings) {
            rows.add(reading.toFields(zeroNs, readings.get(0).asleepNs));
            asleepNs = Math.max(0, reading.asleepNs - readings.get(0).asleepNs);
        }
        report.with("readings", rows)
                .with("asleep_ns", asleepNs)
                .with("plugged_during_run", pluggedIn)
                .with("battery_saver_changed", saverChanged);
    }

    private void read(boolean withRails) {
        Reading reading = new Reading(context, withRails);
        readings.add(reading);
        pluggedIn |= reading.plugged;
        saverChanged |= reading.batterySaver != readings.get(0).batterySaver;
    }

    private void thinOut() {
        List<Reading> kept = new ArrayList<>();
        for (int i = 0; i < readings.size(); i += 2) {
            kept.add(readings.get(i));
        }
        readings = kept;
        intervalNs *= 2;
    }
}
