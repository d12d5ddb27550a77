package org.tracemix.engine;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** A run's connections by number. */
final class Connections {
    private final Clock clock;
    private final Slices slices;
    private final byte[] udp;
    private final byte[] tags;
    private final int[] openAtStart;
    private final AtomicReferenceArray<Connection> open;
    private Network network;
    private volatile boolean stopped;

    Connections(Clock clock, Slices slices, Plan plan) {
        this.clock = clock;
        this.slices = slices;
        udp = plan.bytes("connection_udp");
        tags = plan.bytes("connection_tags");
        openAtStart = plan.ints("connection_open");
        open = new AtomicReferenceArray<>(udp.length);
    }

    /** Makes and tags the connections that were open before the trace began. */
    void start(Network toHost) throws IOException {
        network = toHost;
        Payload payload = new Payload();
        for (int number : openAtStart) {
            Connection connection = connect(number, clock.now() + Patience.FULL);
            int tagBytes = connection.udp ? Connection.DATAGRAM_HEADER_BYTES : Connection.TAG_BYTES;
            connection.send(tagBytes, payload, new SendWatch());
        }
    }

    Connection connect(int number, long deadline) throws IOException {
        boolean datagrams = udp[number] != 0;
        int timeoutMs = (int) Math.max(1, (deadline - clock.now()) / Clock.MILLISECOND);
        Network.Link link = network.connect(datagrams, timeoutMs);
        open.set(number, new Connection(link, datagrams, clock, slices, tags, number));
        if (stopped) {
            close(number);
        }
        return get(number);
    }

    Connection get(int number) throws IOException {
        Connection connection = open.get(number);
        if (connection == null) {
            throw new IOException("the connection could not be made");
        }
        return connection;
    }

    void close(int number) {
        Connection connection = open.getAndSet(number, null);
        if (connection != null) {
            connection.close();
        }
    }

    void closeAll() {
        stopped = true;
        for (int number = 0; number < udp.length; number++) {
            close(number);
        }
    }
}
