package org.tracemix.app;

import android.app.AlarmManager;

/** Calls that need Android 12. */
final class Api31 {
    private Api31() {}

    static boolean canSetExactAlarms(AlarmManager alarms) {
        return alarms.canScheduleExactAlarms();
    }
}
