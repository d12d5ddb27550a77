package org.tracemix.app;

import android.content.Context;
import android.os.PowerManager;
import android.os.SystemClock;
import android.util.Log;
import java.io.IOException;
import java.util.concurrent.locks.LockSupport;

/** One request of the computer. It runs on a thread of its own and ends with a final status. */
abstract class Job {
    private static final long NETWORK_PATIENCE_MS = 20_000;
    private static final long POLL_NS = 50_000_000;

    final Context context;
    final JobFolder folder;
    /** Held while the job is not measuring. */
    final PowerManager.WakeLock awake;

    Job(Context context, JobFolder folder) {
        this.context = context;
        this.folder = folder;
        awake = WakeLocks.partial(context, "job");
    }

    /** Does the work, and returns the final state. */
    abstract String work() throws Exception;

    /** Ends the work early. Called on the main thread. */
    void stop() {}

    /** Null for a job that never shows the activity. */
    Screen screen() {
        return null;
    }

    String stateText() {
        return "Working";
    }

    /** Binds the process to the wanted network, if there is one. */
    final void awaitNetwork(NetworkWatch network) {
        network.request();
        long deadlineMs = SystemClock.elapsedRealtime() + NETWORK_PATIENCE_MS;
        while (!network.isReady()) {
            if (!pause(deadlineMs)) {
                throw new Failure("no_network", "the phone has no " + network.wanted + " network");
            }
        }
    }

    /** Rests between two looks at something awaited. False once the deadline has passed. */
    boolean pause(long deadlineMs) {
        LockSupport.parkNanos(POLL_NS);
        return SystemClock.elapsedRealtime() < deadlineMs;
    }

    /** Hears that the next job may start, just before the status says so, and then that all is written. */
    interface Listener {
        void workEnded();

        void statusWritten();
    }

    final void start(final Listener listener) {
        awake.acquire();
        new Thread("job") {
            @Override
            public void run() {
                runToEnd(listener);
            }
        }.start();
    }

    private void runToEnd(Listener listener) {
        String state = "failed";
        Failure failure = null;
        try {
            Scratch.wipe(context);
            folder.writeStatus("preparing", null);
            state = work();
        } catch (Exception | Error problem) {
            Log.e(ReplayService.TAG, "job failed", problem);
            failure = Failure.of(problem);
        }
        Scratch.wipe(context); // first, since on a full phone the status needs the room
        listener.workEnded();
        try {
            folder.writeStatus(state, failure);
        } catch (IOException noWayToAnswer) {
            Log.e(ReplayService.TAG, "no status written", noWayToAnswer);
        }
        listener.statusWritten();
        awake.release();
    }
}
