package org.tracemix.engine;

import java.io.IOException;
import java.util.Map;

/** What a run executes. The engine calls these in order; {@link #stop} and the two after it come from any thread. */
interface Load {
    /** Makes dummy files and threads, and warms the code. */
    void prepare() throws IOException;

    /** Makes the connections that are open before time zero. Not called for a plan without a remote host. */
    void connect(Network network) throws IOException;

    /** Chooses time zero, which should lie at least this far ahead. */
    long agreeZero(long leadNs);

    /** Runs from {@code zero}, which lies a little ahead, to the end, and returns when that was. */
    long run(long zero) throws IOException;

    /** Adds to result.json and releases everything. It is called whatever failed before. */
    void finish(Map<String, Object> result) throws IOException;

    void stop();

    void alarm();

    /** A line from the computer. */
    void command(String line);
}
