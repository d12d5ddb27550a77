package org.tracemix.engine;

import java.util.Map;

/**
 * Decides when the engine holds its own wake lock: only while work runs, or the next action is too near for an alarm.
 * The scheduler's lock guards it.
 */
final class WakePolicy {
    /** Suspending and resuming would cost more than staying awake for a pause this short. */
    static final long NEAR = 250 * Clock.MILLISECOND;
    /** An alarm comes this much early, to leave time for resuming and delivery. */
    private static final long LEAD = 30 * Clock.MILLISECOND;
    /** Android fires no alarm sooner than 5 s after it was set. */
    private static final long LEAST_NOTICE = 5100 * Clock.MILLISECOND;
    private static final int ARMED_AHEAD = 64;

    private final Platform platform;
    private final Clock clock;
    private final boolean suspends;
    /** The times after a pause at which the plan is known to need the device. */
    private final long[] planned;
    private final long[] armed = new long[4 * ARMED_AHEAD];
    private int armedCount;
    private int nextPlanned;
    private long zero;
    private boolean held;
    private boolean working;
    private int awakeStates;
    private long since;
    private long heldNs;
    private long aloneNs;
    private int alarms;

    /** The lock is held at the start, and again after {@link #end}. */
    WakePolicy(Platform platform, long[] planned, boolean suspends) {
        this.platform = platform;
        this.planned = planned;
        this.suspends = suspends;
        clock = platform.clock();
        held = suspends;
    }

    void start(long timeZero) {
        zero = timeZero;
        since = timeZero;
        if (suspends) {
            armAhead(clock.now());
        }
    }

    /** Work begins. True if the device may have been suspended until now. */
    boolean work() {
        if (!suspends) {
            return false;
        }
        boolean wasFree = !held && awakeStates == 0;
        account();
        working = true;
        if (wasFree) {
            set(true);
        }
        return wasFree;
    }

    /** No work runs, and the device is next needed at {@code next}. */
    void rest(long next) {
        if (!suspends) {
            return;
        }
        long now = account();
        working = false;
        if (next <= now + NEAR) {
            set(held || awakeStates == 0);
            return;
        }
        armAhead(now);
        set(!(awakeStates > 0 || next == Clock.FOREVER || hasAlarm(next) || arm(next, now)));
    }

    void hold() {
        if (suspends) {
            account();
            set(true);
        }
    }

    void awakeStates(int change) {
        if (change < 0) {
            hold();
        }
        awakeStates += change;
    }

    void end(Map<String, Object> result) {
        hold();
        if (suspends) {
            result.put("own_lock_ns", heldNs);
            result.put("own_lock_alone_ns", aloneNs);
            result.put("alarms", alarms);
        }
    }

    private void armAhead(long now) {
        int kept = 0;
        for (int i = 0; i < armedCount; i++) {
            if (armed[i] > now) {
                armed[kept++] = armed[i];
            }
        }
        armedCount = kept;
        while (armedCount < ARMED_AHEAD && nextPlanned < planned.length) {
            long time = zero + planned[nextPlanned++];
            if (!hasAlarm(time)) {
                arm(time, now);
            }
        }
    }

    private boolean hasAlarm(long time) {
        for (int i = 0; i < armedCount; i++) {
            if (armed[i] <= time && armed[i] >= time - NEAR) {
                return true;
            }
        }
        return false;
    }

    private boolean arm(long time, long now) {
        if (time - LEAD < now + LEAST_NOTICE || armedCount == armed.length) {
            return false;
        }
        armed[armedCount++] = time - LEAD;
        platform.setAlarm(time - LEAD);
        alarms++;
        return true;
    }

    private void set(boolean hold) {
        if (hold != held) {
            held = hold;
            platform.holdAwake(hold);
        }
    }

    private long account() {
        long now = clock.now();
        if (now > since) {
            heldNs += held ? now - since : 0;
            aloneNs += held && !working && awakeStates == 0 ? now - since : 0;
            since = now;
        }
        return now;
    }
}
