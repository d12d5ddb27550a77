package org.tracemix.app;

import static org.robolectric.util.ReflectionHelpers.ClassParameter.from;

import android.app.AlarmManager;
import android.app.admin.DevicePolicyManager;
import android.os.Debug;
import android.os.Handler;
import android.os.OutcomeReceiver;
import android.os.PowerManager;
import android.os.PowerMonitor;
import android.os.PowerMonitorReadings;
import android.os.SystemClock;
import android.os.health.SystemHealthManager;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.robolectric.annotation.Implementation;
import org.robolectric.annotation.Implements;
import org.robolectric.annotation.RealObject;
import org.robolectric.shadows.ShadowAlarmManager;
import org.robolectric.shadows.ShadowDebug;
import org.robolectric.shadows.ShadowDevicePolicyManager;
import org.robolectric.shadows.ShadowPowerManager;
import org.robolectric.util.ReflectionHelpers;

/** The rules of Android's system services that Robolectric does not keep by itself. */
public final class Rules {
    private Rules() {}

    /** No alarm fires sooner than 5 s after it was set, and an app may have 500 pending. */
    @Implements(AlarmManager.class)
    public static class Alarms extends ShadowAlarmManager {
        record Pending(long atMs, Handler handler) {}

        static final Map<AlarmManager.OnAlarmListener, Pending> PENDING = new ConcurrentHashMap<>();

        @Implementation
        @Override
        protected void setExact(
                int type, long atMs, String tag, AlarmManager.OnAlarmListener listener, Handler handler) {
            if (type != AlarmManager.ELAPSED_REALTIME_WAKEUP || PENDING.size() >= 500) {
                throw new IllegalStateException("an alarm that does not wake, or too many");
            }
            PENDING.put(listener, new Pending(Math.max(atMs, SystemClock.elapsedRealtime() + 5000), handler));
        }

        @Implementation
        @Override
        protected void cancel(AlarmManager.OnAlarmListener listener) {
            PENDING.remove(listener);
        }
    }

    /** Lists the locks that are held. */
    @Implements(PowerManager.WakeLock.class)
    public static class Locks extends ShadowPowerManager.ShadowWakeLock {
        static final Set<Locks> HELD = ConcurrentHashMap.newKeySet();

        @RealObject
        private PowerManager.WakeLock lock;

        @Implementation
        @Override
        protected void acquire() {
            super.acquire();
            HELD.add(this);
        }

        @Implementation
        @Override
        protected synchronized void release(int flags) {
            super.release(flags);
            if (!lock.isHeld()) {
                HELD.remove(this);
            }
        }
    }

    @Implements(DevicePolicyManager.class)
    public static class Policy extends ShadowDevicePolicyManager {
        static volatile boolean lockAsked;

        @Implementation
        @Override
        protected void lockNow() {
            lockAsked = true;
        }
    }

    @Implements(Debug.class)
    public static class CpuClock extends ShadowDebug {
        @Implementation
        protected static long threadCpuTimeNanos() {
            return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        }
    }

    /** One rail that draws 1 W, and one modelled consumer that has no figure. */
    @Implements(value = SystemHealthManager.class, minSdk = 35)
    public static class Rails {
        @Implementation
        protected void getSupportedPowerMonitors(Executor executor, Consumer<List<PowerMonitor>> answer) {
            answer.accept(List.of(
                    new PowerMonitor(0, PowerMonitor.POWER_MONITOR_TYPE_MEASUREMENT, "VSYS"),
                    new PowerMonitor(1, PowerMonitor.POWER_MONITOR_TYPE_CONSUMER, "GNSS")));
        }

        @Implementation
        protected void getPowerMonitorReadings(
                List<PowerMonitor> monitors,
                Executor executor,
                OutcomeReceiver<PowerMonitorReadings, RuntimeException> answer) {
            long nowMs = SystemClock.elapsedRealtime();
            // By reflection, since Android 16 added a parameter and these tests compile against 15.
            answer.onResult(ReflectionHelpers.callConstructor(
                    PowerMonitorReadings.class,
                    from(PowerMonitor[].class, monitors.toArray(new PowerMonitor[0])),
                    from(long[].class, new long[] {nowMs * 1000, -1}),
                    from(long[].class, new long[] {nowMs, nowMs}),
                    from(int.class, 0)));
        }
    }
}
