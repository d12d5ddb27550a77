package org.tracemix.engine;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.tracemix.engine.StressInstance.Task;
import org.tracemix.engine.StressTally.Count;

/** Runs the network rows of all instances on pooled connections. All but {@link #await} needs the dispatcher's monitor. */
final class StressWires implements Closeable {
    private static final int CONNECT_TIMEOUT_MS = 10_000;
    /** More could overflow the remote host's backlog. */
    private static final int CONNECTED_AT_ONCE = 128;
    private static final long MOST_IDLE_NS = 10 * Clock.SECOND;
    /** Closing many at once would hold up the sequences that are due. */
    private static final int TRIMMED_AT_ONCE = 16;

    long open;

    private final StressDispatcher dispatcher;
    private final StressProgram program;
    private final InetSocketAddress host;
    private final Selector selector = Selector.open();
    private final Payload payload = new Payload();
    private final ByteBuffer room = ByteBuffer.allocateDirect(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
    private final ArrayDeque<StressWire> idleStreams = new ArrayDeque<>();
    private final ArrayDeque<StressWire> idleDatagrams = new ArrayDeque<>();
    /** On Android, changing a key blocks while another thread selects. So the selecting thread does it. */
    private final List<StressWire> changed = new ArrayList<>();
    private boolean serving;
    private int filledTo;

    StressWires(StressDispatcher dispatcher, InetSocketAddress host) throws IOException {
        this.dispatcher = dispatcher;
        this.host = host;
        program = dispatcher.program;
    }

    /** Fills the pool, before any other thread runs. */
    void fillPool(long streams, Clock clock) throws IOException {
        filledTo = (int) Math.min(streams, dispatcher.mostConnections);
        for (int made = 0; made < filledTo; made += CONNECTED_AT_ONCE) {
            addToPool(Math.min(CONNECTED_AT_ONCE, filledTo - made), clock);
        }
    }

    private void addToPool(int streams, Clock clock) throws IOException {
        List<StressWire> wires = new ArrayList<>();
        for (int i = 0; i < streams; i++) {
            wires.add(connect(false));
        }
        idleStreams.addAll(wires);
        long deadline = clock.now() + CONNECT_TIMEOUT_MS * Clock.MILLISECOND;
        for (StressWire wire : wires) {
            while (!wire.connected) {
                if (wire.closed || clock.now() > deadline) {
                    throw new IOException("it takes no more connections");
                }
                selector.select(CONNECT_TIMEOUT_MS);
                serve();
            }
        }
    }

    /** Gives back a few of the connections that a stall made necessary and nothing has used since. */
    void trim(long now) {
        trim(idleStreams, filledTo, now);
        trim(idleDatagrams, 0, now);
    }

    private void trim(ArrayDeque<StressWire> pool, int kept, long now) {
        for (int i = 0; i < TRIMMED_AT_ONCE && pool.size() > kept; i++) {
            if (now - pool.peekLast().idleSince > MOST_IDLE_NS) {
                close(pool.removeLast());
            }
        }
    }

    /** Blocks until a connection is ready. Then {@link #serve} is due. */
    void await() throws IOException {
        selector.select();
    }

    /** Serves what is ready now. No other thread may be in {@link #await}. */
    void poll() throws IOException {
        selector.selectNow();
        serve();
    }

    void wake() {
        selector.wakeup();
    }

    void serve() {
        serving = true;
        for (SelectionKey key : selector.selectedKeys()) {
            StressWire wire = (StressWire) key.attachment();
            if (!wire.closed) {
                serve(wire, key.isReadable());
            }
        }
        selector.selectedKeys().clear();
        applyChanges();
        serving = false;
    }

    void begin(Task task) {
        StressInstance instance = task.instance;
        int connection = program.resource[task.row];
        try {
            StressWire wire = instance.wires[connection - instance.firstConnection];
            if (wire == null) {
                wire = lease(instance, connection);
            }
            int op = program.op[task.row];
            if (op == Op.RECEIVE) {
                wire.incoming = task;
                endReceive(wire);
            } else {
                wire.outgoing = task;
                wire.leftToSend = program.amount[task.row];
                if (!push(wire) && wire.connected) {
                    note(wire);
                }
            }
        } catch (IOException failure) {
            dispatcher.fail(instance, Count.NETWORK, failure);
        }
    }

    /** The wire's user has failed, and what may still arrive on it would confuse the next. */
    void abandon(StressWire wire, long now) {
        Task waiting = wire.incoming != null ? wire.incoming : wire.outgoing;
        dispatcher.tally.add(Count.IN_NET_NS, waiting == null ? 0 : now - waiting.began);
        close(wire);
    }

    @Override
    public void close() throws IOException {
        applyChanges();
        for (SelectionKey key : new ArrayList<>(selector.keys())) {
            key.channel().close();
        }
        selector.close();
    }

    private void serve(StressWire wire, boolean readable) {
        try {
            if (!wire.connected) {
                wire.finishConnect();
                note(wire);
            }
            if (readable) {
                dispatcher.tally.add(Count.NET_RECV_BYTES, wire.receive(payload));
                endReceive(wire);
            }
            if (wire.outgoing != null && push(wire)) {
                note(wire);
            }
        } catch (IOException failure) {
            if (wire.user != null) {
                dispatcher.fail(wire.user, Count.NETWORK, failure);
            } else {
                idle(wire.udp).remove(wire);
                close(wire);
            }
        }
    }

    /** Goes on with the outgoing row, and says whether it has ended. */
    private boolean push(StressWire wire) throws IOException {
        if (wire.connected && wire.leftToSend > 0) {
            dispatcher.tally.add(Count.NET_SEND_BYTES, wire.send(program.tags, payload, room));
        }
        if (!wire.connected || wire.leftToSend > 0) {
            return false;
        }
        Task task = wire.outgoing;
        wire.outgoing = null;
        end(wire, task);
        return true;
    }

    private void endReceive(StressWire wire) {
        Task task = wire.incoming;
        if (task != null && wire.received >= program.extra[task.row]) {
            wire.incoming = null;
            end(wire, task);
        }
    }

    private void end(StressWire wire, Task task) {
        long now = dispatcher.now();
        dispatcher.tally.add(Count.IN_NET_NS, now - task.began);
        if (--wire.rowsLeft == 0) {
            wire.user.wires[wire.connection - wire.user.firstConnection] = null;
            wire.user = null;
            if (program.connects[wire.connection] != 0) {
                close(wire);
            } else {
                wire.idleSince = now;
                idle(wire.udp).push(wire);
            }
        }
        dispatcher.done(task);
    }

    private StressWire lease(StressInstance instance, int connection) throws IOException {
        boolean udp = program.udp[connection] != 0;
        StressWire wire = program.connects[connection] != 0 || idle(udp).isEmpty() ? connect(udp) : idle(udp).pop();
        wire.user = instance;
        wire.connection = connection;
        wire.rowsLeft = program.connectionRows[connection];
        wire.sent = 0;
        wire.received = 0;
        instance.wires[connection - instance.firstConnection] = wire;
        return wire;
    }

    private StressWire connect(boolean udp) throws IOException {
        ArrayDeque<StressWire> spare = idle(idleStreams.isEmpty());
        if (open >= dispatcher.mostConnections && !spare.isEmpty()) {
            close(spare.removeLast());
        }
        StressWire wire = new StressWire(host, udp);
        open++;
        note(wire);
        return wire;
    }

    private ArrayDeque<StressWire> idle(boolean udp) {
        return udp ? idleDatagrams : idleStreams;
    }

    private void close(StressWire wire) {
        wire.closed = true;
        wire.incoming = null;
        wire.outgoing = null;
        open--;
        try {
            wire.channel.close();
        } catch (IOException failure) {
            dispatcher.failures.add(failure);
        }
        // The descriptor is only given back at the next select.
        note(wire);
    }

    private void note(StressWire wire) {
        changed.add(wire);
        if (!serving) {
            selector.wakeup();
        }
    }

    private void applyChanges() {
        for (int i = 0; i < changed.size(); i++) {
            StressWire wire = changed.get(i);
            try {
                if (!wire.closed) {
                    wire.channel.register(selector, wire.interest(), wire);
                }
            } catch (IOException impossible) {
                throw new IllegalStateException(impossible);
            }
        }
        changed.clear();
    }
}
