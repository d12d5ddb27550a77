package org.tracemix.engine;

import java.nio.ByteBuffer;

/** One thread's view of the shared buffers: incompressible bytes to write, and room for what is read. */
final class Payload {
    /** The most that one call moves. */
    static final int CHUNK = 1 << 20;
    static final int MOST_DATAGRAM_BYTES = 65_000;
    private static final int POOL = 3 * CHUNK;

    static final byte[] NOISE = new byte[POOL];
    /** Nobody looks at what is read, so all threads share the room. */
    static final byte[] SINK = new byte[CHUNK];
    private static final ByteBuffer DIRECT_NOISE = ByteBuffer.allocateDirect(POOL);
    private static final ByteBuffer DIRECT_SINK = ByteBuffer.allocateDirect(CHUNK);

    static {
        ByteBuffer noise = ByteBuffer.wrap(NOISE);
        long x = System.nanoTime() | 1;
        while (noise.hasRemaining()) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
            noise.putLong(x);
        }
        DIRECT_NOISE.put(NOISE);
    }

    private final ByteBuffer source = DIRECT_NOISE.duplicate();
    private final ByteBuffer sink = DIRECT_SINK.duplicate();
    private byte[] message;
    private int cursor = (hashCode() & Integer.MAX_VALUE) % CHUNK;

    /** Where the next {@code length} bytes of NOISE begin. */
    int take(int length) {
        int start = cursor + length > POOL ? 0 : cursor;
        cursor = start + length;
        return start;
    }

    ByteBuffer toWrite(int length) {
        int start = take(length);
        source.limit(start + length).position(start);
        return source;
    }

    ByteBuffer toRead(int length) {
        sink.limit(length).position(0);
        return sink;
    }

    /** This thread's own room, for bytes that carry a tag or a number. */
    byte[] message() {
        if (message == null) {
            message = new byte[MOST_DATAGRAM_BYTES];
        }
        return message;
    }
}
