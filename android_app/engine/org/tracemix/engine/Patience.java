package org.tracemix.engine;

/**
 * How long to wait for the network. A receive fails 10 s after its expected end. Steps that are late because of such a
 * failure get less, so that a dead host delays a run once and not at every step.
 */
final class Patience {
    static final long FULL = 10 * Clock.SECOND;
    private static final long AFTER_A_TIMEOUT = Clock.SECOND;
    private static final int TIMEOUTS_OF_A_DEAD_HOST = 3;

    private volatile long lastTimeout = Long.MIN_VALUE;
    private volatile int timeoutsInARow;

    /** {@code planned} is the expected end on schedule, and {@code expected} that given the step's real start. */
    long deadline(long planned, long expected) {
        if (planned > lastTimeout) {
            return expected + FULL;
        }
        return timeoutsInARow >= TIMEOUTS_OF_A_DEAD_HOST
                ? planned + FULL
                : Math.max(planned + FULL, expected + AFTER_A_TIMEOUT);
    }

    synchronized void timedOut(long now) {
        lastTimeout = now;
        timeoutsInARow++;
    }

    void heard() {
        if (timeoutsInARow != 0) {
            timeoutsInARow = 0;
        }
    }
}
