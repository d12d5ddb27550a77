package org.tracemix.engine;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs CPU bursts. A recorded burst includes what its program spent on waking up and between calls, so what the engine
 * spends on the same is taken off the bursts that follow.
 */
final class Bursts {
    /** Reading the thread's CPU clock would be a large part of a shorter burst. */
    private static final long MEASURED_FROM_NS = 10_000;
    /** No core needs so long for such a burst, so the thread lost its core meanwhile. */
    private static final long LOST_CORE_NS = 200_000;
    private static final long MOST_OWED_NS = Clock.MILLISECOND;
    private static final long MOST_TAKEN_NS = 60_000;
    private static final long SHORTEST_INTERRUPT_NS = 2_000;
    private static final long LONGEST_INTERRUPT_NS = 100_000;
    /** How many times slower than the reference a core may be. */
    private static final double SLOWEST_CORE = 20;
    private static final int FIRST_SLICE = 500;
    private static final int SLICE = 4_000;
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
            return elapsed > LOST_CORE_NS ? ns : elapsed;
        }
        return work((long) (ns * iterationsPerNs));
    }

    /**
     * Where a system charges interrupts to the running thread, a recorded burst holds its own, so those of this one count
     * as work done. An interrupt slows one slice, whereas a slower core slows them all.
     */
    private long work(long iterations) {
        Clock clock = platform.clock();
        long start = platform.threadCpuNs();
        long used = 0;
        double nsEach = SLOWEST_CORE / iterationsPerNs;
        long before = clock.now();
        for (long left = iterations, most = FIRST_SLICE; left > 0 && !stopped; most = SLICE) {
            int slice = (int) Math.min(left, most);
            Work.spin(slice);
            left -= slice;
            long now = clock.now();
            long took = now - before;
            if (took > slice * nsEach + SHORTEST_INTERRUPT_NS) {
                took = Math.max(0, platform.threadCpuNs() - start - used);
                left -= (long) Math.max(0, Math.min(took, LONGEST_INTERRUPT_NS) / nsEach - slice);
                now = clock.now();
            }
            used += took;
            nsEach = Math.max(1.0, took) / slice;
            before = now;
        }
        return used;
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
