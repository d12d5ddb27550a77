package org.tracemix.engine;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/**
 * Fires a plan's sequences at a controlled rate, and logs a line of JSON for each period and each change of level.
 *
 * <p>To the computer it says "ready LEAD_NS" and its log's lines. It takes "go LEAD_NS", "level LEVEL HOLD_NS" and "stop".
 */
final class Stress implements Load {
    private static final long TICK_NS = 5 * Clock.SECOND;

    private final Engine engine;
    private final Platform platform;
    private final Clock clock;
    private final Plan plan;
    private final File logFile;
    private final Bursts bursts;
    private final DummyFiles files;
    private final StressDispatcher dispatcher;
    private final StressCrew crew;
    private final BlockingQueue<Long> agreedZero = new ArrayBlockingQueue<>(1);
    private OutputStream log;
    private long cpuNs;
    private long largestHeap;
    private volatile boolean running;
    private volatile boolean stopped;

    Stress(Engine engine, Platform platform, Plan plan, File logFile) {
        this.engine = engine;
        this.platform = platform;
        this.plan = plan;
        this.logFile = logFile;
        clock = platform.clock();
        bursts = new Bursts(platform, plan);
        files = new DummyFiles(platform, plan, "f");
        dispatcher = new StressDispatcher(clock, plan);
        crew = new StressCrew(platform, dispatcher, bursts, files);
    }

    @Override
    public void prepare() throws IOException {
        log = new FileOutputStream(logFile);
        files.create();
        if (!plan.has("host")) {
            rehearse(null);
        }
    }

    @Override
    public void connect(Network network) throws IOException {
        InetAddress address = InetAddress.getByName(plan.text("host"));
        InetSocketAddress host = new InetSocketAddress(address, (int) plan.number("port"));
        OwnProcess.reserveDescriptors(Math.min(dispatcher.mostConnections, plan.number("reserved_descriptors")));
        rehearse(host);
        dispatcher.wires = new StressWires(dispatcher, host);
        dispatcher.wires.fillPool(plan.number("pool"), clock);
        Runtime.getRuntime().gc(); // or the first periods' collections would copy the pool to and fro
    }

    /** Runs tiny sequences through the same code, so that the first period does not measure the compiler. */
    private void rehearse(InetSocketAddress host) throws IOException {
        Plan part = plan.part("rehearsal");
        StressDispatcher practice = new StressDispatcher(clock, part);
        StressCrew understudies = new StressCrew(platform, practice, bursts, files);
        try (StressWires wires = host == null ? null : new StressWires(practice, host)) {
            practice.wires = wires;
            understudies.start(clock.now(), part.number("workers"));
            while (!practice.isOver()) {
                clock.parkUntil(Clock.FOREVER);
            }
            understudies.join();
        }
        for (StressTally tally : practice.closedPeriods) {
            Json.text(tally.record());
        }
        readProcess(new StressTally(0));
    }

    /** Several devices start together, so the computer names the moment once all are ready. */
    @Override
    public long agreeZero(long leadNs) {
        engine.tell("ready " + leadNs);
        try {
            return agreedZero.take();
        } catch (InterruptedException interrupted) {
            throw new IllegalStateException("interrupted before time zero", interrupted);
        }
    }

    @Override
    public long run(long zero) throws IOException {
        if (stopped) {
            return clock.now();
        }
        largestHeap = Runtime.getRuntime().totalMemory();
        crew.start(zero, plan.number("workers"));
        running = true;
        try {
            while (!stopped && clock.now() < zero) {
                clock.parkUntil(zero);
            }
            if (stopped) {
                crew.stop();
            }
            cpuNs = platform.processCpuNs();
            report(zero);
        } finally {
            stop();
            crew.join();
        }
        return clock.now();
    }

    private void report(long zero) throws IOException {
        long nextTick = zero + TICK_NS;
        while (true) {
            StressTally tally;
            boolean over;
            synchronized (dispatcher) {
                tally = dispatcher.closedPeriods.poll();
                over = dispatcher.isOver();
            }
            if (tally != null) {
                readProcess(tally);
                write(tally.record());
                collectIfGrown();
            } else if (over) {
                return;
            } else if (clock.now() >= nextTick) {
                nextTick = clock.now() + TICK_NS;
                platform.tick();
            } else {
                clock.parkUntil(nextTick);
            }
        }
    }

    private void readProcess(StressTally tally) {
        long before = cpuNs;
        cpuNs = platform.processCpuNs();
        tally.counts.put("cpu_ns", cpuNs - before);
        tally.gauges.put("memory_bytes", OwnProcess.residentBytes(Runtime.getRuntime().totalMemory()));
        tally.gauges.put("threads", OwnProcess.threads(Thread.activeCount()));
    }

    /** HotSpot would grow its heap to the maximum before it collects what outlived a stall. */
    private void collectIfGrown() {
        Runtime runtime = Runtime.getRuntime();
        if (runtime.totalMemory() > largestHeap) {
            largestHeap = runtime.totalMemory();
            runtime.gc();
        }
    }

    private synchronized void write(Map<String, Object> record) throws IOException {
        String line = Json.text(record);
        log.write((line + "\n").getBytes(StandardCharsets.UTF_8));
        if (plan.number("linked") != 0) {
            engine.tell(line);
        }
    }

    @Override
    public void command(String line) {
        String[] words = line.split(" ");
        if (words[0].equals("go")) {
            agreedZero.offer(clock.now() + Long.parseLong(words[1]));
        } else if (words[0].equals("stop")) {
            engine.stop();
        } else if (words[0].equals("level") && running) {
            change(Double.parseDouble(words[1]), Long.parseLong(words[2]));
        }
    }

    private void change(double level, long holdNs) {
        Map<String, Object> record = new LinkedHashMap<>();
        record.put("event", "change");
        synchronized (dispatcher) {
            record.put("t_ns", dispatcher.change(level, holdNs));
        }
        record.put("level", level);
        record.put("hold_ns", holdNs);
        crew.nudge();
        try {
            write(record);
        } catch (IOException failure) {
            engine.fail(Failures.reason(failure));
        }
    }

    @Override
    public void finish(Map<String, Object> result) throws IOException {
        stop();
        result.put("failure_reasons", dispatcher.failures.counts());
        result.put("cores", Runtime.getRuntime().availableProcessors());
        if (dispatcher.wires != null) {
            dispatcher.wires.close();
        }
        files.removeAll();
        if (log != null) {
            log.close();
        }
    }

    @Override
    public void stop() {
        running = false;
        stopped = true;
        agreedZero.offer(clock.now());
        crew.stop();
        bursts.stop();
        files.stop();
    }

    @Override
    public void alarm() {}
}
