package org.tracemix.app;

import android.app.admin.DeviceAdminReceiver;
import android.app.admin.DevicePolicyManager;
import android.content.ComponentName;
import android.content.Context;

/** The device admin through which the screen is switched off, which an app cannot do otherwise. */
public final class ScreenAdmin extends DeviceAdminReceiver {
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
    }

    private static ComponentName component(Context context) {
        return new ComponentName(context, ScreenAdmin.class);
    }
}
