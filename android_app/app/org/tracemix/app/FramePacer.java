package org.tracemix.app;

import android.os.SystemClock;

/** Says when the next frame is due, so that a rate is kept on a display of any refresh rate. */
final class FramePacer {
    /** Frames missed for longer are dropped, as an app drops them, and not drawn in a burst. */
    private static final double MOST_BEHIND_MS = 100;

    private double periodMs;
    private double dueMs;
    private long drawn;

    synchronized void setRate(double framesPerSecond) {
        double period = framesPerSecond > 0 ? 1000 / framesPerSecond : 0;
        if (period != periodMs) {
            periodMs = period;
            dueMs = SystemClock.uptimeMillis();
        }
    }

    /** Milliseconds until the next frame, or -1 while none is wanted. */
    synchronized long delayMs() {
        return periodMs == 0 ? -1 : (long) Math.ceil(Math.max(0, dueMs - SystemClock.uptimeMillis()));
    }

    /** Counts a frame if one is due. */
    synchronized boolean takeFrame() {
        if (delayMs() != 0) {
            return false;
        }
        drawn++;
        dueMs = Math.max(dueMs, SystemClock.uptimeMillis() - MOST_BEHIND_MS) + periodMs;
        return true;
    }

    synchronized long drawn() {
        return drawn;
    }
}
