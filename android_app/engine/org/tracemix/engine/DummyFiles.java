package org.tracemix.engine;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.atomic.AtomicInteger;

/** The files that a run works on. They are named by number, so no trace can choose a path. */
final class DummyFiles {
    private static final String[] STORAGES = {"data", "external", "system"};
    /** Android 8 allows a process 1,024 descriptors. */
    private static final int MOST_OPEN = 400;
    private static final int BATCHES = 100;
    private static final int CALLS_A_BATCH = 20;
    private static final StandardOpenOption[] MODE = {
        StandardOpenOption.READ, StandardOpenOption.WRITE, StandardOpenOption.CREATE
    };

    private final Platform platform;
    private final String prefix;
    private final byte[] storage;
    /** The size before time zero, or -1 for a file that the run creates. */
    private final long[] sizes;
    private final int[] openAtStart;
    private final long[] spaceNeeded;
    private final File[] folders = new File[STORAGES.length];
    private final FileChannel[] channels;
    private final int[] opens;
    private final boolean[] unlinked;
    private final Object[] locks = new Object[64];
    private final AtomicInteger openCount = new AtomicInteger();
    /** Stands in for bytes that another sequence has not written yet. */
    private FileChannel spare;
    private int nextEvicted;
    private volatile boolean stopped;

    DummyFiles(Platform platform, Plan plan, String prefix) {
        this.platform = platform;
        this.prefix = prefix;
        storage = plan.bytes("file_storage");
        sizes = plan.longs("file_size");
        openAtStart = plan.ints("file_open");
        spaceNeeded = plan.longs("file_space");
        channels = new FileChannel[sizes.length];
        opens = new int[sizes.length];
        unlinked = new boolean[sizes.length];
        for (int i = 0; i < locks.length; i++) {
            locks[i] = new Object();
        }
    }

    void create() throws IOException {
        Payload payload = new Payload();
        for (int file = 0; file < sizes.length && !stopped; file++) {
            if (folders[storage[file]] == null) {
                folders[storage[file]] = folder(storage[file]);
            }
            if (sizes[file] >= 0) {
                fill(path(file), sizes[file], payload).close();
            }
        }
        if (sizes.length > 0 && !stopped) {
            spare = fill(sparePath(), Payload.CHUNK, payload);
        }
        for (int i = 0; i < Math.min(openAtStart.length, MOST_OPEN) && !stopped; i++) {
            open(openAtStart[i]);
        }
    }

    /** What a read or write costs the engine beside the system's work: the time of a read that finds nothing. */
    long timeEmptyRead() throws IOException {
        if (spare == null) {
            return 0;
        }
        Payload payload = new Payload();
        long least = Long.MAX_VALUE;
        for (int batch = 0; batch < BATCHES; batch++) {
            long start = platform.clock().now();
            for (int i = 0; i < CALLS_A_BATCH; i++) {
                spare.read(payload.toRead(1), Payload.CHUNK);
            }
            least = Math.min(least, platform.clock().now() - start);
        }
        return least / CALLS_A_BATCH;
    }

    private File folder(int kind) throws IOException {
        File folder = platform.folder(STORAGES[kind]);
        Files.createDirectories(folder.toPath());
        if (folder.getUsableSpace() < spaceNeeded[kind]) {
            throw new IOException("No space left for " + spaceNeeded[kind] + " bytes of dummy files");
        }
        return folder;
    }

    private FileChannel fill(Path path, long size, Payload payload) throws IOException {
        FileChannel channel = FileChannel.open(path, MODE);
        for (long done = 0; done < size && !stopped; ) {
            done += channel.write(payload.toWrite((int) Math.min(Payload.CHUNK, size - done)));
        }
        // Otherwise the kernel would write these bytes back during the run. Only a phone's energy shows small files.
        if (size >= Payload.CHUNK || size > 0 && platform.canSuspend()) {
            channel.force(true);
        }
        return channel;
    }

    /** A file has one descriptor however often it is open; a second open closes its own at once. */
    void open(int file) throws IOException {
        FileChannel fresh = FileChannel.open(path(file), MODE);
        FileChannel surplus;
        synchronized (lock(file)) {
            opens[file]++;
            boolean replace = channels[file] == null || unlinked[file];
            surplus = replace ? channels[file] : fresh;
            channels[file] = replace ? fresh : channels[file];
            unlinked[file] = false;
        }
        if (surplus != null) {
            surplus.close();
        } else if (openCount.incrementAndGet() > MOST_OPEN) {
            evict(file);
        }
    }

    void close(int file) throws IOException {
        synchronized (lock(file)) {
            opens[file] = Math.max(0, opens[file] - 1);
            if (opens[file] == 0) {
                release(file);
            }
        }
    }

    void delete(int file) throws IOException {
        Files.deleteIfExists(path(file));
        synchronized (lock(file)) {
            unlinked[file] = true;
        }
    }

    /** Reads, writes or syncs, and returns the bytes moved. A sync with an amount leaves out the metadata. */
    long use(int op, int file, long offset, long amount, Payload payload) throws IOException {
        long done = 0;
        while (!stopped) {
            int length = (int) Math.min(Payload.CHUNK, amount - done);
            try {
                FileChannel channel = channel(file);
                if (op == Op.SYNC) {
                    channel.force(amount == 0);
                    return 0;
                }
                if (op == Op.WRITE) {
                    done += channel.write(payload.toWrite(length), offset + done);
                } else {
                    ByteBuffer room = payload.toRead(length);
                    int count = channel.read(room, offset + done);
                    done += count >= 0 ? count : spare.read(room, 0);
                }
            } catch (ClosedChannelException closedMeanwhile) {
                continue;
            }
            if (done >= amount) {
                break;
            }
        }
        return done;
    }

    void stop() {
        stopped = true;
    }

    void removeAll() throws IOException {
        stop();
        for (int file = 0; file < sizes.length; file++) {
            release(file);
            if (folders[storage[file]] != null) {
                Files.deleteIfExists(path(file));
            }
        }
        if (spare != null) {
            spare.close();
            Files.deleteIfExists(sparePath());
        }
    }

    private FileChannel channel(int file) throws IOException {
        while (true) {
            synchronized (lock(file)) {
                if (channels[file] != null) {
                    return channels[file];
                }
            }
            open(file);
            synchronized (lock(file)) {
                opens[file] = Math.max(1, opens[file] - 1);
            }
        }
    }

    private synchronized void evict(int keep) throws IOException {
        for (int tried = 0; tried < channels.length && openCount.get() > MOST_OPEN; tried++) {
            nextEvicted = (nextEvicted + 1) % channels.length;
            if (nextEvicted != keep) {
                release(nextEvicted);
            }
        }
    }

    private void release(int file) throws IOException {
        synchronized (lock(file)) {
            if (channels[file] != null) {
                channels[file].close();
                channels[file] = null;
                openCount.decrementAndGet();
            }
        }
    }

    private Object lock(int file) {
        return locks[file % locks.length];
    }

    private Path path(int file) {
        return new File(folders[storage[file]], prefix + file).toPath();
    }

    private Path sparePath() {
        return new File(folders[storage[0]], prefix + "spare").toPath();
    }
}
