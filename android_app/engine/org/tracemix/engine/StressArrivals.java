package org.tracemix.engine;

/** When sequences become due. An arrival that cannot start stays the first, and keeps its due time. */
interface StressArrivals {
    /** The due time of the first arrival that has not been taken, or FOREVER. */
    long firstDue();

    void take();

    /** A sequence that was taken has ended, well or badly, after this delay. */
    void ended(long now, long delay);

    /** Follows the schedule up to {@code now}, and returns when it next needs to. */
    long follow(long now);

    /** The schedule has changed from this time on, which lies ahead. */
    void rescheduled(long from);

    /** Adds what it knows of the period between these times. */
    void describe(StressTally tally, long from, long until);

    /** Arrivals at the schedule's rate, whatever becomes of them. Those that wait take no memory. */
    final class AtRate implements StressArrivals {
        private final StressSchedule schedule;
        private final boolean explosive;
        private final long durationNs;
        private long taken;
        private long firstDue;

        AtRate(StressSchedule schedule, boolean explosive, long durationNs) {
            this.schedule = schedule;
            this.explosive = explosive;
            this.durationNs = durationNs;
            findFirst();
        }

        @Override
        public long firstDue() {
            return firstDue;
        }

        @Override
        public void take() {
            taken++;
            findFirst();
        }

        @Override
        public void ended(long now, long delay) {}

        @Override
        public long follow(long now) {
            return Clock.FOREVER;
        }

        @Override
        public void rescheduled(long from) {
            findFirst();
        }

        private void findFirst() {
            if (taken >= schedule.countBefore(durationNs)) {
                firstDue = Clock.FOREVER;
                return;
            }
            firstDue = schedule.dueOf(taken);
            if (explosive) {
                // By the count and not by the time, which rounding could put a nanosecond into the second before.
                firstDue -= firstDue % Clock.SECOND;
                firstDue += taken < dueBefore(firstDue + 1) ? 0 : Clock.SECOND;
            }
        }

        @Override
        public void describe(StressTally tally, long from, long until) {
            tally.counts.put("target", dueBefore(until) - dueBefore(from));
            tally.gauges.put("waiting", Math.max(0, dueBefore(until) - taken));
        }

        private long dueBefore(long time) {
            long until = explosive ? (time + Clock.SECOND - 1) / Clock.SECOND * Clock.SECOND : time;
            return schedule.countBefore(Math.min(until, durationNs));
        }
    }
}
