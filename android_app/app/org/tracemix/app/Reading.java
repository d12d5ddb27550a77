package org.tracemix.app;

import android.content.Context;
import android.content.Intent;
import android.content.IntentFilter;
import android.os.BatteryManager;
import android.os.Build;
import android.os.PowerManager;
import android.os.SystemClock;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The battery at one moment, raw: makers differ in units and signs, and the computer sorts that out. */
final class Reading {
    private static final int MISSING = Integer.MIN_VALUE;

    final long atNs;
    final long asleepNs;
    final boolean plugged;
    final boolean batterySaver;
    private final Long chargeCounter;
    private final Long currentNow;
    private final Long currentAverage;
    private final Long energyCounter;
    private final Integer voltageMv;
    private final Double levelPercent;
    private final Double temperatureC;
    private final String status;
    private final Integer thermalStatus;
    private final List<Rail> rails;

    /** The energy that one power monitor had counted since boot. */
    static final class Rail {
        String name;
        boolean measured;
        long energyUj;
        long atNs;
    }

    Reading(Context context, boolean withRails) {
        rails = withRails && Build.VERSION.SDK_INT >= 35 ? Api35.readRails(context) : Collections.<Rail>emptyList();

        BatteryManager battery = context.getSystemService(BatteryManager.class);
        atNs = SystemClock.elapsedRealtimeNanos();
        asleepNs = (SystemClock.elapsedRealtime() - SystemClock.uptimeMillis()) * 1_000_000;
        chargeCounter = property(battery, BatteryManager.BATTERY_PROPERTY_CHARGE_COUNTER);
        currentNow = property(battery, BatteryManager.BATTERY_PROPERTY_CURRENT_NOW);
        currentAverage = property(battery, BatteryManager.BATTERY_PROPERTY_CURRENT_AVERAGE);
        energyCounter = property(battery, BatteryManager.BATTERY_PROPERTY_ENERGY_COUNTER);

        Intent state = batteryState(context);
        int voltage = state.getIntExtra(BatteryManager.EXTRA_VOLTAGE, 0);
        int level = state.getIntExtra(BatteryManager.EXTRA_LEVEL, -1);
        int scale = state.getIntExtra(BatteryManager.EXTRA_SCALE, 0);
        int tenths = state.getIntExtra(BatteryManager.EXTRA_TEMPERATURE, MISSING);
        voltageMv = voltage > 0 ? Integer.valueOf(voltage) : null;
        levelPercent = level >= 0 && scale > 0 ? Double.valueOf(100.0 * level / scale) : null;
        temperatureC = tenths != MISSING ? Double.valueOf(tenths / 10.0) : null;
        plugged = isPlugged(state);
        status = statusName(state.getIntExtra(BatteryManager.EXTRA_STATUS, 0));

        PowerManager power = context.getSystemService(PowerManager.class);
        batterySaver = power.isPowerSaveMode();
        thermalStatus = Build.VERSION.SDK_INT >= 29 ? Api29.thermalStatus(power) : null;
    }

    static boolean isPlugged(Context context) {
        return isPlugged(batteryState(context));
    }

    List<String> railNames() {
        List<String> names = new ArrayList<>();
        for (Rail rail : rails) {
            names.add(rail.name);
        }
        return names;
    }

    Fields toFields(long zeroNs, long asleepBeforeNs) {
        List<Fields> railRows = new ArrayList<>();
        for (Rail rail : rails) {
            railRows.add(new Fields()
                    .with("name", rail.name)
                    .with("measured", rail.measured)
                    .with("energy_uj", rail.energyUj)
                    .with("t_ns", rail.atNs - zeroNs));
        }
        return new Fields()
                .with("t_ns", atNs - zeroNs)
                .with("asleep_ns", Math.max(0, asleepNs - asleepBeforeNs))
                .with("charge_counter", chargeCounter)
                .with("current_now", currentNow)
                .with("current_average", currentAverage)
                .with("energy_counter", energyCounter)
                .with("voltage_mv", voltageMv)
                .with("level_percent", levelPercent)
                .with("temperature_c", temperatureC)
                .with("plugged", plugged)
                .with("status", status)
                .with("battery_saver", batterySaver)
                .with("thermal_status", thermalStatus)
                .with("rails", railRows);
    }

    private static Intent batteryState(Context context) {
        Intent state = context.registerReceiver(null, new IntentFilter(Intent.ACTION_BATTERY_CHANGED));
        return state == null ? new Intent() : state;
    }

    private static boolean isPlugged(Intent state) {
        return state.getIntExtra(BatteryManager.EXTRA_PLUGGED, 0) != 0;
    }

    /** The long form, because before Android 9 the int form turns "unsupported" into 0. */
    private static Long property(BatteryManager battery, int id) {
        long value = battery.getLongProperty(id);
        return value == Long.MIN_VALUE || value == MISSING ? null : Long.valueOf(value);
    }

    private static String statusName(int status) {
        switch (status) {
            case BatteryManager.BATTERY_STATUS_CHARGING:
                return "charging";
            case BatteryManager.BATTERY_STATUS_DISCHARGING:
                return "discharging";
            case BatteryManager.BATTERY_STATUS_NOT_CHARGING:
                return "not_charging";
            case BatteryManager.BATTERY_STATUS_FULL:
                return "full";
            default:
                return "unknown";
        }
    }
}
