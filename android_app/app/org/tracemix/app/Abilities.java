package org.tracemix.app;

import android.Manifest;
import android.app.AlarmManager;
import android.app.KeyguardManager;
import android.bluetooth.BluetoothAdapter;
import android.bluetooth.BluetoothManager;
import android.content.Context;
import android.content.pm.PackageManager;
import android.hardware.Sensor;
import android.hardware.SensorManager;
import android.location.LocationManager;
import android.nfc.NfcAdapter;
import android.os.Build;
import android.os.Debug;
import android.os.PowerManager;
import android.provider.Settings;
import java.io.File;
import java.util.Set;
import java.util.TreeSet;

/** What this phone has, lacks or has switched off. */
final class Abilities {
    static final String OK = "ok";
    private static final String OFF = "off";
    private static final String DENIED = "denied";
    private static final String ABSENT = "absent";

    private final Context context;

    Abilities(Context context) {
        this.context = context;
    }

    Fields probe() throws PackageManager.NameNotFoundException {
        PowerManager power = context.getSystemService(PowerManager.class);
        Networks networks = new Networks(context);
        Fields location = new Fields();
        for (String provider : new String[] {"gps", "network", "fused", "passive"}) {
            location.with(provider, location(provider));
        }
        Reading reading = new Reading(context, true);
        Fields probe = new Fields()
                .with("api", Build.VERSION.SDK_INT)
                .with("version_name", versionName())
                .with("location", location)
                .with("ble", bluetooth())
                .with("nfc", nfc())
                .with("device_admin", ScreenAdmin.isActive(context))
                .with("overlay", Settings.canDrawOverlays(context))
                .with("battery_exempt", power.isIgnoringBatteryOptimizations(context.getPackageName()))
                .with("exact_alarms", exactAlarms())
                .with("secure_lock", context.getSystemService(KeyguardManager.class).isDeviceSecure())
                .with("low_power_standby", Build.VERSION.SDK_INT >= 33 && Api33.lowPowerStandby(power))
                .with("networks", networks.describeAll())
                .with("default_network", networks.defaultType())
                .with("free_bytes", freeBytes())
                .with("thread_cpu_clock", Debug.threadCpuTimeNanos() >= 0)
                .with("power_monitors", reading.railNames())
                .with("reading", reading.toFields(reading.atNs, reading.asleepNs));
        return withSensors(probe);
    }

    @SuppressWarnings("deprecation")
    String location(String provider) {
        LocationManager manager = context.getSystemService(LocationManager.class);
        if (!granted(Manifest.permission.ACCESS_FINE_LOCATION)) {
            return DENIED;
        }
        // Before Android 12 the fused provider takes requests, but is unlisted and never "enabled".
        if (provider.equals("fused") && Build.VERSION.SDK_INT < 31) {
            return manager.getProvider(provider) == null ? ABSENT : locationIsOn() ? OK : OFF;
        }
        if (!manager.getAllProviders().contains(provider)) {
            return ABSENT;
        }
        return manager.isProviderEnabled(provider) ? OK : OFF;
    }

    String bluetooth() {
        BluetoothAdapter adapter = bluetoothAdapter();
        if (adapter == null || !context.getPackageManager().hasSystemFeature(PackageManager.FEATURE_BLUETOOTH_LE)) {
            return ABSENT;
        }
        boolean mayScan = Build.VERSION.SDK_INT < 31 || granted(Manifest.permission.BLUETOOTH_SCAN);
        if (!mayScan || !granted(Manifest.permission.ACCESS_FINE_LOCATION)) {
            return DENIED;
        }
        return adapter.isEnabled() ? OK : OFF;
    }

    BluetoothAdapter bluetoothAdapter() {
        BluetoothManager manager = context.getSystemService(BluetoothManager.class);
        return manager == null ? null : manager.getAdapter();
    }

    boolean exactAlarms() {
        return Build.VERSION.SDK_INT < 31 || Api31.canSetExactAlarms(context.getSystemService(AlarmManager.class));
    }

    private boolean locationIsOn() {
        return location("gps").equals(OK) || location("network").equals(OK);
    }

    private String nfc() {
        NfcAdapter adapter = NfcAdapter.getDefaultAdapter(context);
        return adapter == null ? ABSENT : adapter.isEnabled() ? OK : OFF;
    }

    private Fields withSensors(Fields probe) {
        Set<Integer> types = new TreeSet<>();
        Set<String> names = new TreeSet<>();
        for (Sensor sensor : context.getSystemService(SensorManager.class).getSensorList(Sensor.TYPE_ALL)) {
            types.add(sensor.getType());
            names.add(Sensing.nameOf(sensor));
        }
        return probe.with("sensors", types).with("sensor_names", names);
    }

    private Fields freeBytes() {
        File external = context.getExternalFilesDir(null);
        return new Fields()
                .with("data", context.getNoBackupFilesDir().getUsableSpace())
                .with("external", external == null ? 0 : external.getUsableSpace());
    }

    private String versionName() throws PackageManager.NameNotFoundException {
        return context.getPackageManager().getPackageInfo(context.getPackageName(), 0).versionName;
    }

    private boolean granted(String permission) {
        return context.checkSelfPermission(permission) == PackageManager.PERMISSION_GRANTED;
    }
}
