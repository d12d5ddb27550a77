package org.tracemix.app;

import android.os.PowerManager;

/** Calls that need Android 13. */
final class Api33 {
    private Api33() {}

    static boolean lowPowerStandby(PowerManager power) {
        return power.isLowPowerStandbyEnabled();
    }
}
