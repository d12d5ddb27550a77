package org.tracemix.app;

import android.app.AlarmManager;
import android.content.Context;
import android.os.Handler;
import java.util.HashSet;
import java.util.Set;

/**
 * Exact alarms that wake the phone. They go to listeners, which need no broadcast, and Doze lets
 * them through for an app on its allow list.
 */
final class Alarms {
    private final AlarmManager manager;
    private final Handler handler;
    private final Runnable onAlarm;
    private final Set<Alarm> pending = new HashSet<>();
    private boolean closed;

    /** The system keeps the phone awake until {@code onAlarm} returns. */
    Alarms(Context context, Handler handler, Runnable onAlarm) {
        manager = context.getSystemService(AlarmManager.class);
        this.handler = handler;
        this.onAlarm = onAlarm;
    }

    synchronized void set(long atNs) {
        if (!closed) {
            Alarm alarm = new Alarm();
            pending.add(alarm);
            manager.setExact(AlarmManager.ELAPSED_REALTIME_WAKEUP, atNs / 1_000_000, "tracemix", alarm, handler);
        }
    }

    synchronized void close() {
        closed = true;
        for (Alarm alarm : pending) {
            manager.cancel(alarm);
        }
        pending.clear();
    }

    private synchronized boolean take(Alarm alarm) {
        return pending.remove(alarm);
    }

    /** One for each alarm, since setting a listener again replaces its earlier alarm. */
    private final class Alarm implements AlarmManager.OnAlarmListener {
        @Override
        public void onAlarm() {
            if (take(this)) {
                onAlarm.run();
            }
        }
    }
}
