package org.tracemix.app;

import android.content.Context;
import android.os.Debug;
import android.os.PowerManager;
import android.os.Process;
import android.os.SystemClock;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import org.tracemix.engine.Clock;
import org.tracemix.engine.Network;
import org.tracemix.engine.Plan;
import org.tracemix.engine.Platform;
import org.tracemix.engine.RealClock;
import org.tracemix.engine.Sockets;

/** The phone as the engine sees it. */
final class AndroidPlatform implements Platform {
    final States states;
    private final ReplayJob job;
    private final Context context;
    private final Workers workers;
    private final Alarms alarms;
    private final PowerManager.WakeLock ownLock;
    private final Clock clock = new RealClock() {
        @Override
        public long now() {
            return SystemClock.elapsedRealtimeNanos();
        }
    };

    AndroidPlatform(ReplayJob job, Plan plan, Runnable onAlarm) {
        this.job = job;
        context = job.context;
        workers = new Workers(isRecorded(plan, "foreground"));
        states = new States(context, job.callbacks, job.screen(), workers, isRecorded(plan, "screen"));
        alarms = new Alarms(context, job.callbacks, onAlarm);
        ownLock = WakeLocks.partial(context, "own");
    }

    private static boolean isRecorded(Plan plan, String kind) {
        return plan.has("recorded_states") && Arrays.asList(plan.text("recorded_states").split(",")).contains(kind);
    }

    @Override
    public Clock clock() {
        return clock;
    }

    @Override
    public Network network(String host, int port) throws IOException {
        return new Sockets(host, port);
    }

    @Override
    public File folder(String storage) {
        File home = storage.equals("external") ? Scratch.external(context) : Scratch.data(context);
        if (home == null) {
            throw new IllegalStateException("shared storage is not mounted");
        }
        return new File(home, storage);
    }

    @Override
    public long threadCpuNs() {
        return Debug.threadCpuTimeNanos();
    }

    @Override
    public long processCpuNs() {
        return Process.getElapsedCpuTime() * Clock.MILLISECOND;
    }

    @Override
    public void enterThread() {
        workers.addCurrentThread();
    }

    @Override
    public void awaitStart() throws IOException {
        job.awaitStart();
    }

    @Override
    public void started(long zero) {
        job.started(zero);
    }

    @Override
    public void tick() {
        job.battery.readIfDue();
    }

    @Override
    public void ended() {
        job.ended();
        states.close();
        alarms.close();
    }

    @Override
    public Object beginState(String kind, String type, long amount, long durationNs) {
        return states.enter(kind, type, amount, durationNs);
    }

    @Override
    public void endState(Object handle) {
        states.leave((Held) handle);
    }

    @Override
    public boolean canSuspend() {
        return true;
    }

    @Override
    public void holdAwake(boolean held) {
        if (held) {
            ownLock.acquire();
        } else {
            ownLock.release();
        }
    }

    @Override
    public void setAlarm(long at) {
        alarms.set(at);
    }
}
