package org.tracemix.engine;

import java.util.ArrayDeque;

/**
 * Queued mode: a number of users, each of whom fires a sequence, waits for it, thinks, and fires the next.
 *
 * <p>For a wanted rate X, a user who is done takes the next free slot on a grid of 1/X. By Little's law the N users then
 * think for N/X - R on average, whatever the response time R turns out to be, and their phases stay spread.
 */
final class StressUsers implements StressArrivals {
    private static final double SMOOTHING = 0.01;

    private final StressSchedule schedule;
    private final long durationNs;
    private final long thinkNs;
    private final double wantedRate;
    /** The due times of the users who think, in order. */
    private final ArrayDeque<Long> thinking = new ArrayDeque<>();
    private int busy;
    private int users;
    private long nextStep;
    private long gridStart;
    private long slotsTaken;
    private double responseNs;

    StressUsers(StressSchedule schedule, Plan plan) {
        this.schedule = schedule;
        durationNs = plan.number("duration_ns");
        thinkNs = plan.number("think_ns");
        wantedRate = Double.parseDouble(plan.text("wanted_rate"));
        responseNs = plan.number("mean_length_ns");
    }

    @Override
    public long firstDue() {
        Long first = thinking.peekFirst();
        return first == null || first >= durationNs ? Clock.FOREVER : first;
    }

    @Override
    public void take() {
        thinking.removeFirst();
        busy++;
    }

    @Override
    public void ended(long now, long delay) {
        busy--;
        responseNs += SMOOTHING * (delay - responseNs);
        if (busy + thinking.size() < users) {
            book(wantedRate > 0 ? nextSlot(now) : now + thinkNs);
        }
    }

    @Override
    public long follow(long now) {
        if (now >= nextStep && now < durationNs) {
            int level = (int) schedule.levelAt(now);
            if (level != users) {
                users = level;
                spread(now, nextStep);
            }
            nextStep = schedule.nextStep(now);
        }
        return nextStep > now && nextStep < durationNs ? nextStep : Clock.FOREVER;
    }

    @Override
    public void rescheduled(long from) {
        nextStep = Math.min(nextStep, from);
    }

    @Override
    public void describe(StressTally tally, long from, long until) {
        if (wantedRate > 0) {
            tally.counts.put("target", wantedBefore(until) - wantedBefore(from));
        }
        long waiting = 0;
        for (long due : thinking) {
            waiting += due < Math.min(until, durationNs) ? 1 : 0;
        }
        tally.gauges.put("waiting", waiting);
        tally.gauges.put("users", (long) users);
    }

    /** Gives all who think new, evenly spaced turns. Those who are overdue keep theirs. */
    private void spread(long now, long stepAt) {
        while (!thinking.isEmpty() && thinking.peekLast() > now) {
            thinking.removeLast();
            slotsTaken--;
        }
        int count = users - busy - thinking.size();
        double spacing = thinkNs == 0 ? 0 : (thinkNs + responseNs) / Math.max(1, users);
        for (int i = 0; i < count; i++) {
            book(wantedRate > 0 ? nextSlot(stepAt) : stepAt + (long) (i * spacing));
        }
    }

    private long nextSlot(long earliest) {
        long slot = gridStart + (long) Math.min(durationNs, slotsTaken * (Clock.SECOND / wantedRate));
        if (slot < earliest) {
            gridStart = earliest;
            slotsTaken = 0;
        }
        slotsTaken++;
        return Math.max(slot, earliest);
    }

    private void book(long due) {
        thinking.addLast(thinking.isEmpty() ? due : Math.max(due, thinking.peekLast()));
    }

    private long wantedBefore(long time) {
        return Math.round(wantedRate * Math.min(time, durationNs) / Clock.SECOND);
    }
}
