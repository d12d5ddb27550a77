package org.tracemix.app;

import android.app.admin.DeviceAdminReceiver;
import android.app.admin.DevicePolicyManager;
import android.content.ComponentName;
import android.content.Context;
import android.os.SystemClock;

/** The device admin through which the screen is switched off, which an app cannot do otherwise. */
public final class ScreenAdmin extends DeviceAdminReceiver {
    private static final int REMOVAL_LOOKS = 200;

    static boolean isActive(Context context) {
        DevicePolicyManager policy = context.getSystemService(DevicePolicyManager.class);
        return policy != null && policy.isAdminActive(component(context));
    }

    static void switchScreenOff(Context context) {
        if (isActive(context)) {
            context.getSystemService(DevicePolicyManager.class).lockNow();
        }
    }

    /** The shell can make an admin but not remove it, and an admin cannot be uninstalled. */
    static void resign(Context context) {
        if (isActive(context)) {
            context.getSystemService(DevicePolicyManager.class).removeActiveAdmin(component(context));
        }
        // Android removes it only after a broadcast, and until then refuses to set it for the next run.
        for (int i = 0; i < REMOVAL_LOOKS && isActive(context); i++) {
            SystemClock.sleep(50);
        }
    }

    private static ComponentName component(Context context) {
        return new ComponentName(context, ScreenAdmin.class);
    }
}
