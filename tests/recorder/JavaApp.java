import android.app.*;
import android.bluetooth.le.*;
import android.hardware.*;
import android.location.*;
import android.nfc.NfcAdapter;
import android.os.PowerManager;
import java.io.*;

/** Uses everything that the Java hooks watch, when a line arrives. framework.py makes the classes. */
public class JavaApp {
    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.err.println("ready");
        while (input.readLine() != null) {
            act();
            System.err.println("done");
        }
    }

    static void act() throws Exception {
        Activity first = new Activity(), second = new Activity();
        Instrumentation lifecycle = new Instrumentation();
        lifecycle.callActivityOnResume(first);

        PowerManager.WakeLock lock = new PowerManager.WakeLock();
        lock.acquire();
        lock.acquire(1000);
        lock.release();
        Thread.sleep(200);
        lock.release(0);

        LocationListener located = new LocationListener();
        LocationManager location = new LocationManager();
        Version.request(location, new LocationRequest(), located);
        location.removeUpdates(located);

        SensorEventListener sensed = new SensorEventListener();
        SystemSensorManager sensors = new SystemSensorManager();
        sensors.registerListenerImpl(sensed, new Sensor(), 20000, null, 0, 0);
        sensors.unregisterListenerImpl(sensed, null);

        ScanCallback scanned = new ScanCallback();
        BluetoothLeScanner scanner = new BluetoothLeScanner();
        scanner.startScan(null, new ScanSettings(), scanned);
        scanner.stopScan(scanned);

        AlarmManager alarms = new AlarmManager();
        PendingIntent kept = new PendingIntent(), cancelled = new PendingIntent();
        alarms.setImpl(0, System.currentTimeMillis() + 60000, 0, 0, 0, kept, null, null, null, null, null);
        alarms.setImpl(2, 0, 0, 0, 0, cancelled, null, null, null, null, null);
        alarms.cancel(cancelled);

        new NfcAdapter().enableReaderMode(first, null, 0, null);
        lifecycle.callActivityOnPause(first);
        lifecycle.callActivityOnResume(second);
        Thread.sleep(200);
        lifecycle.callActivityOnPause(second);
    }
}
