package org.tracemix.engine;

import java.io.IOException;
import java.net.SocketTimeoutException;

/** A pooled thread that runs the steps of whichever strand is due. */
final class Worker implements Runnable {
    /** A longer gap between two steps means that the thread lost its core, which is no cost of the engine's. */
    private static final long MOST_STEP_OVERHEAD_NS = 20_000;
    private static final long MOST_BURST_OVERHEAD_NS = 5_000;

    final SendWatch sendWatch = new SendWatch();
    Thread thread;
    /** While idle: when the worker will look at the agenda again. */
    long deadline;

    private final Replay replay;
    private final Clock clock;
    private final Payload payload = new Payload();

    /** Of the step being run: what the log gets. */
    private long start;
    private long finished;
    private long amount;
    private int status;
    /** The part of it that earlier steps' overhead has done, and its own overhead that later bursts make up. */
    private long doneAhead;
    private long overhead;

    Worker(Replay replay) {
        this.replay = replay;
        clock = replay.platform.clock();
    }

    @Override
    public void run() {
        try {
            replay.platform.enterThread();
            Strand strand = replay.scheduler.exchange(this, null, false);
            while (strand != null) {
                boolean ended = runSteps(strand);
                long before = replay.platform.threadCpuNs();
                bookStepOverhead(clock.now());
                strand = replay.scheduler.exchange(this, strand, ended);
                replay.bursts.overhead(replay.platform.threadCpuNs() - before);
            }
        } catch (RuntimeException | Error crash) {
            replay.crashed(crash);
        }
    }

    /** Runs steps for as long as they are due. True at the strand's end. */
    private boolean runSteps(Strand strand) {
        long now = clock.now();
        while (true) {
            long began = now;
            perform(strand, began);
            finished = clock.now();
            if (replay.scheduler.isOver() && status == ActionLog.FAILED) {
                return false;
            }
            if (strand.op() == Op.PUSH && status == ActionLog.FAILED && finished < strand.due) {
                // What follows a push that cannot come still starts at its anchor, where it fails as a receive.
                strand.head += Op.RECEIVE - Op.PUSH;
                return false;
            }
            long end = finish(strand, began);
            boolean releasesOthers = strand.has(Op.AWAITED | Op.ARMS);
            if (releasesOthers) {
                replay.scheduler.stepEnded(strand, end);
            }
            if (!strand.advance(end)) {
                return true;
            }
            if (strand.waitsLeft > 0 || replay.scheduler.isOver()) {
                return false;
            }
            strand.decode();
            if (releasesOthers && strand.due <= finished) {
                replay.scheduler.coverNextTime();
            } else if (releasesOthers) {
                return false;
            }
            now = clock.now();
            if (strand.due > now) {
                return false;
            }
            bookStepOverhead(now);
        }
    }

    private void bookStepOverhead(long now) {
        replay.bursts.overhead(Math.min(now - finished, MOST_STEP_OVERHEAD_NS));
    }

    /** Logs the step, and returns its end as its successors see it: without the engine's own lateness. */
    private long finish(Strand strand, long began) {
        int op = strand.op();
        boolean absolute = strand.has(Op.ABSOLUTE);
        long lateness = (absolute ? start : began) - strand.due;
        if (op == Op.CPU) {
            long around = Math.max(0, finished - began + doneAhead - amount);
            overhead = replay.bursts.overhead(Math.min(around, MOST_BURST_OVERHEAD_NS));
        }
        long taken = Math.max(0, finished - began + doneAhead - overhead);
        // A receive starts with the arrival, and its overhead lies before that.
        long duration = op == Op.RECEIVE || op == Op.PUSH ? finished - start : taken;
        replay.log.add(strand.step, op, status, start - replay.zero, duration, lateness, amount);
        replay.heldUp(strand.heldUp);
        if (status == ActionLog.FAILED) {
            return strand.due + (op == Op.RECEIVE && !absolute ? strand.extra : 0);
        }
        return op == Op.PUSH ? finished : Math.max(strand.due, strand.gate) + taken;
    }

    private void perform(Strand strand, long began) {
        start = began;
        amount = 0;
        doneAhead = 0;
        overhead = 0;
        status = ActionLog.DONE;
        try {
            act(strand, began);
        } catch (IOException | SecurityException failure) {
            status = ActionLog.FAILED;
            if (failure instanceof SocketTimeoutException) {
                replay.patience.timedOut(clock.now());
            }
            if (!replay.scheduler.isOver() && (strand.op() != Op.PUSH || clock.now() >= strand.due)) {
                replay.failures.add(failure);
            }
        }
    }

    private void act(Strand strand, long began) throws IOException {
        int resource = strand.resource;
        switch (strand.op()) {
            case Op.CPU:
                doneAhead = replay.bursts.alreadyDone(strand.amount);
                amount = doneAhead + replay.bursts.run(strand.amount - doneAhead);
                break;
            case Op.OPEN:
                replay.files.open(resource);
                break;
            case Op.SYNC:
                replay.files.use(Op.SYNC, resource, 0, strand.amount, payload);
                amount = strand.amount;
                break;
            case Op.READ:
            case Op.WRITE:
                amount = replay.files.use(strand.op(), resource, strand.extra, strand.amount, payload);
                overhead = replay.bursts.overhead(replay.fileCallNs);
                break;
            case Op.CLOSE:
                replay.files.close(resource);
                break;
            case Op.DELETE:
                replay.files.delete(resource);
                break;
            case Op.CONNECT:
                Connection made = replay.connections.connect(resource, replay.patience.deadline(strand.due, began));
                amount = made.udp ? 0 : clock.now() - began;
                made.send(strand.extra, payload, sendWatch);
                break;
            case Op.SEND:
                replay.connections.get(resource).send(strand.amount + strand.extra, payload, sendWatch);
                amount = strand.amount;
                break;
            case Op.RECEIVE:
            case Op.PUSH:
                receive(strand, began);
                break;
            case Op.DISCONNECT:
                replay.connections.close(resource);
                break;
            case Op.STATE_ON:
                strand.state = null;
                strand.state = replay.states.begin(resource, strand.amount, strand.extra);
                status = strand.state == null ? ActionLog.NOT_EXERCISED : status;
                amount = strand.amount;
                break;
            case Op.STATE_OFF:
                replay.states.end(resource, strand.state);
                break;
            default:
                break;
        }
    }

    private void receive(Strand strand, long began) throws IOException {
        boolean absolute = strand.has(Op.ABSOLUTE);
        long planned = absolute ? strand.due : strand.due + strand.extra;
        // A late request makes its reply late, by the host's wait at most.
        long wait = absolute ? Math.min(strand.extra, Math.max(0, began - planned)) : strand.extra;
        long expected = Math.max(planned, began + wait);
        long limit = replay.patience.deadline(Math.max(planned, strand.planned), Math.max(expected, strand.planned));
        Connection connection = replay.connections.get(strand.resource);
        connection.ask(strand.amount);
        boolean maySuspend = expected - began > WakePolicy.NEAR;
        replay.scheduler.beginReceiving(strand, maySuspend, limit);
        try {
            try {
                awaitFirst(strand, connection, limit);
            } finally {
                if (maySuspend) {
                    replay.scheduler.endListening();
                }
            }
            start = connection.firstArrival;
            connection.awaitRest(strand.amount, limit, Patience.FULL, payload);
            replay.patience.heard();
        } finally {
            amount = connection.got;
            replay.scheduler.endReceiving(strand);
        }
    }

    /** A recorded wait for data includes its program's waking up, so the engine's own is overhead. */
    private void awaitFirst(Strand strand, Connection connection, long limit) throws IOException {
        if (strand.extra == 0) {
            connection.awaitFirst(strand.amount, limit, payload);
            return;
        }
        long before = replay.platform.threadCpuNs();
        connection.awaitFirst(strand.amount, limit, payload);
        overhead = replay.bursts.overhead(Math.min(replay.platform.threadCpuNs() - before, MOST_STEP_OVERHEAD_NS));
    }
}
