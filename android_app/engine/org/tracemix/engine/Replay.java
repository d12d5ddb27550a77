package org.tracemix.engine;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** Runs each step of a plan once, and holds what its workers share. */
final class Replay implements Load {
    private static final long WATCH_NS = 5 * Clock.SECOND;

    final Platform platform;
    final Scheduler scheduler;
    final Bursts bursts;
    final DummyFiles files;
    final Connections connections;
    final States states;
    final Patience patience = new Patience();
    final Failures failures = new Failures();
    ActionLog log;
    long zero;
    long fileCallNs;

    private final Plan plan;
    private final File logFile;
    private final boolean rehearsal;
    private final Agenda agenda;
    private final WakePolicy wake;
    private final AtomicLong heldUpNs = new AtomicLong();
    private final AtomicLong heldUpSteps = new AtomicLong();
    private final Map<String, Object> figures = new LinkedHashMap<>();
    private volatile Throwable crash;

    Replay(Platform platform, Plan plan, File logFile, boolean rehearsal) {
        this.platform = platform;
        this.plan = plan;
        this.logFile = logFile;
        this.rehearsal = rehearsal;
        agenda = new Agenda(plan);
        wake = new WakePolicy(platform, plan.longs("alarms"), platform.canSuspend() && !rehearsal);
        scheduler = new Scheduler(this, platform.clock(), agenda, wake);
        bursts = new Bursts(platform, plan);
        files = new DummyFiles(platform, plan, rehearsal ? "rehearsal" : "f");
        Slices slices = new Slices(platform.canSuspend());
        connections = new Connections(platform.clock(), slices, plan);
        states = new States(platform, scheduler, slices, plan);
    }

    @Override
    public void prepare() throws IOException {
        if (plan.has("rehearsal.code")) {
            rehearse();
        }
        log = new ActionLog(logFile, agenda.steps());
        files.create();
        fileCallNs = files.timeEmptyRead();
        for (long i = plan.number("workers"); i > 0; i--) {
            scheduler.addWorker();
        }
    }

    /** Runs a short plan through the same code, so that none of it is loaded or compiled after time zero. */
    private void rehearse() throws IOException {
        File scratchLog = new File(platform.folder("data"), "rehearsal.log");
        Files.createDirectories(scratchLog.getParentFile().toPath());
        Replay practice = new Replay(platform, plan.part("rehearsal"), scratchLog, true);
        try {
            practice.prepare();
            practice.run(platform.clock().now());
        } finally {
            practice.finish(new LinkedHashMap<String, Object>());
            if (!scratchLog.delete()) {
                scratchLog.deleteOnExit();
            }
        }
    }

    @Override
    public void connect(Network network) throws IOException {
        connections.start(network);
    }

    @Override
    public long agreeZero(long leadNs) {
        return platform.clock().now() + leadNs;
    }

    @Override
    public long run(long timeZero) throws IOException {
        Clock clock = platform.clock();
        zero = timeZero;
        wake.start(zero);
        scheduler.start(zero);
        while (!scheduler.isOver()) {
            clock.parkUntil(clock.now() + WATCH_NS);
            for (Worker worker : scheduler.workers()) {
                worker.sendWatch.endIfStuck(clock.now());
            }
            if (!rehearsal && !scheduler.isOver()) {
                platform.tick();
            }
        }
        synchronized (scheduler) {
            wake.end(figures);
        }
        if (crash != null) {
            throw new IOException("the engine crashed: " + crash, crash);
        }
        return scheduler.overSince();
    }

    @Override
    public void finish(Map<String, Object> result) throws IOException {
        stop();
        result.putAll(figures);
        result.put("failure_reasons", failures.counts());
        result.put("held_up_steps", heldUpSteps.get());
        result.put("held_up_ns", heldUpNs.get());
        result.put("workers", scheduler.workers().length);
        awaitWorkers();
        files.removeAll();
        if (log != null) {
            result.put("log_bytes", log.bytes());
            log.flush();
        }
    }

    /** A worker that is still in a step could make a file again after it was removed. */
    private void awaitWorkers() {
        try {
            for (Worker worker : scheduler.workers()) {
                worker.thread.join(Patience.FULL / Clock.MILLISECOND);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void stop() {
        scheduler.stop();
        bursts.stop();
        files.stop();
        connections.closeAll();
    }

    @Override
    public void alarm() {
        scheduler.alarm();
    }

    @Override
    public void command(String line) {}

    void heldUp(long ns) {
        if (ns > 0) {
            heldUpSteps.incrementAndGet();
            heldUpNs.addAndGet(ns);
        }
    }

    void crashed(Throwable cause) {
        crash = cause;
        stop();
    }
}
