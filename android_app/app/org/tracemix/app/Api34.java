package org.tracemix.app;

import android.app.Notification;
import android.app.Service;
import android.content.pm.ServiceInfo;

/** Calls that need Android 14. */
final class Api34 {
    private Api34() {}

    /** Android refuses the location type without a location permission; the rest can still run. */
    static void startForeground(Service service, int id, Notification notification) {
        int plain = ServiceInfo.FOREGROUND_SERVICE_TYPE_SPECIAL_USE;
        try {
            service.startForeground(id, notification, plain | ServiceInfo.FOREGROUND_SERVICE_TYPE_LOCATION);
        } catch (SecurityException noLocation) {
            service.startForeground(id, notification, plain);
        }
    }
}
