package org.tracemix.engine;

/** Time and waiting. The engine waits for time only through this, so that a test can supply both. */
public interface Clock {
    long FOREVER = Long.MAX_VALUE;
    long MILLISECOND = 1_000_000L;
    long SECOND = 1_000_000_000L;

    /** Nanoseconds on a clock that counts suspend. */
    long now();

    /** Blocks until the deadline or an unpark. It may return early, and late by the time spent in suspend. */
    void parkUntil(long deadline);

    /** Ends the thread's current or next park. */
    void unpark(Thread thread);

    /** Starts a daemon thread. */
    Thread start(Runnable task, String name);
}
