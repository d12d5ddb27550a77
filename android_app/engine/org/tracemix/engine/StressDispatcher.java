package org.tracemix.engine;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import org.tracemix.engine.StressInstance.Task;
import org.tracemix.engine.StressTally.Count;

/**
 * Starts sequences when they are due and takes each through its rows. It never blocks and has no thread, so a sequence
 * in flight costs only memory, and a slow device or host cannot hold the next one up. Its monitor guards it, its wires
 * and its queue of work. Times count from time zero.
 */
final class StressDispatcher {
    private static final int MOST_CONNECTIONS = 10_000;
    /** For the dummy files and the runtime. Android 8 allows a process only 1,024 in all. */
    private static final int OTHER_DESCRIPTORS = 600;
    private static final int MOST_ROWS_IN_FLIGHT = 4_000_000;
    private static final long SWEEP_NS = 100 * Clock.MILLISECOND;
    /** After this many rows, other threads get their chance at the monitor. */
    private static final int BATCH = 32;

    final StressProgram program;
    final long mostConnections =
            Math.max(1, Math.min(MOST_CONNECTIONS, OwnProcess.mostDescriptors(Integer.MAX_VALUE) - OTHER_DESCRIPTORS));
    /** CPU and file rows that wait for a worker. */
    final ArrayDeque<Task> work = new ArrayDeque<>();
    final ArrayDeque<StressTally> closedPeriods = new ArrayDeque<>();
    final Failures failures = new Failures();
    StressTally tally = new StressTally(0);
    StressWires wires;

    private final Clock clock;
    private final StressSchedule schedule;
    private final StressArrivals arrivals;
    private final long durationNs;
    private final long intervalNs;
    private final long timeoutNs;
    private final long mostInFlight;
    private final PriorityQueue<Task> timed = new PriorityQueue<>();
    private final Set<StressInstance> inFlight = new LinkedHashSet<>();
    private long zero;
    private int nextSequence;
    private int rowsInFlight;
    private int connectionsInFlight;
    private long nextSweep;
    private volatile boolean over;

    StressDispatcher(Clock clock, Plan plan) {
        this.clock = clock;
        program = new StressProgram(plan);
        schedule = new StressSchedule(plan);
        durationNs = plan.number("duration_ns");
        intervalNs = plan.number("interval_ns");
        timeoutNs = plan.number("timeout_ns");
        mostInFlight = plan.number("in_flight");
        String mode = plan.text("mode");
        arrivals = mode.equals("queued")
                ? new StressUsers(schedule, plan)
                : new StressArrivals.AtRate(schedule, mode.equals("explosive"), durationNs);
    }

    void start(long timeZero) {
        zero = timeZero;
    }

    boolean isOver() {
        return over;
    }

    /** The time, with every period that has ended by now closed. */
    long now() {
        long now = clock.now() - zero;
        while (now >= tally.from + intervalNs && !over) {
            closePeriod(tally.from + intervalNs);
        }
        return now;
    }

    /** Does what is due, and returns when there is more to do. */
    long advance() {
        long now = now();
        if (now < 0 || over) {
            return over ? Clock.FOREVER : 0;
        }
        long next = arrivals.follow(now);
        if (now >= nextSweep) {
            sweep(now);
        }
        for (int i = 0; i < BATCH && (issueFirst(now) || admitFirst(now)); i++) {
            now = now();
        }
        long firstDue = arrivals.firstDue();
        if (now >= durationNs && inFlight.isEmpty() && firstDue == Clock.FOREVER) {
            end();
            return Clock.FOREVER;
        }
        next = Math.min(next, Math.min(tally.from + intervalNs, now < durationNs ? durationNs : Clock.FOREVER));
        next = Math.min(next, timed.isEmpty() ? Clock.FOREVER : timed.peek().due);
        next = Math.min(next, inFlight.isEmpty() ? Clock.FOREVER : nextSweep);
        return Math.min(next, hasRoom() || firstDue == Clock.FOREVER ? firstDue : firstDue + timeoutNs);
    }

    /** Closes the last period. What is still outstanding stays in its gauges. */
    void end() {
        long now = now();
        if (!over && now > tally.from) {
            closePeriod(now);
        }
        over = true;
    }

    /** Sets the level from the next whole second on, and returns that time. With {@code holdNs}, 0 follows. */
    long change(double level, long holdNs) {
        long at = Math.max(0, Math.floorDiv(now(), Clock.SECOND) + 1) * Clock.SECOND;
        schedule.change(at, level);
        if (holdNs > 0) {
            schedule.change(at + holdNs, 0);
        }
        arrivals.rescheduled(at);
        return at;
    }

    /** A row has ended. Its followers count their pauses from there, less the engine's lateness in beginning it. */
    void done(Task task) {
        StressInstance instance = task.instance;
        if (instance.over) {
            return;
        }
        long now = now();
        long end = task.due + now - task.began;
        for (int i = program.firstFollower[task.row]; i < program.firstFollower[task.row + 1]; i++) {
            int row = program.followers[i];
            int own = row - instance.firstRow;
            instance.ready[own] = Math.max(instance.ready[own], end);
            if (--instance.waits[own] == 0) {
                timed.add(new Task(instance, row, instance.ready[own] + program.pauseNs[row]));
            }
        }
        if (--instance.rowsLeft == 0) {
            tally.ok.add(now - instance.due);
            retire(instance, now);
        }
    }

    void fail(StressInstance instance, Count reason, IOException cause) {
        if (instance.over) {
            return;
        }
        long now = now();
        if (cause != null) {
            failures.add(cause);
        }
        tally.add(reason, 1);
        tally.failed.add(now - instance.due);
        retire(instance, now);
        for (StressWire wire : instance.wires) {
            if (wire != null) {
                wires.abandon(wire, now);
            }
        }
    }

    private boolean issueFirst(long now) {
        if (timed.isEmpty() || timed.peek().due > now) {
            return false;
        }
        Task task = timed.poll();
        task.began = now;
        int op = program.op[task.row];
        if (task.instance.over) {
            return true;
        } else if (op < Op.CONNECT) {
            work.add(task);
        } else if (op <= Op.DISCONNECT) {
            wires.begin(task);
        } else {
            done(task);
        }
        return true;
    }

    private boolean admitFirst(long now) {
        long due = arrivals.firstDue();
        boolean expired = due != Clock.FOREVER && now - due >= timeoutNs;
        if (due > now || !(expired || hasRoom())) {
            tally.add(Count.HELD_BACK, due > now ? 0 : 1);
            return false;
        }
        int sequence = nextSequence;
        nextSequence = (sequence + 1) % program.sequences;
        arrivals.take();
        tally.add(Count.IN_START_NS, now - due);
        if (expired) {
            tally.add(Count.NOT_STARTED, 1);
            tally.failed.add(now - due);
            arrivals.ended(now, now - due);
            return true;
        }
        tally.add(Count.SENT, 1);
        StressInstance instance = new StressInstance(program, sequence, due, now + program.lengthNs[sequence] + timeoutNs);
        inFlight.add(instance);
        rowsInFlight += instance.waits.length;
        connectionsInFlight += instance.wires.length;
        for (int own = 0; own < instance.waits.length; own++) {
            if (instance.waits[own] == 0) {
                int row = instance.firstRow + own;
                timed.add(new Task(instance, row, now + program.pauseNs[row]));
            }
        }
        return true;
    }

    private boolean hasRoom() {
        return inFlight.isEmpty()
                || (inFlight.size() < mostInFlight
                        && rowsInFlight + program.rows(nextSequence) <= MOST_ROWS_IN_FLIGHT
                        && connectionsInFlight + program.connections(nextSequence) <= mostConnections);
    }

    private void retire(StressInstance instance, long now) {
        instance.over = true;
        inFlight.remove(instance);
        rowsInFlight -= instance.waits.length;
        connectionsInFlight -= instance.wires.length;
        arrivals.ended(now, now - instance.due);
    }

    private void sweep(long now) {
        nextSweep = now + Math.min(SWEEP_NS, timeoutNs / 4);
        List<StressInstance> late = new ArrayList<>();
        for (StressInstance instance : inFlight) {
            if (now >= instance.deadline) {
                late.add(instance);
            }
        }
        for (StressInstance instance : late) {
            fail(instance, Count.TIMEOUT, null);
        }
        while (!work.isEmpty() && work.peek().instance.over) {
            work.poll();
        }
        if (wires != null) {
            wires.trim(now);
        }
    }

    private void closePeriod(long until) {
        tally.until = until;
        arrivals.describe(tally, tally.from, until);
        tally.gauges.put("in_flight", (long) inFlight.size());
        tally.gauges.put("connections", wires == null ? 0L : wires.open);
        closedPeriods.add(tally);
        tally = new StressTally(until);
    }
}
