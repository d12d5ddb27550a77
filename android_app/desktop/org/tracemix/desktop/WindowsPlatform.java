package org.tracemix.desktop;

import java.io.File;
import org.tracemix.engine.Clock;
import org.tracemix.engine.RealClock;

/**
 * Windows counts a thread's CPU time in steps of 16 ms, which is longer than most bursts. The time that a thread has
 * not spent parked stands in for it, so waiting for a core counts as CPU time there.
 */
final class WindowsPlatform extends DesktopPlatform {
    private final ThreadLocal<long[]> parkedNs = new ThreadLocal<long[]>() {
        @Override
        protected long[] initialValue() {
            return new long[1];
        }
    };
    private final Clock clock = new RealClock() {
        @Override
        public void parkUntil(long deadline) {
            long start = now();
            super.parkUntil(deadline);
            parkedNs.get()[0] += now() - start;
        }
    };

    WindowsPlatform(File scratch) {
        super(scratch);
    }

    @Override
    public Clock clock() {
        return clock;
    }

    @Override
    public long threadCpuNs() {
        return clock.now() - parkedNs.get()[0];
    }
}
