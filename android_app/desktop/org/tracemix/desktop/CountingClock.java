package org.tracemix.desktop;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.tracemix.engine.RealClock;

/**
 * Gives the process's CPU time in nanoseconds on Linux, where the runtime's own figure moves in steps of 10 ms. Linux
 * counts it for each living thread, so the threads that this clock starts leave their count behind when they end.
 */
final class CountingClock extends RealClock {
    private static final File OWN_THREAD = new File("/proc/thread-self");

    private final Map<String, Long> ended = new ConcurrentHashMap<>();

    static boolean works() {
        return new File(OWN_THREAD, "schedstat").exists();
    }

    @Override
    public Thread start(final Runnable task, String name) {
        return super.start(
                new Runnable() {
                    @Override
                    public void run() {
                        try {
                            task.run();
                        } finally {
                            read(OWN_THREAD, ended);
                        }
                    }
                },
                name);
    }

    long processCpuNs() {
        Map<String, Long> counts = new HashMap<>();
        for (File thread : new File("/proc/self/task").listFiles()) {
            read(thread, counts);
        }
        counts.putAll(ended);
        long sum = 0;
        for (long count : counts.values()) {
            sum += count;
        }
        return sum;
    }

    private static void read(File thread, Map<String, Long> counts) {
        try (BufferedReader in = new BufferedReader(new FileReader(new File(thread, "schedstat")), 128)) {
            long count = Long.parseLong(String.valueOf(in.readLine()).split(" ")[0]);
            counts.put(thread.getCanonicalFile().getName(), count);
        } catch (IOException | NumberFormatException endedMeanwhile) {
            return;
        }
    }
}
