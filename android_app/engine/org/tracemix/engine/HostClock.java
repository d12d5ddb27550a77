package org.tracemix.engine;

import java.io.Closeable;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A short connection on which the engine reads the remote host's clock and tells it when the run starts or ended. */
final class HostClock implements Closeable {
    private static final byte PING = 0;
    private static final byte ZERO = 1;
    private static final byte ENDED = 2;
    private static final int PINGS = 12;
    private static final int TIMEOUT_MS = 10_000;

    private final Clock clock;
    private final Network.Link link;
    private final ByteBuffer message = ByteBuffer.allocate(9).order(ByteOrder.LITTLE_ENDIAN);

    /** The shortest round trip, and the most by which the host's clock can then have been ahead. */
    long roundTrip = Long.MAX_VALUE;
    long offset;

    HostClock(Clock clock, Network network, byte[] tag) throws IOException {
        this.clock = clock;
        link = network.connect(false, TIMEOUT_MS);
        link.send(tag, 0, tag.length);
    }

    void measure() throws IOException {
        for (int i = 0; i < PINGS; i++) {
            long sent = clock.now();
            long hostTime = ask(PING, 0);
            long elapsed = clock.now() - sent;
            if (elapsed < roundTrip) {
                roundTrip = elapsed;
                offset = hostTime - sent;
            }
        }
    }

    /** The host's time zero falls up to a round trip after the engine's, so that no push can be early. */
    void announceZero(long zero) throws IOException {
        ask(ZERO, zero + offset);
    }

    void announceEnd() throws IOException {
        ask(ENDED, 0);
    }

    private long ask(byte command, long value) throws IOException {
        message.put(0, command).putLong(1, value);
        link.send(message.array(), 0, 9);
        for (int done = 0; done < 8; ) {
            int count = link.receive(message.array(), done, 8 - done, TIMEOUT_MS);
            if (count == Network.TIMED_OUT) {
                throw new SocketTimeoutException("no answer");
            }
            done += count;
        }
        return message.getLong(0);
    }

    @Override
    public void close() throws IOException {
        link.close();
    }
}
