package org.tracemix.desktop;

import com.sun.management.OperatingSystemMXBean;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import org.tracemix.engine.Clock;
import org.tracemix.engine.Network;
import org.tracemix.engine.Platform;
import org.tracemix.engine.RealClock;
import org.tracemix.engine.Sockets;

/** A computer: it has CPU, files and a network, no states, and does not suspend. */
public class DesktopPlatform implements Platform {
    private final Clock clock = CountingClock.works() ? new CountingClock() : new RealClock();
    private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    private final OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    private final File scratch;

    public DesktopPlatform(File scratch) {
        this.scratch = scratch;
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
        return scratch;
    }

    @Override
    public long threadCpuNs() {
        return threads.getCurrentThreadCpuTime();
    }

    @Override
    public long processCpuNs() {
        return clock instanceof CountingClock ? ((CountingClock) clock).processCpuNs() : system.getProcessCpuTime();
    }

    @Override
    public void enterThread() {}

    @Override
    public void awaitStart() throws IOException {}

    @Override
    public void started(long zero) {}

    @Override
    public void tick() {}

    @Override
    public void ended() {}

    @Override
    public Object beginState(String kind, String type, long amount, long durationNs) throws IOException {
        return null;
    }

    @Override
    public void endState(Object handle) {}

    @Override
    public boolean canSuspend() {
        return false;
    }

    @Override
    public void holdAwake(boolean held) {}

    @Override
    public void setAlarm(long at) {}
}
