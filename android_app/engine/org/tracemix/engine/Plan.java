package org.tracemix.engine;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/** A plan file in memory: settings and named arrays, as replayer/plan_file.py writes them. */
public final class Plan {
    public static final int VERSION = 2;
    private static final int MAGIC = 0x544d5850;

    private final Map<String, Object> entries;
    private final String prefix;

    private Plan(Map<String, Object> entries, String prefix) {
        this.entries = entries;
        this.prefix = prefix;
    }

    public static Plan read(File file) throws IOException {
        try (DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(file), 1 << 16))) {
            if (in.readInt() != MAGIC) {
                throw new IOException("the file is not a plan");
            }
            int version = in.readInt();
            if (version != VERSION) {
                throw new IOException("the plan has version " + version + " and this engine runs version " + VERSION);
            }
            Map<String, Object> entries = new HashMap<>();
            for (int left = in.readInt(); left > 0; left--) {
                entries.put(in.readUTF(), readValue(in));
            }
            return new Plan(entries, "");
        } catch (EOFException cut) {
            throw new IOException("the plan is cut off", cut);
        } catch (OutOfMemoryError full) {
            throw new IOException("the plan does not fit in this device's memory", full);
        }
    }

    private static Object readValue(DataInputStream in) throws IOException {
        int width = in.readByte();
        if (width == 0) {
            return in.readUTF();
        }
        int count = in.readInt();
        if (width == 1) {
            byte[] bytes = new byte[count];
            // In pieces, since the runtime copies each read through a buffer of its size.
            for (int at = 0; at < count; at += 1 << 16) {
                in.readFully(bytes, at, Math.min(1 << 16, count - at));
            }
            return bytes;
        }
        if (width == 4) {
            int[] ints = new int[count];
            for (int i = 0; i < count; i++) {
                ints[i] = in.readInt();
            }
            return ints;
        }
        long[] longs = new long[count];
        for (int i = 0; i < count; i++) {
            longs[i] = in.readLong();
        }
        return longs;
    }

    /** The entries whose names begin with {@code name} and a dot. */
    public Plan part(String name) {
        return new Plan(entries, prefix + name + ".");
    }

    public boolean has(String name) {
        return entries.containsKey(prefix + name);
    }

    public String text(String name) {
        return (String) get(name);
    }

    public long number(String name) {
        return Long.parseLong(text(name));
    }

    public byte[] bytes(String name) {
        return (byte[]) get(name);
    }

    public int[] ints(String name) {
        return (int[]) get(name);
    }

    public long[] longs(String name) {
        return (long[]) get(name);
    }

    private Object get(String name) {
        Object value = entries.get(prefix + name);
        if (value == null) {
            throw new IllegalArgumentException("the plan lacks " + prefix + name);
        }
        return value;
    }
}
