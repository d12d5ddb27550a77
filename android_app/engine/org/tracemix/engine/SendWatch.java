package org.tracemix.engine;

/** Sockets have no time-out for sending, so another thread closes a connection on which a send is stuck. */
final class SendWatch {
    private volatile Connection connection;
    private volatile long since;

    void sending(Connection current, long now) {
        if (current != null) {
            since = now;
        }
        connection = current;
    }

    void endIfStuck(long now) {
        Connection current = connection;
        if (current != null && now - since > Patience.FULL) {
            current.close();
        }
    }
}
