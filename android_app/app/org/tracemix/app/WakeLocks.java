package org.tracemix.app;

import android.content.Context;
import android.os.PowerManager;

/** Makes wake locks that do not count references, so that releasing one twice is harmless. */
final class WakeLocks {
    private WakeLocks() {}

    static PowerManager.WakeLock partial(Context context, String name) {
        return make(context, PowerManager.PARTIAL_WAKE_LOCK, name);
    }

    /** Deprecated, but unlike a window's flag it holds before the window exists. */
    @SuppressWarnings("deprecation")
    static PowerManager.WakeLock screen(Context context) {
        return make(context, PowerManager.SCREEN_BRIGHT_WAKE_LOCK | PowerManager.ACQUIRE_CAUSES_WAKEUP, "screen");
    }

    private static PowerManager.WakeLock make(Context context, int flags, String name) {
        PowerManager power = context.getSystemService(PowerManager.class);
        PowerManager.WakeLock lock = power.newWakeLock(flags, "tracemix:" + name);
        lock.setReferenceCounted(false);
        return lock;
    }
}
