package org.tracemix.engine;

import java.util.ArrayList;

/** The ends of steps that other strands wait for. Each is kept only until all of those have seen it. */
final class Signals {
    private static final int BUCKETS = 1 << 16;
    private static final int POOLED = 4096;

    private final Signal[] buckets = new Signal[BUCKETS];
    private final ArrayList<Strand> receiving = new ArrayList<>(POOLED);
    private final ArrayList<Strand> awaitingTurn = new ArrayList<>(POOLED);
    private Signal free;

    private static final class Signal {
        int step;
        boolean ended;
        /** Below zero before the end, by the waits that were given up. */
        int consumersLeft;
        long end;
        Strand waiting;
        Signal next;
    }

    Signals() {
        for (int i = 0; i < POOLED; i++) {
            recycle(new Signal());
        }
    }

    /** Whether all that the strand waits for has ended. If not, {@link #ended} returns the strand later. */
    boolean pass(Strand strand) {
        while (strand.waitsLeft > 0) {
            Signal signal = find(strand.awaitedStep());
            Strand receiver = signal.ended || !strand.awaitsTurn() ? null : receiverOf(signal.step);
            if (!signal.ended && receiver == null) {
                strand.next = signal.waiting;
                signal.waiting = strand;
                if (strand.awaitsTurn()) {
                    awaitingTurn.add(strand);
                }
                return false;
            }
            strand.awaitedEnded(signal.ended ? signal.end : receiver.due);
            if (--signal.consumersLeft == 0) {
                remove(signal);
            }
        }
        return true;
    }

    /** Notes a step's end, and returns the list of strands that were waiting for it. */
    Strand ended(int step, int consumers, long end) {
        Signal signal = find(step);
        signal.ended = true;
        signal.end = end;
        signal.consumersLeft += consumers;
        if (signal.consumersLeft == 0) {
            remove(signal);
        }
        return release(signal);
    }

    void beginReceiving(Strand strand) {
        receiving.add(strand);
    }

    void endReceiving(Strand strand) {
        receiving.remove(strand);
    }

    /** A list of strands of which at least one waits for its turn after {@code receiver}, or null. */
    Strand behind(Strand receiver) {
        for (int i = 0; i < awaitingTurn.size(); i++) {
            if (receiver.hasYet(awaitingTurn.get(i).awaitedStep())) {
                return release(find(awaitingTurn.get(i).awaitedStep()));
            }
        }
        return null;
    }

    private Strand receiverOf(int step) {
        for (int i = 0; i < receiving.size(); i++) {
            if (receiving.get(i).hasYet(step)) {
                return receiving.get(i);
            }
        }
        return null;
    }

    private Strand release(Signal signal) {
        Strand waiting = signal.waiting;
        signal.waiting = null;
        for (Strand strand = waiting; strand != null; strand = strand.next) {
            if (strand.awaitsTurn()) {
                awaitingTurn.remove(strand);
            }
        }
        return waiting;
    }

    private Signal find(int step) {
        int bucket = step & (BUCKETS - 1);
        Signal signal = buckets[bucket];
        while (signal != null && signal.step != step) {
            signal = signal.next;
        }
        if (signal == null) {
            signal = free == null ? new Signal() : free;
            free = signal.next;
            signal.step = step;
            signal.ended = false;
            signal.next = buckets[bucket];
            buckets[bucket] = signal;
        }
        return signal;
    }

    private void remove(Signal signal) {
        int bucket = signal.step & (BUCKETS - 1);
        if (buckets[bucket] == signal) {
            buckets[bucket] = signal.next;
        } else {
            Signal before = buckets[bucket];
            while (before.next != signal) {
                before = before.next;
            }
            before.next = signal.next;
        }
        recycle(signal);
    }

    private void recycle(Signal signal) {
        signal.next = free;
        free = signal;
    }
}
