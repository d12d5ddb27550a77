package org.tracemix.engine;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Proxy;

/**
 * Runs one burst on a core whose clocks follow the iterations done, and prints the iterations, the CPU time that the
 * engine gives and the true one. Arguments: plan, burst, nanoseconds of an iteration before and after the first
 * 100,000, and how long the core is taken away after each 50,000, charged to the thread and not.
 */
public final class VirtualCore extends RealClock {
    private final long[] settings = new long[5];
    private long seen = Work.sink;
    private long iterations;
    private long cpuNs;
    private long absentNs;

    public static void main(String[] args) throws IOException {
        VirtualCore core = new VirtualCore();
        for (int i = 0; i < core.settings.length; i++) {
            core.settings[i] = Long.parseLong(args[i + 1]);
        }
        Platform platform = (Platform) Proxy.newProxyInstance(
                Platform.class.getClassLoader(),
                new Class<?>[] {Platform.class},
                (proxy, method, none) -> method.getName().equals("clock") ? core : (Object) core.cpuNs());
        long given = new Bursts(platform, Plan.read(new File(args[0]))).run(core.settings[0]);
        System.out.println(core.iterations + " " + given + " " + core.cpuNs());
    }

    @Override
    public long now() {
        return cpuNs() + absentNs;
    }

    /** Counts the iterations since the last look by repeating them. */
    private long cpuNs() {
        long reached = Work.sink;
        for (long x = seen | 1; seen != reached; seen = x) {
            x = (x ^ (x >>> 29)) * 0x9e3779b97f4a7c15L + 1;
            cpuNs += settings[++iterations <= 100_000 ? 1 : 2];
            if (iterations % 50_000 == 25_000) {
                cpuNs += settings[3];
                absentNs += settings[4];
            }
        }
        return cpuNs;
    }
}
