package org.tracemix.engine;

import java.io.Closeable;
import java.io.IOException;

/** Makes connections to the remote host. */
public interface Network {
    int TIMED_OUT = -1;

    Link connect(boolean udp, int timeoutMs) throws IOException;

    /** One connection. Closing it makes blocked calls fail. */
    interface Link extends Closeable {
        void send(byte[] bytes, int offset, int length) throws IOException;

        /** Reads up to {@code length} bytes or one datagram, or gives TIMED_OUT. The end of a stream is an error. */
        int receive(byte[] into, int offset, int length, int timeoutMs) throws IOException;
    }
}
