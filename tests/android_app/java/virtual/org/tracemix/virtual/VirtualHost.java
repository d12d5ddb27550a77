package org.tracemix.virtual;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.tracemix.engine.Clock;
import org.tracemix.engine.Network;
import org.tracemix.engine.Plan;

/** A remote host on the virtual clock. It plays an encoded host script, and its packets wake the device. */
public final class VirtualHost implements Network {
    static final long ONE_WAY_NS = 15 * Clock.MILLISECOND;
    /** How long a network driver keeps the device awake for a packet. */
    private static final long DRIVER_LOCK_NS = 20 * Clock.MILLISECOND;
    private static final int HEADER_BYTES = 96;
    private static final int SET_ZERO = 1;

    private final VirtualClock clock;
    private final LongBuffer numbers;
    private final int connections;
    private final int steps;
    private final long syncTag;
    private final Map<Long, Integer> byTag = new HashMap<>();
    private final List<Line> beforeZero = new ArrayList<>();
    private long zero = -1;

    /** The script is mapped, so that it takes none of the heap that the engine is allowed. */
    public VirtualHost(VirtualClock clock, Plan plan, Path script) throws IOException {
        this.clock = clock;
        try (FileChannel file = FileChannel.open(script)) {
            ByteBuffer bytes = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()).order(ByteOrder.LITTLE_ENDIAN);
            connections = (int) bytes.getLong(0);
            steps = (int) bytes.getLong(8);
            numbers = bytes.position(HEADER_BYTES).asLongBuffer();
        }
        syncTag = ByteBuffer.wrap(plan.bytes("sync_tag")).getLong();
        LongBuffer tags = ByteBuffer.wrap(plan.bytes("connection_tags")).asLongBuffer();
        for (int i = 0; i < connections; i++) {
            byTag.put(tags.get(i), i);
        }
    }

    @Override
    public Link connect(boolean udp, int timeoutMs) {
        clock.work(udp ? 0 : 2 * ONE_WAY_NS);
        return new Line(udp);
    }

    private final class Line implements Link {
        private final boolean udp;
        private final ByteBuffer tag = ByteBuffer.allocate(8);
        /** For each arrival its length, and the number that its first bytes hold. */
        private final ArrayDeque<long[]> arrived = new ArrayDeque<>();
        private int step = -1;
        private int lastStep;
        private long heard;
        private long due;
        private long datagramsSent;
        private Thread reader;
        private boolean closed;

        Line(boolean udp) {
            this.udp = udp;
        }

        @Override
        public void send(byte[] bytes, int offset, int length) {
            synchronized (VirtualHost.this) {
                if (!tag.hasRemaining() && tag.getLong(0) == syncTag) {
                    answerClock(ByteBuffer.wrap(bytes, offset, length).order(ByteOrder.LITTLE_ENDIAN));
                    return;
                }
                tag.put(bytes, offset, Math.min(length, tag.remaining()));
                heard += udp ? 1 : length;
                if (step < 0 && !tag.hasRemaining() && tag.getLong(0) != syncTag) {
                    int connection = byTag.get(tag.getLong(0));
                    step = (int) numbers.get(connection);
                    lastStep = (int) numbers.get(connection + 1);
                }
                play();
            }
        }

        private void answerClock(ByteBuffer message) {
            deliver(clock.now() + ONE_WAY_NS, 8, clock.now() + ONE_WAY_NS);
            if (message.get() == SET_ZERO) {
                zero = message.getLong();
                beforeZero.forEach(Line::play);
            }
        }

        private void play() {
            if (zero < 0) {
                beforeZero.add(this);
                return;
            }
            for (; step >= 0 && step < lastStep && column(0) <= heard; step++) {
                due = Math.max(due, clock.now() + ONE_WAY_NS) + column(1);
                due = column(3) >= 0 ? Math.max(due, zero + column(3)) : due;
                if (udp || column(2) > 0) {
                    deliver(due, column(2), datagramsSent++);
                }
            }
        }

        private long column(int which) {
            return numbers.get(connections + 1 + which * steps + step);
        }

        private void deliver(long leaves, long length, long number) {
            clock.interruptAt(leaves + ONE_WAY_NS, () -> {
                clock.lock(1);
                clock.interruptAt(clock.now() + DRIVER_LOCK_NS, () -> clock.lock(-1));
                synchronized (VirtualHost.this) {
                    arrived.add(new long[] {length, number});
                    clock.unpark(reader);
                }
            });
        }

        @Override
        public int receive(byte[] into, int offset, int length, int timeoutMs) throws IOException {
            long awakeDeadline = clock.now() - clock.asleepNs() + timeoutMs * Clock.MILLISECOND;
            while (true) {
                synchronized (VirtualHost.this) {
                    reader = null;
                    if (closed) {
                        throw new IOException("closed");
                    } else if (!arrived.isEmpty()) {
                        return take(into, offset, length);
                    } else if (clock.now() - clock.asleepNs() >= awakeDeadline) {
                        return TIMED_OUT;
                    }
                    reader = Thread.currentThread();
                }
                clock.parkUntil(awakeDeadline + clock.asleepNs());
            }
        }

        private int take(byte[] into, int offset, int length) {
            long[] first = arrived.peek();
            int count = (int) Math.min(length, first[0]);
            for (int i = 0; i < Math.min(count, 8); i++) {
                into[offset + i] = (byte) (first[1] >>> 8 * i);
            }
            first[0] -= count;
            if (udp || first[0] == 0) {
                arrived.poll();
            }
            return count;
        }

        @Override
        public void close() {
            synchronized (VirtualHost.this) {
                closed = true;
                clock.unpark(reader);
            }
        }
    }
}
