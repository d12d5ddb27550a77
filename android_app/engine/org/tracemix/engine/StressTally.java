package org.tracemix.engine;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The statistics of one period, as replayer/stress/periods.py reads them. */
final class StressTally {
    /** What is counted for each sequence or row. The first four are the reasons for a failure. */
    enum Count {
        TIMEOUT, NOT_STARTED, NETWORK, FILE,
        SENT, HELD_BACK, BUSY_NS, IN_START_NS, IN_QUEUE_NS, IN_CPU_NS, IN_FILE_NS, IN_NET_NS,
        NET_SEND_BYTES, NET_RECV_BYTES, FILE_READ_BYTES, FILE_WRITE_BYTES
    }

    final Delays ok = new Delays();
    final Delays failed = new Delays();
    final Map<String, Long> counts = new LinkedHashMap<>();
    final Map<String, Long> gauges = new LinkedHashMap<>();
    final long from;
    long until;

    private final long[] sums = new long[Count.values().length];

    StressTally(long from) {
        this.from = from;
    }

    void add(Count count, long amount) {
        sums[count.ordinal()] += amount;
    }

    Map<String, Object> record() {
        for (Count count : Count.values()) {
            counts.put(count.name().toLowerCase(java.util.Locale.ROOT), sums[count.ordinal()]);
        }
        Map<String, Object> record = new LinkedHashMap<>();
        record.put("event", "period");
        record.put("t_ns", from);
        record.put("dur_ns", until - from);
        record.put("counts", counts);
        record.put("gauges", gauges);
        record.put("ok", ok.record());
        record.put("failed", failed.record());
        return record;
    }

    /** A histogram with 64 buckets for each power of two, made a power at a time as they are needed. */
    static final class Delays {
        private static final int SUB_BITS = 6;
        private static final int SUB = 1 << SUB_BITS;

        private final long[][] buckets = new long[Long.SIZE][];
        private long count;
        private double total;
        private long least = Long.MAX_VALUE;
        private long most;

        void add(long ns) {
            int shift = Math.max(0, Long.SIZE - 1 - Long.numberOfLeadingZeros(ns) - SUB_BITS);
            int bucket = (shift << SUB_BITS) + (int) (ns >> shift);
            if (buckets[bucket / SUB] == null) {
                buckets[bucket / SUB] = new long[SUB];
            }
            buckets[bucket / SUB][bucket % SUB]++;
            count++;
            total += ns;
            least = Math.min(least, ns);
            most = Math.max(most, ns);
        }

        Map<String, Object> record() {
            List<Long> pairs = new ArrayList<>();
            for (int power = 0; power < buckets.length; power++) {
                for (int i = 0; buckets[power] != null && i < SUB; i++) {
                    if (buckets[power][i] > 0) {
                        pairs.add((long) power * SUB + i);
                        pairs.add(buckets[power][i]);
                    }
                }
            }
            Map<String, Object> record = new LinkedHashMap<>();
            record.put("count", count);
            record.put("total", total);
            record.put("least", least);
            record.put("most", most);
            record.put("buckets", pairs);
            return record;
        }
    }
}
