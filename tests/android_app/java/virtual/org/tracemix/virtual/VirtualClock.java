package org.tracemix.virtual;

import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.concurrent.Semaphore;
import java.util.function.LongSupplier;
import org.tracemix.engine.Clock;

/**
 * A clock that jumps ahead whenever every thread waits. As on a phone, the device suspends as soon as nothing holds it
 * awake, waits do not count suspend, and only an interrupt (an alarm or a packet) ends one.
 */
public final class VirtualClock implements Clock {
    private record Interrupt(long at, long order, Runnable handler) implements Comparable<Interrupt> {
        @Override
        public int compareTo(Interrupt other) {
            return at != other.at ? Long.compare(at, other.at) : Long.compare(order, other.order);
        }
    }

    private static final class Sleeper {
        final Semaphore gate = new Semaphore(0);
        Thread thread;
        /** On the clock that stops in suspend. */
        long until;
        boolean waiting;
        boolean parked;
        boolean permit;
    }

    private final LongSupplier resumeNs;
    private final List<Sleeper> sleepers = new ArrayList<>();
    private final PriorityQueue<Interrupt> interrupts = new PriorityQueue<>();
    private final Thread system;
    private volatile long now = 1000 * SECOND;
    private long asleep;
    private long interruptsMade;
    private int running;
    private int locks;

    /** The calling thread joins the clock, which starts with one lock held. {@code resumeNs} times each resume. */
    public VirtualClock(LongSupplier resumeNs) {
        this.resumeNs = resumeNs;
        locks = 1;
        join(Thread.currentThread());
        system = start(this::handleInterrupts, "system");
    }

    @Override
    public long now() {
        return now;
    }

    public synchronized long asleepNs() {
        return asleep;
    }

    /** Takes (+1) or releases (-1) a wake lock. */
    public synchronized void lock(int change) {
        locks += change;
    }

    /** Runs the handler at that time, or after the resume that it causes. The device stays awake while it runs. */
    public synchronized void interruptAt(long at, Runnable handler) {
        interrupts.add(new Interrupt(at, interruptsMade++, handler));
    }

    /** The calling thread works for this long, and no unpark shortens that. */
    public void work(long ns) {
        block(now + ns, false);
    }

    @Override
    public void parkUntil(long deadline) {
        block(deadline, true);
    }

    @Override
    public synchronized void unpark(Thread thread) {
        Sleeper sleeper = sleeperOf(thread);
        if (sleeper != null && sleeper.waiting && sleeper.parked) {
            wake(sleeper);
        } else if (sleeper != null) {
            sleeper.permit = true;
        }
    }

    @Override
    public Thread start(Runnable task, String name) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } finally {
                leave();
            }
        }, name);
        thread.setDaemon(true);
        join(thread);
        thread.start();
        return thread;
    }

    private synchronized void join(Thread thread) {
        Sleeper sleeper = new Sleeper();
        sleeper.thread = thread;
        sleepers.add(sleeper);
        running++;
    }

    private synchronized void leave() {
        sleepers.remove(sleeperOf(Thread.currentThread()));
        running--;
        advanceIfAllWait();
    }

    private void block(long deadline, boolean parked) {
        Sleeper sleeper;
        synchronized (this) {
            sleeper = sleeperOf(Thread.currentThread());
            if (parked && sleeper.permit || deadline <= now) {
                sleeper.permit &= !parked;
                return;
            }
            sleeper.until = deadline == FOREVER ? FOREVER : deadline - asleep;
            sleeper.parked = parked;
            sleeper.waiting = true;
            running--;
            advanceIfAllWait();
        }
        sleeper.gate.acquireUninterruptibly();
    }

    private void advanceIfAllWait() {
        if (running > 0) {
            return;
        }
        Sleeper first = sleepers.get(0);
        for (Sleeper sleeper : sleepers) {
            first = sleeper.until < first.until ? sleeper : first;
        }
        long interruptAt = interrupts.isEmpty() ? FOREVER : Math.max(now, interrupts.peek().at);
        if (locks > 0 && first.until != FOREVER && first.until + asleep < interruptAt) {
            now = Math.max(now, first.until + asleep);
            wake(first);
            return;
        }
        if (interruptAt == FOREVER) {
            System.err.println("nothing will ever wake the " + (locks > 0 ? "engine" : "device") + ", at " + now);
            Runtime.getRuntime().halt(3);
        }
        if (locks == 0 && interruptAt > now) {
            asleep += interruptAt - now;
            interruptAt += resumeNs.getAsLong();
            asleep += interruptAt - interrupts.peek().at;
        }
        now = interruptAt;
        wake(sleeperOf(system));
    }

    private void handleInterrupts() {
        while (true) {
            Interrupt due;
            synchronized (this) {
                due = !interrupts.isEmpty() && interrupts.peek().at <= now ? interrupts.poll() : null;
            }
            if (due == null) {
                parkUntil(FOREVER);
            } else {
                due.handler.run();
            }
        }
    }

    private void wake(Sleeper sleeper) {
        sleeper.waiting = false;
        running++;
        sleeper.gate.release();
    }

    private Sleeper sleeperOf(Thread thread) {
        for (Sleeper sleeper : sleepers) {
            if (sleeper.thread == thread) {
                return sleeper;
            }
        }
        return null;
    }
}
