package org.tracemix.engine;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.tracemix.engine.StressInstance.Task;
import org.tracemix.engine.StressTally.Count;

/**
 * The threads that drive a dispatcher: one for its times, one for its connections, and workers for CPU and file rows.
 * Whichever has just made something due carries on with it, which spares a switch of threads. While times follow each
 * other closely, the timekeeper looks after the connections too, and the listener rests.
 */
final class StressCrew {
    private static final long JOIN_MS = 10_000;
    /** Waking a thread costs more than an exchange does, so a reply may wait this long for a wake-up that comes anyway. */
    private static final long SOON_NS = 100_000;

    private final Platform platform;
    private final Clock clock;
    private final StressDispatcher dispatcher;
    private final Bursts bursts;
    private final DummyFiles files;
    private final List<Thread> threads = new ArrayList<>();
    private final ArrayDeque<Hand> idle = new ArrayDeque<>();
    private Thread timekeeper;
    private Thread listener;
    private Thread reporter;
    private long zero;
    private long timekeeperWakes;
    private boolean timekeeperIsBusy;
    private volatile boolean listenerRests;
    private volatile Throwable crash;

    StressCrew(Platform platform, StressDispatcher dispatcher, Bursts bursts, DummyFiles files) {
        this.platform = platform;
        this.dispatcher = dispatcher;
        this.bursts = bursts;
        this.files = files;
        clock = platform.clock();
    }

    /** The calling thread is unparked whenever a period has closed, and at the end. */
    void start(long timeZero, long workers) {
        synchronized (dispatcher) {
            zero = timeZero;
            reporter = Thread.currentThread();
            dispatcher.start(zero);
            timekeeper = add(new Timekeeper(), "stress timekeeper");
            if (dispatcher.wires != null) {
                listener = add(new Listener(), "stress connections");
            }
            for (long i = 0; i < workers; i++) {
                add(new Hand(), "stress worker");
            }
        }
    }

    /** Has the timekeeper look again. */
    void nudge() {
        synchronized (dispatcher) {
            if (timekeeper != null) {
                clock.unpark(timekeeper);
            }
        }
    }

    void stop() {
        synchronized (dispatcher) {
            if (timekeeper != null) {
                dispatcher.end();
                wakeAll();
            }
        }
    }

    /** Waits for the threads to end, and passes on what made one crash. */
    void join() throws IOException {
        try {
            for (Thread thread : threads) {
                thread.join(JOIN_MS);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
        if (crash != null) {
            throw new IOException("the engine crashed: " + crash, crash);
        }
    }

    private Thread add(Member member, String name) {
        member.thread = clock.start(member, name);
        threads.add(member.thread);
        return member.thread;
    }

    private void wakeAll() {
        clock.unpark(reporter);
        for (Thread thread : threads) {
            clock.unpark(thread);
        }
        if (dispatcher.wires != null) {
            dispatcher.wires.wake();
        }
    }

    /** Ends a thread's turn at the monitor: does what is due, and wakes those who have something to do. */
    private void advance(Member member, long entered) {
        long next = dispatcher.advance();
        if (dispatcher.isOver()) {
            wakeAll();
            return;
        }
        member.takeWork();
        while (!dispatcher.work.isEmpty() && !idle.isEmpty()) {
            Hand hand = idle.pop();
            hand.task = dispatcher.work.poll();
            clock.unpark(hand.thread);
        }
        if (member.thread == timekeeper) {
            timekeeperWakes = next;
        } else if (next < timekeeperWakes) {
            timekeeperWakes = next;
            clock.unpark(timekeeper);
        }
        if (!dispatcher.closedPeriods.isEmpty()) {
            clock.unpark(reporter);
        }
        dispatcher.tally.add(Count.BUSY_NS, clock.now() - entered);
    }

    private abstract class Member implements Runnable {
        Thread thread;

        /** Waits for something and deals with it. False once the run is over. */
        abstract boolean turn() throws IOException;

        void takeWork() {}

        @Override
        public void run() {
            try {
                boolean goesOn = true;
                while (goesOn) {
                    goesOn = turn();
                }
            } catch (IOException | RuntimeException | Error failure) {
                crash = failure;
                stop();
            }
        }
    }

    private final class Timekeeper extends Member {
        @Override
        boolean turn() throws IOException {
            long wakes;
            synchronized (dispatcher) {
                long entered = clock.now();
                if (listenerRests && !dispatcher.isOver()) {
                    dispatcher.wires.poll();
                }
                advance(this, entered);
                if (dispatcher.isOver()) {
                    return false;
                }
                wakes = zero + timekeeperWakes;
                timekeeperIsBusy = wakes - clock.now() <= SOON_NS;
                if (listenerRests && !timekeeperIsBusy) {
                    listenerRests = false;
                    clock.unpark(listener);
                }
            }
            clock.parkUntil(wakes);
            return true;
        }
    }

    private final class Listener extends Member {
        @Override
        boolean turn() throws IOException {
            if (listenerRests) {
                clock.parkUntil(Clock.FOREVER);
                return !dispatcher.isOver();
            }
            dispatcher.wires.await();
            synchronized (dispatcher) {
                if (dispatcher.isOver()) {
                    return false;
                }
                long entered = clock.now();
                dispatcher.wires.serve();
                advance(this, entered);
                listenerRests = timekeeperIsBusy;
                return true;
            }
        }
    }

    private final class Hand extends Member {
        private final Payload payload = new Payload();
        private boolean entered;
        /** Set by whoever takes this worker off the idle list. */
        volatile Task task;

        @Override
        boolean turn() {
            if (!entered) {
                entered = true;
                platform.enterThread();
                synchronized (dispatcher) {
                    advance(this, clock.now());
                }
            }
            if (task == null) {
                if (dispatcher.isOver()) {
                    return false;
                }
                clock.parkUntil(Clock.FOREVER);
            } else {
                perform(task);
            }
            return true;
        }

        @Override
        void takeWork() {
            task = dispatcher.work.poll();
            if (task == null) {
                idle.push(this);
            }
        }

        private void perform(Task row) {
            int op = dispatcher.program.op[row.row];
            long began = clock.now();
            long moved = 0;
            IOException failure = null;
            try {
                moved = row.instance.over ? 0 : act(op, row.row);
            } catch (IOException refused) {
                failure = refused;
            }
            long ended = clock.now();
            synchronized (dispatcher) {
                long turnBegan = clock.now();
                task = null;
                StressTally tally = dispatcher.tally;
                tally.add(Count.IN_QUEUE_NS, began - zero - row.began);
                tally.add(op == Op.CPU ? Count.IN_CPU_NS : Count.IN_FILE_NS, ended - began);
                tally.add(op == Op.READ ? Count.FILE_READ_BYTES : Count.FILE_WRITE_BYTES, moved);
                if (failure == null) {
                    dispatcher.done(row);
                } else {
                    dispatcher.fail(row.instance, Count.FILE, failure);
                }
                advance(this, turnBegan);
            }
        }

        /** Returns the bytes moved. */
        private long act(int op, int row) throws IOException {
            StressProgram program = dispatcher.program;
            int file = program.resource[row];
            if (op == Op.CPU) {
                bursts.run(program.amount[row]);
            } else if (op == Op.OPEN) {
                files.open(file);
            } else if (op == Op.CLOSE) {
                files.close(file);
            } else if (op == Op.DELETE) {
                files.delete(file);
            } else {
                return files.use(op, file, program.extra[row], program.amount[row], payload);
            }
            return 0;
        }
    }
}
