package org.tracemix.engine;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.BitSet;

/** One connection of a run: tags what it sends, and counts bytes or datagrams as they arrive. */
final class Connection {
    static final int TAG_BYTES = 8;
    static final int DATAGRAM_HEADER_BYTES = 12;

    final boolean udp;
    private final Network.Link link;
    private final Clock clock;
    private final Slices slices;
    private final byte[] tags;
    private final int tagOffset;
    private final BitSet arrived;
    /** Bytes of a stream, or datagrams. */
    private long sent;
    private long asked;
    private long received;

    /** Of the current receive: when its first bytes came, and how many have. */
    long firstArrival;
    long got;

    Connection(Network.Link link, boolean udp, Clock clock, Slices slices, byte[] tags, int index) {
        this.link = link;
        this.udp = udp;
        this.clock = clock;
        this.slices = slices;
        this.tags = tags;
        tagOffset = index * TAG_BYTES;
        arrived = udp ? new BitSet() : null;
    }

    static long datagrams(long bytes) {
        return Math.max(1, (bytes + Payload.MOST_DATAGRAM_BYTES - 1) / Payload.MOST_DATAGRAM_BYTES);
    }

    /** Sends {@code amount} bytes. {@code watch} learns of each piece, so that a send that is stuck can be ended. */
    void send(long amount, Payload payload, SendWatch watch) throws IOException {
        try {
            long pieces = udp ? datagrams(amount) : 0;
            for (long left = amount; left > 0; pieces--) {
                watch.sending(this, clock.now());
                left -= udp ? sendDatagram((int) ((left + pieces - 1) / pieces), payload) : sendBytes(left, payload);
            }
        } finally {
            watch.sending(null, 0);
        }
    }

    private int sendDatagram(int length, Payload payload) throws IOException {
        byte[] message = tagged(0, length, payload);
        for (int i = 0; i < 4; i++) {
            message[TAG_BYTES + i] = (byte) (sent >>> (8 * i));
        }
        sent++;
        link.send(message, 0, length);
        return length;
    }

    private int sendBytes(long left, Payload payload) throws IOException {
        int length = (int) Math.min(left, Payload.MOST_DATAGRAM_BYTES * (sent < TAG_BYTES ? 1 : 2));
        if (sent < TAG_BYTES) {
            link.send(tagged((int) sent, length, payload), 0, length);
        } else {
            link.send(Payload.NOISE, payload.take(length), length);
        }
        sent += length;
        return length;
    }

    private byte[] tagged(int tagBytesSent, int length, Payload payload) {
        byte[] message = payload.message();
        System.arraycopy(Payload.NOISE, payload.take(length), message, 0, length);
        System.arraycopy(tags, tagOffset + tagBytesSent, message, 0, TAG_BYTES - tagBytesSent);
        return message;
    }

    /** Starts a receive. What an earlier one failed to get is still owed, so a stream stays in step. */
    void ask(long amount) {
        asked += udp ? datagrams(amount) : amount;
        got = 0;
        firstArrival = clock.now();
    }

    /** Blocks until the first bytes of the current receive have come. */
    void awaitFirst(long amount, long deadline, Payload payload) throws IOException {
        if (!complete(amount)) {
            receiveSome(amount, deadline, payload);
            firstArrival = clock.now();
        }
    }

    /** Blocks until all have. A stream that keeps moving never times out. */
    void awaitRest(long amount, long deadline, long patience, Payload payload) throws IOException {
        while (!complete(amount)) {
            receiveSome(amount, udp ? deadline : Math.max(deadline, clock.now() + patience), payload);
        }
        got = amount;
    }

    private boolean complete(long amount) {
        return udp ? arrived.nextClearBit((int) (asked - datagrams(amount))) >= asked : received >= asked;
    }

    private void receiveSome(long amount, long deadline, Payload payload) throws IOException {
        byte[] room = udp ? payload.message() : Payload.SINK;
        int most = udp ? room.length : (int) Math.min(room.length, asked - received);
        int count;
        do {
            int sliceMs = slices.lengthMs(clock.now(), deadline);
            count = link.receive(room, 0, most, sliceMs);
            if (count == Network.TIMED_OUT && sliceMs == 1) {
                throw new SocketTimeoutException(udp ? "a datagram was lost" : "no data came in time");
            }
        } while (count == Network.TIMED_OUT);
        if (udp) {
            noteDatagram(room, count, asked - datagrams(amount));
        } else {
            received += count;
            got = Math.max(0, amount - (asked - received));
        }
    }

    /** A datagram of under four bytes holds only the low bytes of its number: take the nearest that fits. */
    private void noteDatagram(byte[] datagram, int length, long wanted) {
        int bits = 8 * Math.min(length, 4);
        long low = 0;
        for (int i = 0; i < bits / 8; i++) {
            low |= (datagram[i] & 0xffL) << (8 * i);
        }
        long number = bits == 0 ? wanted : wanted + ((low - wanted) << (64 - bits) >> (64 - bits));
        if (number >= 0 && number < wanted + (1 << 20)) {
            arrived.set((int) number);
        }
    }

    void close() {
        try {
            link.close();
        } catch (IOException alreadyBroken) {
            return;
        }
    }
}
