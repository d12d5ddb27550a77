package org.tracemix.engine;

import java.util.Arrays;
import java.util.function.LongSupplier;

/** Measures the CPU reference speed. */
public final class Speed {
    /** Few enough that most samples hold no interrupt, since bursts make up for those. */
    private static final int ITERATIONS = 200_000;
    /** Time for the system to move a busy thread to its fastest core and frequency. */
    private static final long RAMP_NS = 150 * Clock.MILLISECOND;
    private static final int SAMPLES = 501;

    private Speed() {}

    /** Iterations of {@link Work} for each second of thread CPU time. */
    public static double measure(LongSupplier threadCpuNs) {
        Work.warm();
        long start = threadCpuNs.getAsLong();
        while (threadCpuNs.getAsLong() - start < RAMP_NS) {
            Work.spin(ITERATIONS);
        }
        // Some systems count CPU time in steps, so a sample runs until the clock has moved.
        double[] speeds = new double[SAMPLES];
        long before = threadCpuNs.getAsLong();
        for (int i = 0; i < SAMPLES; i++) {
            long iterations = 0;
            long after = before;
            while (after == before) {
                Work.spin(ITERATIONS);
                iterations += ITERATIONS;
                after = threadCpuNs.getAsLong();
            }
            speeds[i] = iterations * 1e9 / (after - before);
            before = after;
        }
        Arrays.sort(speeds);
        return speeds[SAMPLES / 2];
    }
}
