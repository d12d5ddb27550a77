package org.tracemix.engine;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs CPU bursts. A recorded burst includes what its program spent on waking up and between calls, so what the engine
 * spends on the same is taken off the bursts that follow.
 */
final class Bursts {
    /** Reading the thread's CPU clock would be a large part of a shorter burst. */
    private static final long MEASURED_FROM_NS = 200_000;
    private static final long MOST_OWED_NS = Clock.MILLISECOND;
    private static final long MOST_TAKEN_NS = 60_000;
    private static final int SLICE = 500_000;
    private static final int TIMED_SLICE = 1_000;

    private final Platform platform;
    private final double iterationsPerNs;
    private final boolean fixedTime;
    private final AtomicLong owed = new AtomicLong();
    private final AtomicLong overrun = new AtomicLong();
    private volatile boolean stopped;

    Bursts(Platform platform, Plan plan) {
        this.platform = platform;
        iterationsPerNs = plan.number("iterations_per_s") / 1e9;
        fixedTime = plan.text("cpu").equals("time");
    }

    void stop() {
        stopped = true;
    }

    /** Notes CPU time that the engine spent on itself, and returns how much of it later bursts will make up. */
    long overhead(long ns) {
        if (owed.get() >= MOST_OWED_NS) {
            return 0;
        }
        owed.addAndGet(ns);
        return ns;
    }

    /** The part of a burst that the engine's overhead has already done. */
    long alreadyDone(long ns) {
        long taken = Math.max(0, Math.min(owed.get(), Math.min(ns, MOST_TAKEN_NS + ns / 20)));
        owed.addAndGet(-taken);
        return taken;
    }

    /** Does the work that took {@code ns} where it was recorded, and returns the CPU time that it took here. */
    long run(long ns) {
        if (fixedTime) {
            return runFor(ns);
        }
        if (ns == 0) {
            return 0;
        }
        if (ns < MEASURED_FROM_NS) {
            long start = platform.clock().now();
            Work.spin((int) (ns * iterationsPerNs));
            long elapsed = platform.clock().now() - start;
            // Far longer than any core needs means that the thread lost its core meanwhile.
            return elapsed > MEASURED_FROM_NS + 4 * ns ? ns : elapsed;
        }
        long start = platform.threadCpuNs();
        for (long left = (long) (ns * iterationsPerNs); left > 0 && !stopped; left -= SLICE) {
            Work.spin((int) Math.min(left, SLICE));
        }
        return platform.threadCpuNs() - start;
    }

    /** The last slice runs over, so the bursts that follow are that much shorter. */
    private long runFor(long ns) {
        long wanted = ns - overrun.getAndSet(0);
        long start = platform.threadCpuNs();
        long used = 0;
        while (!stopped && used < wanted) {
            Work.spin(TIMED_SLICE);
            used = platform.threadCpuNs() - start;
        }
        overrun.addAndGet(Math.max(0, used - wanted));
        return used;
    }
}
