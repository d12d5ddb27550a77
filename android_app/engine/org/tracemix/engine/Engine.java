package org.tracemix.engine;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One run from start to end: prepares, agrees time zero with the remote host, executes, and writes result.json. */
public final class Engine {
    public static final String DONE = "done";
    public static final String STOPPED = "stopped";
    public static final String FAILED = "failed";
    /** Room for what happens between choosing time zero and reaching it. */
    private static final long LEAD_NS = 100 * Clock.MILLISECOND;

    private final Platform platform;
    private final Clock clock;
    private final Plan plan;
    private final File results;
    private final Load load;
    private final Map<String, Object> result = new LinkedHashMap<>();
    private final List<long[]> pulses = new ArrayList<>();
    private volatile Lifeline lifeline;
    private volatile boolean stopped;
    private volatile boolean ended;
    private volatile String error;
    private Network network;
    private long hostOffset;

    /** The run's files go into the folder {@code results}. */
    public Engine(Platform platform, Plan plan, File results) {
        this.platform = platform;
        this.plan = plan;
        this.results = results;
        clock = platform.clock();
        load = plan.has("segment_ns")
                ? new Stress(this, platform, plan, new File(results, "periods.jsonl"))
                : new Replay(platform, plan, new File(results, "log.bin"), false);
    }

    /** Blocks until the run is over, and returns DONE, STOPPED or FAILED. It throws only if it cannot write that. */
    public String run() throws IOException {
        holdAwake(true);
        try {
            try {
                execute();
            } catch (IOException | RuntimeException | OutOfMemoryError failure) {
                if (!stopped) {
                    fail(Failures.reason(failure));
                }
            }
            load.finish(result);
            String state = error != null ? FAILED : stopped ? STOPPED : DONE;
            result.put("error", error);
            save(state);
            return state;
        } finally {
            holdAwake(false);
            if (lifeline != null) {
                lifeline.close();
            }
        }
    }

    /** Ends the run early and keeps what it did. Any thread may call this and the next three. */
    public void stop() {
        if (!ended) {
            stopped = true;
            load.stop();
        }
    }

    public void fail(String reason) {
        if (error == null) {
            error = reason;
        }
        stop();
    }

    /** Why the run failed, or null. */
    public String error() {
        return error;
    }

    /** An alarm has fired. If the engine needs its lock, it has taken it when this returns. */
    public void alarm() {
        load.alarm();
    }

    void command(String line) {
        load.command(line);
    }

    /** Sends a line to the computer, if there is a link to it. */
    void tell(String line) {
        if (lifeline != null) {
            lifeline.send(line);
        }
    }

    private void execute() throws IOException {
        if (plan.has("lifeline_port")) {
            lifeline = new Lifeline(this, (int) plan.number("lifeline_port"), plan.text("lifeline_token"));
        }
        Work.warm();
        if (plan.has("host")) {
            SocketRehearsal.run(new RealClock());
        }
        load.prepare();
        long prepared = clock.now();
        result.put("prepared_ns", prepared);
        platform.awaitStart();
        if (plan.has("rest_ns")) {
            restUntil(prepared + plan.number("rest_ns"));
        }
        if (stopped) {
            return;
        }
        Runtime.getRuntime().gc(); // Android ignores System.gc()
        pulse();
        long zero = plan.has("host") ? agreeZero() : chooseZero(0);
        result.put("zero_ns", zero);
        result.put("zero_unix_ms", System.currentTimeMillis() + (zero - clock.now()) / Clock.MILLISECOND);
        result.put("pulses", pulses);
        save("running");
        platform.started(zero);
        try {
            tell("started " + (zero - clock.now()));
            long cpuBefore = platform.processCpuNs();
            long end = load.run(zero);
            ended = true;
            result.put("end_ns", end);
            result.put("cpu_ns", platform.processCpuNs() - cpuBefore);
        } finally {
            platform.ended();
        }
        if (!stopped) {
            pulse();
        }
        if (network != null) {
            measureDrift();
        }
    }

    /** Lets a recorder that samples take a reading between the dummy files' writes and time zero. */
    private void restUntil(long time) {
        while (!stopped && clock.now() < time) {
            clock.parkUntil(Math.min(time, clock.now() + LEAD_NS));
        }
    }

    private long agreeZero() throws IOException {
        try {
            network = platform.network(plan.text("host"), (int) plan.number("port"));
            try (HostClock host = new HostClock(clock, network, plan.bytes("sync_tag"))) {
                host.measure();
                load.connect(network);
                long zero = chooseZero(host.roundTrip);
                host.announceZero(zero);
                hostOffset = host.offset - host.roundTrip / 2;
                result.put("round_trip_ns", host.roundTrip);
                return zero;
            }
        } catch (IOException unreachable) {
            result.put("host_unreachable", true);
            throw new IOException("the remote host cannot be reached: " + Failures.reason(unreachable), unreachable);
        }
    }

    private long chooseZero(long roundTrip) {
        long lead = LEAD_NS + 4 * roundTrip + (platform.canSuspend() ? 10 * LEAD_NS : 0);
        return load.agreeZero(lead);
    }

    private void measureDrift() {
        try (HostClock host = new HostClock(clock, network, plan.bytes("sync_tag"))) {
            host.announceEnd();
            host.measure();
            result.put("drift_ns", host.offset - host.roundTrip / 2 - hostOffset);
        } catch (IOException gone) {
            result.put("host_lost", Failures.reason(gone));
        }
    }

    private void pulse() {
        if (plan.has("pulse_ns")) {
            pulses.add(Pulse.give(clock, plan.number("pulse_ns")));
        }
    }

    private void holdAwake(boolean held) {
        if (platform.canSuspend()) {
            platform.holdAwake(held);
        }
    }

    private void save(String state) throws IOException {
        result.put("state", state);
        Json.write(new File(results, "result.json"), result);
    }
}
