package org.tracemix.engine;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.tracemix.engine.StressInstance.Task;

/** A connection to the remote host that never blocks, and how far its current user has got. */
final class StressWire {
    static final int TAG_BYTES = 8;
    private static final int PIECE_BYTES = 1 << 18;
    private static final int DATAGRAM_BUFFER_BYTES = 4 << 20;

    final SelectableChannel channel;
    final boolean udp;
    boolean connected;
    boolean closed;
    long idleSince;

    StressInstance user;
    int connection;
    int rowsLeft;
    /** Bytes, or for UDP datagrams, since the user took the wire. */
    long sent;
    long received;
    long leftToSend;
    /** A connect or a send, and a receive, that could not end at once. */
    Task outgoing;
    Task incoming;

    StressWire(InetSocketAddress host, boolean udp) throws IOException {
        this.udp = udp;
        channel = udp ? DatagramChannel.open() : SocketChannel.open();
        try {
            channel.configureBlocking(false);
            if (udp) {
                ((DatagramChannel) channel).socket().setReceiveBufferSize(DATAGRAM_BUFFER_BYTES);
                ((DatagramChannel) channel).connect(host);
            } else {
                stream().socket().setTcpNoDelay(true);
            }
            connected = udp || stream().connect(host) || stream().finishConnect();
        } catch (IOException failure) {
            channel.close();
            throw failure;
        }
    }

    void finishConnect() throws IOException {
        connected = connected || stream().finishConnect();
    }

    int interest() {
        if (!connected) {
            return SelectionKey.OP_CONNECT;
        }
        return SelectionKey.OP_READ | (outgoing == null ? 0 : SelectionKey.OP_WRITE);
    }

    /** Sends the next piece of {@link #leftToSend}, and returns its size. {@code room} is little-endian. */
    int send(byte[] tags, Payload payload, ByteBuffer room) throws IOException {
        long datagrams = (leftToSend - 1) / Payload.MOST_DATAGRAM_BYTES + 1;
        int length = (int) (udp ? leftToSend / datagrams : Math.min(leftToSend, PIECE_BYTES));
        int tagLeft = udp ? TAG_BYTES : (int) Math.min(length, Math.max(0, TAG_BYTES - sent));
        if (tagLeft > 0) {
            room.clear();
            room.put(tags, connection * TAG_BYTES + (udp ? 0 : (int) sent), tagLeft);
            if (udp) {
                room.putInt((int) sent);
            }
            room.put(payload.toWrite(Math.min(length, room.capacity()) - room.position())).flip();
        }
        ByteBuffer piece = tagLeft > 0 ? room : payload.toWrite(length);
        int count = udp ? ((DatagramChannel) channel).write(piece) : stream().write(piece);
        sent += udp ? Math.min(1, count) : count;
        leftToSend -= count;
        return count;
    }

    /** Takes a piece of what has arrived, and returns its size. */
    int receive(Payload payload) throws IOException {
        ByteBuffer room = payload.toRead(PIECE_BYTES);
        if (udp) {
            received += ((DatagramChannel) channel).receive(room) == null ? 0 : 1;
        } else if (stream().read(room) < 0) {
            throw new EOFException("the remote host closed the connection");
        } else {
            received += room.position();
        }
        return room.position();
    }

    private SocketChannel stream() {
        return (SocketChannel) channel;
    }
}
