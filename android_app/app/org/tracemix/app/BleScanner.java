package org.tracemix.app;

import android.bluetooth.le.BluetoothLeScanner;
import android.bluetooth.le.ScanCallback;
import android.bluetooth.le.ScanFilter;
import android.bluetooth.le.ScanSettings;
import android.content.Context;
import android.os.ParcelUuid;
import android.os.SystemClock;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;

/** Bluetooth LE scans. */
final class BleScanner {
    /** Android drops an app's sixth scan in 30 s without telling it. */
    private static final int MOST_SCANS = 5;
    private static final long WINDOW_MS = 30_000;
    /** Android pauses a scan with no filter while the screen is off. Nothing advertises this service. */
    private static final String SERVICE = "74726163-656d-4978-8000-000000000000";

    /** Hears of a scan that Android refuses after it has been asked for. */
    interface Listener {
        void scanFailed(String mode, int errorCode);
    }

    private final Abilities abilities;
    private final Listener listener;
    private final Deque<Long> startsMs = new ArrayDeque<>();

    BleScanner(Context context, Listener listener) {
        abilities = new Abilities(context);
        this.listener = listener;
    }

    synchronized Held start(String mode) throws NotExercised {
        NotExercised.unlessOk(abilities.bluetooth());
        BluetoothLeScanner scanner = abilities.bluetoothAdapter().getBluetoothLeScanner();
        if (scanner == null) {
            throw new NotExercised("off");
        }
        countStart();
        ScanFilter filter = new ScanFilter.Builder().setServiceUuid(ParcelUuid.fromString(SERVICE)).build();
        ScanSettings settings = new ScanSettings.Builder().setScanMode(scanMode(mode)).build();
        Scan scan = new Scan(scanner, mode);
        scanner.startScan(Collections.singletonList(filter), settings, scan);
        return scan;
    }

    private void countStart() throws NotExercised {
        long nowMs = SystemClock.elapsedRealtime();
        while (!startsMs.isEmpty() && nowMs - startsMs.getFirst() >= WINDOW_MS) {
            startsMs.removeFirst();
        }
        if (startsMs.size() >= MOST_SCANS) {
            throw new NotExercised("more than 5 scans in 30 s");
        }
        startsMs.addLast(nowMs);
    }

    private static int scanMode(String mode) {
        switch (mode) {
            case "low_latency":
                return ScanSettings.SCAN_MODE_LOW_LATENCY;
            case "balanced":
                return ScanSettings.SCAN_MODE_BALANCED;
            case "opportunistic":
                return ScanSettings.SCAN_MODE_OPPORTUNISTIC;
            default:
                return ScanSettings.SCAN_MODE_LOW_POWER;
        }
    }

    private final class Scan extends ScanCallback implements Held {
        private final BluetoothLeScanner scanner;
        private final String mode;

        Scan(BluetoothLeScanner scanner, String mode) {
            this.scanner = scanner;
            this.mode = mode;
        }

        @Override
        public void onScanFailed(int errorCode) {
            listener.scanFailed(mode, errorCode);
        }

        @Override
        public void release() {
            try {
                scanner.stopScan(this);
            } catch (IllegalStateException bluetoothWentOff) {
                listener.scanFailed(mode, SCAN_FAILED_INTERNAL_ERROR);
            }
        }
    }
}
