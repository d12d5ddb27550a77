package org.tracemix.engine;

import java.util.concurrent.locks.LockSupport;

/** The machine's clock. A platform that suspends overrides {@link #now}. */
public class RealClock implements Clock {
    private static final long STACK_BYTES = 256 * 1024;

    @Override
    public long now() {
        return System.nanoTime();
    }

    @Override
    public void parkUntil(long deadline) {
        if (deadline == FOREVER) {
            LockSupport.park();
        } else {
            LockSupport.parkNanos(deadline - now());
        }
    }

    @Override
    public void unpark(Thread thread) {
        LockSupport.unpark(thread);
    }

    @Override
    public Thread start(Runnable task, String name) {
        Thread thread = new Thread(null, task, name, STACK_BYTES);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
