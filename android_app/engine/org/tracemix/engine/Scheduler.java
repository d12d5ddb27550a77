package org.tracemix.engine;

import java.util.ArrayList;

/**
 * Hands due strands to pooled workers. There is no dispatcher: an idle worker sleeps until the next strand is due and
 * runs it itself, so a pause costs one wake-up.
 */
final class Scheduler {
    private static final int MOST_WORKERS = 2048;

    private final Replay replay;
    private final Clock clock;
    private final Agenda agenda;
    private final WakePolicy wake;
    private final ArrayList<Worker> idle = new ArrayList<>(MOST_WORKERS);
    private final ArrayList<Worker> all = new ArrayList<>(MOST_WORKERS);
    private boolean started;
    private volatile boolean over;
    private long overSince;
    private Thread owner;
    /** Workers that keep the device awake, and those that wait long for the network. */
    private int busy;
    private int listening;
    private long lastListenerDeadline = Long.MIN_VALUE;

    Scheduler(Replay replay, Clock clock, Agenda agenda, WakePolicy wake) {
        this.replay = replay;
        this.clock = clock;
        this.agenda = agenda;
        this.wake = wake;
    }

    synchronized void addWorker() {
        Worker worker = new Worker(replay);
        worker.deadline = Long.MIN_VALUE;
        all.add(worker);
        idle.add(worker);
        worker.thread = clock.start(worker, "worker-" + all.size());
    }

    synchronized void start(long zero) {
        owner = Thread.currentThread();
        agenda.start(zero);
        started = true;
        coverNextTime();
    }

    boolean isOver() {
        return over;
    }

    /** The workers wind up after this, which is no part of the run. */
    synchronized long overSince() {
        return overSince;
    }

    synchronized void stop() {
        overSince = over ? overSince : clock.now();
        over = true;
        for (int i = 0; i < all.size(); i++) {
            clock.unpark(all.get(i).thread);
        }
        if (owner != null) {
            clock.unpark(owner);
        }
    }

    synchronized Worker[] workers() {
        return all.toArray(new Worker[0]);
    }

    /**
     * Blocks until a strand is due, or gives null at the end. {@code held} is the strand that the worker ran last:
     * either at its end, or at a step that cannot start yet.
     */
    Strand exchange(Worker worker, Strand held, boolean heldEnded) {
        long own = Clock.FOREVER;
        while (true) {
            long deadline;
            synchronized (this) {
                if (held == null) {
                    idle.remove(idle.lastIndexOf(worker));
                } else if (heldEnded) {
                    busy--;
                    agenda.strandEnded(held);
                } else {
                    busy--;
                    own = agenda.defer(held) ? held.startAt() : own;
                }
                held = null;
                if (agenda.finished() && !over) {
                    stop();
                }
                if (over) {
                    return null;
                }
                long now = clock.now();
                Strand strand = started ? agenda.poll(now) : null;
                if (strand != null) {
                    beginWork();
                    coverNextTime();
                    return strand;
                }
                long next = started ? agenda.nextTime() : Clock.FOREVER;
                deadline = !isCovered(next) ? next : own > now ? own : Clock.FOREVER;
                worker.deadline = deadline;
                idle.add(worker);
                restIfIdle();
            }
            clock.parkUntil(deadline);
        }
    }

    /** A step that others wait for has ended. */
    synchronized void stepEnded(Strand strand, long end) {
        agenda.stepEnded(strand, end);
    }

    /** Makes sure that an idle worker wakes in time for the next strand. */
    synchronized void coverNextTime() {
        if (over || isCovered(agenda.nextTime())) {
            return;
        }
        if (!idle.isEmpty()) {
            int choice = idle.size() - 1;
            while (choice > 0 && idle.get(choice).deadline != Clock.FOREVER) {
                choice--;
            }
            rouse(idle.get(choice));
        } else if (all.size() < MOST_WORKERS) {
            addWorker();
        }
    }

    /** The strand is about to wait for the network, perhaps for so long that the device may suspend. */
    synchronized void beginReceiving(Strand strand, boolean maySuspend, long deadline) {
        agenda.beginReceiving(strand);
        coverNextTime();
        if (maySuspend) {
            busy--;
            listening++;
            lastListenerDeadline = Math.max(lastListenerDeadline, deadline);
            restIfIdle();
        }
    }

    synchronized void endListening() {
        listening--;
        beginWork();
    }

    synchronized void endReceiving(Strand strand) {
        agenda.endReceiving(strand);
    }

    /** A state that keeps the device awake by itself has begun (+1) or is about to end (-1). */
    synchronized void awakeStates(int change) {
        wake.awakeStates(change);
    }

    synchronized void alarm() {
        if (started && !over) {
            wake.hold();
            rouseSleepers();
            restIfIdle();
        }
    }

    private void beginWork() {
        if (busy++ == 0 && wake.work()) {
            rouseSleepers();
        }
    }

    private void restIfIdle() {
        if (busy == 0 && started && !over) {
            wake.rest(nextNeeded());
        }
    }

    private long nextNeeded() {
        long next = agenda.nextTime();
        if (listening == 0) {
            return next;
        }
        // Data is overdue: stay awake for the moment that its listener needs to notice.
        if (lastListenerDeadline <= clock.now()) {
            return lastListenerDeadline;
        }
        // One alarm after the last push ends a run whose data never comes. One after each would double the wake-ups.
        return next != Clock.FOREVER ? next : Math.max(lastListenerDeadline, agenda.lastAnchor() + Patience.FULL);
    }

    private boolean isCovered(long time) {
        for (int i = idle.size() - 1; i >= 0; i--) {
            if (idle.get(i).deadline <= time) {
                return true;
            }
        }
        return time == Clock.FOREVER;
    }

    /** Parks do not count suspend, so after one each sleeper must work out its wait again. */
    private void rouseSleepers() {
        for (int i = 0; i < idle.size(); i++) {
            if (idle.get(i).deadline != Clock.FOREVER) {
                rouse(idle.get(i));
            }
        }
    }

    private void rouse(Worker worker) {
        worker.deadline = Long.MIN_VALUE;
        clock.unpark(worker.thread);
    }
}
