package org.tracemix.engine;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.atomic.AtomicInteger;

/** A record for each step, as replayer/log.py reads it. It is mapped, so it needs no calls and survives a kill. */
final class ActionLog {
    static final int DONE = 1;
    static final int FAILED = 2;
    static final int NOT_EXERCISED = 3;
    private static final int RECORD_BYTES = 32;

    private final MappedByteBuffer records;
    private final AtomicInteger count = new AtomicInteger();

    ActionLog(File file, int steps) throws IOException {
        long size = (long) steps * RECORD_BYTES;
        try (FileChannel channel = FileChannel.open(
                file.toPath(), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            // Takes the space now: a full disk under a mapping would crash the run.
            ByteBuffer zeros = ByteBuffer.allocate(1 << 16);
            for (long done = 0; done < size; ) {
                zeros.limit((int) Math.min(zeros.capacity(), size - done)).position(0);
                done += channel.write(zeros);
            }
            channel.force(true);
            records = channel.map(FileChannel.MapMode.READ_WRITE, 0, size);
        }
        records.order(ByteOrder.LITTLE_ENDIAN);
    }

    void add(int step, int op, int status, long start, long duration, long lateness, long amount) {
        int at = count.getAndIncrement() * RECORD_BYTES;
        records.putLong(at, start);
        records.putLong(at + 8, duration);
        records.putInt(at + 16, step);
        records.putFloat(at + 20, (float) lateness);
        // Last, since a record without a status does not count.
        records.putLong(at + 24, amount << 8 | op << 4 | status);
    }

    long bytes() {
        return (long) count.get() * RECORD_BYTES;
    }

    void flush() {
        records.force();
    }
}
