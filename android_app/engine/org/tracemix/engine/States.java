package org.tracemix.engine;

import java.io.IOException;

/** Enters and leaves a plan's states through the platform. */
final class States {
    private final Platform platform;
    private final Scheduler scheduler;
    private final Slices slices;
    private final String[] kinds;
    private final String[] types;

    States(Platform platform, Scheduler scheduler, Slices slices, Plan plan) {
        this.platform = platform;
        this.scheduler = scheduler;
        this.slices = slices;
        kinds = plan.text("state_kinds").split(",", -1);
        types = plan.text("state_types").split(",", -1);
    }

    Object begin(int state, long amount, long durationNs) throws IOException {
        Object handle = platform.beginState(kinds[state], types[state], amount, durationNs);
        if (handle != null && keepsAwake(state)) {
            scheduler.awakeStates(1);
            slices.awakeUntil(platform.clock().now() + durationNs);
        }
        return handle;
    }

    void end(int state, Object handle) {
        if (handle == null) {
            return;
        }
        if (keepsAwake(state)) {
            scheduler.awakeStates(-1);
        }
        platform.endState(handle);
    }

    private boolean keepsAwake(int state) {
        return kinds[state].equals("screen") || kinds[state].equals("wakelock") && types[state].equals("partial");
    }
}
