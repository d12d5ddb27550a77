package org.tracemix.engine;

import java.util.PriorityQueue;

/** Which strand is due next. It knows no threads and no clock; the scheduler's lock guards it. */
final class Agenda {
    private static final int POOLED = 2048;

    private final byte[] code;
    private final long[] anchors;
    private final int[] firstStrand;
    private final int[] codeOffset;
    private final int[] firstStep;
    private final int[] listening;
    /** Sequences below this number start by the clock, in order. The others start with a push. */
    private final int timedSequences;
    private final Signals signals = new Signals();
    private final PriorityQueue<Strand> queue = new PriorityQueue<>(POOLED);
    private Strand free;
    private long zero;
    private int nextSequence;
    private int strandsLeft;
    private long lastAnchor;

    Agenda(Plan plan) {
        code = plan.bytes("code");
        anchors = plan.longs("sequence_time");
        firstStrand = plan.ints("sequence_strand");
        codeOffset = plan.ints("strand_code");
        firstStep = plan.ints("strand_step");
        listening = plan.ints("listening");
        timedSequences = (int) plan.number("timed_sequences");
        strandsLeft = codeOffset.length;
        for (long anchor : anchors) {
            lastAnchor = Math.max(lastAnchor, anchor);
        }
        for (int i = 0; i < POOLED; i++) {
            recycle(new Strand(code));
        }
    }

    int steps() {
        return firstStep[codeOffset.length];
    }

    void start(long timeZero) {
        zero = timeZero;
        for (int sequence : listening) {
            activate(sequence);
        }
    }

    boolean finished() {
        return strandsLeft == 0;
    }

    /** When the last sequence is planned to start, be it by the clock or with a push. */
    long lastAnchor() {
        return zero + lastAnchor;
    }

    long nextTime() {
        return Math.min(nextAnchor(), queue.isEmpty() ? Clock.FOREVER : queue.peek().startAt());
    }

    /** A strand that is due by {@code now}, or null. */
    Strand poll(long now) {
        // One sequence at a time, so that a backlog takes no memory.
        while (nextAnchor() <= now && nextAnchor() == nextTime()) {
            activate(nextSequence++);
        }
        return !queue.isEmpty() && queue.peek().startAt() <= now ? queue.poll() : null;
    }

    /** Takes a strand whose step cannot start yet. True if it now waits only for its time. */
    boolean defer(Strand strand) {
        if (!strand.decoded) {
            if (!signals.pass(strand)) {
                return false;
            }
            strand.decode();
        }
        return queue.add(strand);
    }

    /** Lets go of all that waited for the strand's current step. */
    void stepEnded(Strand strand, long end) {
        if (strand.consumers > 0) {
            deferAll(signals.ended(strand.step, strand.consumers, end));
        }
        if (strand.armedSequence >= 0) {
            activate(strand.armedSequence);
        }
    }

    /** A thread that waits for the network holds nothing, so those that wait for their turn after it go first. */
    void beginReceiving(Strand strand) {
        signals.beginReceiving(strand);
        for (Strand waiting = signals.behind(strand); waiting != null; waiting = signals.behind(strand)) {
            deferAll(waiting);
        }
    }

    void endReceiving(Strand strand) {
        signals.endReceiving(strand);
    }

    void strandEnded(Strand strand) {
        strandsLeft--;
        recycle(strand);
    }

    private void deferAll(Strand first) {
        Strand waiting = first;
        while (waiting != null) {
            Strand next = waiting.next;
            defer(waiting);
            waiting = next;
        }
    }

    private long nextAnchor() {
        return nextSequence < timedSequences ? zero + anchors[nextSequence] : Clock.FOREVER;
    }

    private void activate(int sequence) {
        for (int i = firstStrand[sequence]; i < firstStrand[sequence + 1]; i++) {
            Strand strand = free == null ? new Strand(code) : free;
            free = strand.next;
            strand.begin(codeOffset[i], firstStep[i], firstStep[i + 1] - firstStep[i], zero + anchors[sequence]);
            defer(strand);
        }
    }

    private void recycle(Strand strand) {
        strand.next = free;
        free = strand;
    }
}
