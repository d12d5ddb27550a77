package org.tracemix.engine;

/** The ends of steps that other strands wait for. Each is kept only until all of those have seen it. */
final class Signals {
    private static final int BUCKETS = 1 << 16;
    private static final int POOLED = 4096;

    private final Signal[] buckets = new Signal[BUCKETS];
    private Signal free;

    private static final class Signal {
        int step;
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
            if (signal.consumersLeft == 0) {
                strand.next = signal.waiting;
                signal.waiting = strand;
                return false;
            }
            strand.awaitedEnded(signal.end);
            if (--signal.consumersLeft == 0) {
                remove(signal);
            }
        }
        return true;
    }

    /** Notes a step's end, and returns the list of strands that were waiting for it. */
    Strand ended(int step, int consumers, long end) {
        Signal signal = find(step);
        signal.consumersLeft = consumers;
        signal.end = end;
        Strand waiting = signal.waiting;
        signal.waiting = null;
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
