package org.tracemix.engine;

import java.util.Arrays;

/** One firing of a sequence. Times count from time zero. */
final class StressInstance {
    /** One row of an instance, from the moment that all it waits for has ended. */
    static final class Task implements Comparable<Task> {
        final StressInstance instance;
        final int row;
        final long due;
        long began;

        Task(StressInstance instance, int row, long due) {
            this.instance = instance;
            this.row = row;
            this.due = due;
        }

        @Override
        public int compareTo(Task other) {
            return Long.compare(due, other.due);
        }
    }

    final int sequence;
    final long due;
    final long deadline;
    final int firstRow;
    final int firstConnection;
    /** For each row: how many rows it still waits for, and the latest end of those that have ended. */
    final int[] waits;
    final long[] ready;
    final StressWire[] wires;
    int rowsLeft;
    boolean over;

    StressInstance(StressProgram program, int sequence, long due, long deadline) {
        this.sequence = sequence;
        this.due = due;
        this.deadline = deadline;
        firstRow = program.firstRow[sequence];
        firstConnection = program.firstConnection[sequence];
        rowsLeft = program.rows(sequence);
        waits = Arrays.copyOfRange(program.waits, firstRow, firstRow + rowsLeft);
        ready = new long[rowsLeft];
        wires = new StressWire[program.connections(sequence)];
    }
}
