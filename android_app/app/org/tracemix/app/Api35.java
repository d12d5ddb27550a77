package org.tracemix.app;

import android.content.Context;
import android.os.OutcomeReceiver;
import android.os.PowerMonitor;
import android.os.PowerMonitorReadings;
import android.os.health.SystemHealthManager;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Calls that need Android 15: the power monitors. */
final class Api35 {
    private static final long PATIENCE_S = 2;

    private Api35() {}

    /** Empty where the phone has no monitors or does not answer. */
    static List<Reading.Rail> readRails(Context context) {
        SystemHealthManager health = context.getSystemService(SystemHealthManager.class);
        Answer<List<PowerMonitor>> supported = new Answer<>();
        health.getSupportedPowerMonitors(null, supported);
        List<PowerMonitor> monitors = supported.await();
        if (monitors == null || monitors.isEmpty()) {
            return Collections.emptyList();
        }
        Answer<PowerMonitorReadings> answer = new Answer<>();
        health.getPowerMonitorReadings(monitors, null, answer);
        PowerMonitorReadings readings = answer.await();
        List<Reading.Rail> rails = new ArrayList<>();
        for (PowerMonitor monitor : monitors) {
            if (readings != null && readings.getConsumedEnergy(monitor) >= 0) {
                Reading.Rail rail = new Reading.Rail();
                rail.name = monitor.getName();
                rail.measured = monitor.getType() == PowerMonitor.POWER_MONITOR_TYPE_MEASUREMENT;
                rail.energyUj = readings.getConsumedEnergy(monitor);
                rail.atNs = readings.getTimestampMillis(monitor) * 1_000_000;
                rails.add(rail);
            }
        }
        return rails;
    }

    private static final class Answer<T> implements Consumer<T>, OutcomeReceiver<T, RuntimeException> {
        private final CountDownLatch given = new CountDownLatch(1);
        private volatile T value;

        @Override
        public void accept(T result) {
            value = result;
            given.countDown();
        }

        @Override
        public void onResult(T result) {
            accept(result);
        }

        @Override
        public void onError(RuntimeException error) {
            accept(null);
        }

        T await() {
            try {
                given.await(PATIENCE_S, TimeUnit.SECONDS);
            } catch (InterruptedException stopping) {
                Thread.currentThread().interrupt();
            }
            return value;
        }
    }
}
