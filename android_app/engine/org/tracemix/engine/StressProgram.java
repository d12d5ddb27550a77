package org.tracemix.engine;

/** The sequences of a stress plan, each held once, as replayer/stress/program.py writes them. */
final class StressProgram {
    final int sequences;
    /** For each sequence, and one past the last: its first row and its first connection. */
    final int[] firstRow;
    final int[] firstConnection;
    final long[] lengthNs;

    final byte[] op;
    /** A file, or a connection. */
    final int[] resource;
    /** For a network row, the bytes that it sends, padding included. */
    final long[] amount;
    /** A file's offset, or the bytes or datagrams that have arrived in all when a receive is complete. */
    final long[] extra;
    final long[] pauseNs;
    /** How many rows each row waits for, and which rows wait for it. */
    final int[] waits;
    final int[] firstFollower;
    final int[] followers;

    final byte[] udp;
    /** Whether the sequence makes the connection itself. If not, it leases one. */
    final byte[] connects;
    final int[] connectionRows;
    final byte[] tags;

    StressProgram(Plan plan) {
        firstRow = plan.ints("first_row");
        firstConnection = plan.ints("first_connection");
        lengthNs = plan.longs("length_ns");
        sequences = lengthNs.length;
        op = plan.bytes("op");
        resource = plan.ints("resource");
        amount = plan.longs("amount");
        extra = plan.longs("extra");
        pauseNs = plan.longs("pause_ns");
        waits = plan.ints("waits");
        firstFollower = plan.ints("first_follower");
        followers = plan.ints("followers");
        udp = plan.bytes("udp");
        connects = plan.bytes("connects");
        connectionRows = plan.ints("connection_rows");
        tags = plan.bytes("tags");
    }

    int rows(int sequence) {
        return firstRow[sequence + 1] - firstRow[sequence];
    }

    int connections(int sequence) {
        return firstConnection[sequence + 1] - firstConnection[sequence];
    }
}
