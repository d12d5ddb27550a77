package org.tracemix.app;

import android.os.PowerManager;
import android.telephony.CellInfo;
import android.telephony.CellSignalStrength;
import android.telephony.SignalStrength;
import android.telephony.TelephonyManager;

/** Calls that need Android 10. */
final class Api29 {
    private Api29() {}

    static Integer thermalStatus(PowerManager power) {
        return power.getCurrentThermalStatus();
    }

    static Integer cellSignalDbm(TelephonyManager telephony) {
        SignalStrength signal = telephony.getSignalStrength();
        if (signal != null) {
            for (CellSignalStrength cell : signal.getCellSignalStrengths()) {
                if (cell.getDbm() != CellInfo.UNAVAILABLE) {
                    return cell.getDbm();
                }
            }
        }
        return null;
    }
}
