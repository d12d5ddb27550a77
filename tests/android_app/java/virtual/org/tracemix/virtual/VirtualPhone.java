package org.tracemix.virtual;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import org.tracemix.engine.Clock;
import org.tracemix.engine.Engine;
import org.tracemix.engine.Json;
import org.tracemix.engine.Network;
import org.tracemix.engine.Plan;
import org.tracemix.engine.Platform;

/**
 * Runs FOLDER/plan against FOLDER/script on the virtual clock, with Android's rules for alarms and wake locks, and
 * prints the system's own account of it. CPU bursts take virtual time in a plan of fixed CPU time.
 */
public class VirtualPhone implements Platform {
    private static final long LEAST_NOTICE_NS = 5 * Clock.SECOND;
    private static final int MOST_ALARMS = 500;
    private static final long CPU_STEP_NS = 100_000;

    protected final VirtualClock clock;
    private final File folder;
    private final Plan plan;
    private final Engine engine;
    private final boolean timesCpu;
    private final ThreadLocal<long[]> cpuNs = ThreadLocal.withInitial(() -> new long[1]);
    private final Map<String, Object> account = new LinkedHashMap<>();
    private long countedUntil = Clock.FOREVER;
    private boolean ownLock;
    private int replayedLocks;
    private int pendingAlarms;
    private long ownLockNs;
    private long addedNs;
    private long alarms;

    public VirtualPhone(File folder) throws IOException {
        Random resumes = new Random(1);
        clock = new VirtualClock(() -> (10 + resumes.nextInt(51)) * Clock.MILLISECOND);
        this.folder = folder;
        plan = Plan.read(new File(folder, "plan"));
        timesCpu = plan.text("cpu").equals("time");
        engine = new Engine(this, plan, folder);
    }

    public static void main(String[] args) throws IOException {
        VirtualPhone phone = new VirtualPhone(new File(args[0]));
        phone.account.put("state", phone.engine.run());
        System.out.println(Json.text(phone.account));
    }

    @Override
    public Clock clock() {
        return clock;
    }

    @Override
    public Network network(String host, int port) throws IOException {
        return new VirtualHost(clock, plan, new File(folder, "script").toPath());
    }

    @Override
    public File folder(String storage) {
        return new File(folder, "dummies");
    }

    @Override
    public long threadCpuNs() {
        if (timesCpu) {
            clock.work(CPU_STEP_NS);
            cpuNs.get()[0] += CPU_STEP_NS;
        }
        return cpuNs.get()[0];
    }

    @Override
    public long processCpuNs() {
        return 0;
    }

    @Override
    public void enterThread() {}

    @Override
    public void awaitStart() {}

    /** Empties the plan's file, so that an engine that still needed it would fail. */
    @Override
    public synchronized void started(long zero) {
        try {
            new FileOutputStream(new File(folder, "plan")).close();
        } catch (IOException unwritable) {
            throw new UncheckedIOException(unwritable);
        }
        countedUntil = zero;
        clock.lock(-1);
    }

    @Override
    public void tick() {}

    @Override
    public void ended() {
        clock.lock(1);
        closeAccount();
        // The engine joins its workers outside the clock, so they must get past their last look at the CPU time now.
        clock.work(Clock.SECOND);
    }

    private synchronized void closeAccount() {
        count();
        System.gc();
        account.put("heap_bytes", Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
        account.put("asleep_ns", clock.asleepNs());
        account.put("own_lock_ns", ownLockNs);
        account.put("added_awake_ns", addedNs);
        account.put("alarms", alarms);
        account.put("locks_left", replayedLocks);
    }

    @Override
    public synchronized Object beginState(String kind, String type, long amount, long durationNs) {
        boolean keepsAwake = kind.equals("wakelock") || kind.equals("screen");
        replayedLock(keepsAwake ? 1 : 0);
        return keepsAwake;
    }

    @Override
    public synchronized void endState(Object keptAwake) {
        replayedLock((Boolean) keptAwake ? -1 : 0);
    }

    @Override
    public boolean canSuspend() {
        return true;
    }

    @Override
    public synchronized void holdAwake(boolean held) {
        if (held == ownLock) {
            throw new IllegalStateException("calls for the own lock did not alternate");
        }
        count();
        ownLock = held;
        clock.lock(held ? 1 : -1);
    }

    @Override
    public synchronized void setAlarm(long at) {
        if (++pendingAlarms > MOST_ALARMS) {
            throw new IllegalStateException("more than " + MOST_ALARMS + " alarms are pending");
        }
        alarms++;
        clock.interruptAt(Math.max(at, clock.now() + LEAST_NOTICE_NS), () -> {
            synchronized (this) {
                pendingAlarms--;
            }
            engine.alarm();
        });
    }

    private void replayedLock(int change) {
        count();
        replayedLocks += change;
        clock.lock(change);
    }

    private void count() {
        long passed = clock.now() - countedUntil;
        if (passed > 0) {
            ownLockNs += ownLock ? passed : 0;
            addedNs += ownLock && replayedLocks == 0 ? passed : 0;
            countedUntil += passed;
        }
    }
}
