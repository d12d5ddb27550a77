package org.tracemix.engine;

/**
 * How long one wait on a socket may last. Its time-out stops in suspend, so a wait that a suspend may interrupt is
 * short, and a deadline that passed meanwhile is noticed soon after waking. Asleep, short waits cost nothing.
 */
final class Slices {
    private static final long LONGEST = 5 * Clock.SECOND;

    private volatile long awakeUntil;

    Slices(boolean suspends) {
        awakeUntil = suspends ? Long.MIN_VALUE : Clock.FOREVER;
    }

    /** A state is planned to keep the device awake until then. */
    synchronized void awakeUntil(long time) {
        awakeUntil = Math.max(awakeUntil, time);
    }

    int lengthMs(long now, long deadline) {
        long until = Math.min(Math.min(deadline, now + LONGEST), Math.max(awakeUntil, now + WakePolicy.NEAR));
        return (int) Math.max(1, (until - now) / Clock.MILLISECOND);
    }
}
