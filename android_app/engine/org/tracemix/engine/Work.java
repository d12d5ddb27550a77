package org.tracemix.engine;

/** The loop that CPU bursts are made of. Any change to it needs a new VERSION, since traces store its speed. */
public final class Work {
    public static final int VERSION = 1;

    /** Keeps the compiler from dropping the loop. */
    static long sink = 1;

    private Work() {}

    /** Each iteration depends on the last, so the speed hardly varies with the compiler or a busy sibling core. */
    public static void spin(int iterations) {
        long x = sink | 1;
        for (int i = 0; i < iterations; i++) {
            x = (x ^ (x >>> 29)) * 0x9e3779b97f4a7c15L + 1;
        }
        sink = x;
    }

    /** Has the loop compiled as a whole method. */
    static void warm() {
        for (int i = 0; i < 20_000; i++) {
            spin(200);
        }
    }
}
