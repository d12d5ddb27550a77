package org.tracemix.app;

import android.app.Activity;

/** Calls that need Android 8.1. */
final class Api27 {
    private Api27() {}

    static void showOverLockScreen(Activity activity, boolean turnScreenOn) {
        activity.setShowWhenLocked(true);
        activity.setTurnScreenOn(turnScreenOn);
    }
}
