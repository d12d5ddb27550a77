package org.tracemix.app;

import android.os.SystemClock;
import java.util.ArrayList;
import java.util.List;

/** Spreads each row's frames over its duration, so that their number is kept on a display of any refresh rate. */
final class FramePacer {
    /** Frames missed for longer are dropped, as an app drops them, and not drawn in a burst. */
    private static final double MOST_BEHIND_MS = 100;

    private static final class Row {
        double dueMs;
        double periodMs;
        long left;
    }

    private final List<Row> rows = new ArrayList<>();
    private long planned;
    private long drawn;

    synchronized void add(long frames, long durationNs) {
        earliest(); // drops the rows that passed while nothing could be drawn
        if (frames > 0) {
            Row row = new Row();
            row.dueMs = SystemClock.uptimeMillis();
            row.periodMs = Math.max(durationNs, 1) / 1e6 / frames;
            row.left = frames;
            rows.add(row);
            planned += frames;
        }
    }

    synchronized void clear() {
        rows.clear();
    }

    /** Milliseconds until the next frame, or -1 while none is wanted. */
    synchronized long delayMs() {
        Row row = earliest();
        return row == null ? -1 : (long) Math.ceil(Math.max(0, row.dueMs - SystemClock.uptimeMillis()));
    }

    /** Counts a frame if one is due. */
    synchronized boolean takeFrame() {
        Row row = earliest();
        if (row == null || row.dueMs > SystemClock.uptimeMillis()) {
            return false;
        }
        drawn++;
        row.left--;
        row.dueMs += row.periodMs;
        return true;
    }

    synchronized void addTo(Fields report) {
        report.with("frames_planned", planned).with("frames_drawn", drawn);
    }

    private Row earliest() {
        double oldestMs = SystemClock.uptimeMillis() - MOST_BEHIND_MS;
        Row earliest = null;
        for (int i = rows.size() - 1; i >= 0; i--) {
            Row row = rows.get(i);
            long missed = (long) Math.ceil(Math.max(0, oldestMs - row.dueMs) / row.periodMs);
            row.left -= missed;
            row.dueMs += missed * row.periodMs;
            if (row.left <= 0) {
                rows.remove(i);
            } else if (earliest == null || row.dueMs <= earliest.dueMs) {
                earliest = row;
            }
        }
        return earliest;
    }
}
