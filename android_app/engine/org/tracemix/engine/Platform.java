package org.tracemix.engine;

import java.io.File;
import java.io.IOException;

/** What the engine needs of a phone or a computer. Times are on {@link #clock}. */
public interface Platform {
    Clock clock();

    /** The way to the remote host, normally {@link Sockets}. */
    Network network(String host, int port) throws IOException;

    /** A folder that is the run's alone, for the dummy files of "data", "external" or "system". */
    File folder(String storage);

    long threadCpuNs();

    long processCpuNs();

    /** Called first on each worker thread. */
    void enterThread();

    /** Called once the plan is accepted and the dummy files exist, before any connection. It may block for long. */
    void awaitStart() throws IOException;

    /** Called shortly before time zero. */
    void started(long zero);

    /** Called after every few seconds that the device spends awake. */
    void tick();

    /** Called right after the end, if {@link #started} was. It ends all states and cancels all alarms. */
    void ended();

    /**
     * Enters a state such as ("location", "gps") and returns its handle, or null where the device cannot. The amount is
     * the trace's. An exception counts as a failed action.
     */
    Object beginState(String kind, String type, long amount, long durationNs) throws IOException;

    void endState(Object handle);

    /** Whether the device suspends. If not, the next two are never called. */
    boolean canSuspend();

    /** Takes or releases the engine's own wake lock. Calls alternate. */
    void holdAwake(boolean held);

    /** Adds an exact alarm that calls {@link Engine#alarm}. It lies over 5 s ahead, and few hundred are pending. */
    void setAlarm(long at);
}
