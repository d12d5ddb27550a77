package org.tracemix.app;

import android.os.Process;
import java.util.HashMap;
import java.util.Map;

/** Keeps the engine's threads at background priority, except during foreground rows. */
final class Workers {
    /** One step lower, older Android delays each of a thread's timers by up to 40 ms, which would blur every pause. */
    static final int BACKGROUND = Process.THREAD_PRIORITY_BACKGROUND + Process.THREAD_PRIORITY_MORE_FAVORABLE;

    private final Map<Thread, Integer> ids = new HashMap<>();
    private int foregroundRows;

    /** A trace that did not record the foreground state counts as all foreground. */
    Workers(boolean foregroundRecorded) {
        foregroundRows = foregroundRecorded ? 0 : 1;
    }

    synchronized void addCurrentThread() {
        ids.put(Thread.currentThread(), Process.myTid());
        Process.setThreadPriority(priority());
    }

    synchronized void foregroundRows(int change) {
        int before = priority();
        foregroundRows += change;
        if (priority() == before) {
            return;
        }
        for (Map.Entry<Thread, Integer> worker : ids.entrySet()) {
            try {
                if (worker.getKey().isAlive()) {
                    Process.setThreadPriority(worker.getValue(), priority());
                }
            } catch (IllegalArgumentException endedJustNow) {
                continue;
            }
        }
    }

    private int priority() {
        return foregroundRows > 0 ? Process.THREAD_PRIORITY_DEFAULT : BACKGROUND;
    }
}
