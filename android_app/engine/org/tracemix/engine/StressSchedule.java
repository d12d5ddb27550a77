package org.tracemix.engine;

import java.util.Arrays;

/**
 * The level of load over time: the model's segments, until the first change takes over. Every answer is computed from
 * time zero and never from the one before, so nothing drifts.
 */
final class StressSchedule {
    /** Keeps a sum that should be whole, but for rounding, on the right side of its number. */
    private static final double SLACK = 1e-5;

    private final Steps model = new Steps();
    private final Steps changes = new Steps();
    private final long cycleNs;
    private final double cycleSum;

    StressSchedule(Plan plan) {
        long[] from = plan.longs("segment_ns");
        long[] level = plan.longs("segment_level");
        for (int i = 0; i < from.length; i++) {
            model.add(from[i], Double.longBitsToDouble(level[i]), i == 0 ? 0 : model.sumAt(from[i]));
        }
        cycleNs = plan.number("cycle_ns");
        cycleSum = model.sumAt(cycleNs);
        from = plan.longs("change_ns");
        level = plan.longs("change_level");
        for (int i = 0; i < from.length; i++) {
            change(from[i], Double.longBitsToDouble(level[i]));
        }
    }

    /** From {@code at} on the level is this, whatever was planned for later. */
    void change(long at, double level) {
        double sum = sumAt(at);
        changes.size = changes.indexAt(at - 1) + 1;
        changes.add(at, level, sum);
    }

    double levelAt(long time) {
        int change = changes.indexAt(time);
        return change >= 0 ? changes.level[change] : model.level[model.indexAt(inCycle(time))];
    }

    /** The first time after {@code time} at which the level may be another. */
    long nextStep(long time) {
        int change = changes.indexAt(time);
        long next = change + 1 < changes.size ? changes.from[change + 1] : Clock.FOREVER;
        int segment = model.indexAt(inCycle(time)) + 1;
        if (change >= 0 || (segment == model.size && cycleNs == 0)) {
            return next;
        }
        return Math.min(next, time - inCycle(time) + (segment < model.size ? model.from[segment] : cycleNs));
    }

    /** With the level as a rate: how many evenly spread arrivals are due before {@code time}. */
    long countBefore(long time) {
        return (long) Math.ceil(sumAt(time) - SLACK);
    }

    /** When the arrival of this number, counted from 0, is due. */
    long dueOf(long number) {
        if (changes.size > 0 && number + SLACK >= changes.sum[0]) {
            return changes.timeOf(number);
        }
        if (cycleNs == 0 || cycleSum == 0) {
            return model.timeOf(number);
        }
        long cycles = (long) ((number + SLACK) / cycleSum);
        return cycles * cycleNs + Math.min(cycleNs, model.timeOf(number - cycles * cycleSum));
    }

    private double sumAt(long time) {
        if (changes.indexAt(time) >= 0) {
            return changes.sumAt(time);
        }
        return (cycleNs == 0 ? 0 : time / cycleNs * cycleSum) + model.sumAt(inCycle(time));
    }

    private long inCycle(long time) {
        return cycleNs == 0 ? time : time % cycleNs;
    }

    /** A step function with its integral. */
    private static final class Steps {
        long[] from = new long[8];
        double[] level = new double[8];
        double[] sum = new double[8];
        int size;

        void add(long at, double newLevel, double sumSoFar) {
            if (size == from.length) {
                from = Arrays.copyOf(from, 2 * size);
                level = Arrays.copyOf(level, 2 * size);
                sum = Arrays.copyOf(sum, 2 * size);
            }
            from[size] = at;
            level[size] = newLevel;
            sum[size++] = sumSoFar;
        }

        /** The step that holds at {@code time}, or -1 before the first. */
        int indexAt(long time) {
            int found = Arrays.binarySearch(from, 0, size, time);
            return found >= 0 ? found : -found - 2;
        }

        double sumAt(long time) {
            int i = indexAt(time);
            return sum[i] + level[i] * ((double) (time - from[i]) / Clock.SECOND);
        }

        long timeOf(double wanted) {
            int low = 0;
            for (int high = size; high - low > 1; ) {
                int middle = (low + high) >>> 1;
                if (sum[middle] <= wanted + SLACK) {
                    low = middle;
                } else {
                    high = middle;
                }
            }
            double after = Math.max(0, wanted - sum[low]) / level[low] * Clock.SECOND;
            return after < Clock.FOREVER / 2 ? from[low] + Math.round(after) : Clock.FOREVER;
        }
    }
}
