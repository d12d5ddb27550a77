package org.tracemix.engine;

/** Loads every core for a moment between two rests, as a mark in an outside meter's log. */
final class Pulse implements Runnable {
    private static final long REST_NS = 2 * Clock.SECOND;
    private static final int SLICE = 20_000;

    private final Clock clock;
    private final long start;
    private final long end;

    private Pulse(Clock clock, long length) {
        this.clock = clock;
        start = clock.now() + REST_NS;
        end = start + length;
    }

    /** Returns the pulse's start and end. */
    static long[] give(Clock clock, long length) {
        Pulse pulse = new Pulse(clock, length);
        for (int i = Runtime.getRuntime().availableProcessors(); i > 0; i--) {
            clock.start(pulse, "pulse");
        }
        pulse.sleepUntil(pulse.end + REST_NS);
        return new long[] {pulse.start, pulse.end};
    }

    @Override
    public void run() {
        sleepUntil(start);
        while (clock.now() < end) {
            Work.spin(SLICE);
        }
    }

    private void sleepUntil(long deadline) {
        while (clock.now() < deadline) {
            clock.parkUntil(deadline);
        }
    }
}
