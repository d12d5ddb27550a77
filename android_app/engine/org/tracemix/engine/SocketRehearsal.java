package org.tracemix.engine;

import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Uses the socket code on loopback before time zero, so that a run's first connections are no slower than the rest. */
final class SocketRehearsal {
    private static final String LOOPBACK = "127.0.0.1";
    private static final int ROUNDS = 60;
    private static final int BYTES = 16;
    private static final int TIMEOUT_MS = 1000;

    private final Clock clock;
    private final Payload payload = new Payload();
    private final byte[] reply = new byte[BYTES];

    private SocketRehearsal(Clock clock) {
        this.clock = clock;
    }

    static void run(Clock clock) {
        SocketRehearsal rehearsal = new SocketRehearsal(clock);
        try (ServerSocket streams = new ServerSocket(0, 1, InetAddress.getByName(LOOPBACK));
                DatagramSocket datagrams = new DatagramSocket(0, InetAddress.getByName(LOOPBACK))) {
            streams.setSoTimeout(TIMEOUT_MS);
            datagrams.setSoTimeout(TIMEOUT_MS);
            for (int round = 0; round < ROUNDS; round++) {
                rehearsal.stream(streams, round == 0);
                rehearsal.datagram(datagrams, round == 0);
            }
        } catch (IOException noLoopback) {
            // The run works without it, with a slower first connection.
        }
    }

    private void stream(ServerSocket server, boolean wait) throws IOException {
        try (Network.Link link = new Sockets(LOOPBACK, server.getLocalPort()).connect(false, TIMEOUT_MS);
                Socket peer = server.accept()) {
            Connection connection = request(link, false, wait);
            peer.getOutputStream().write(reply);
            receive(connection);
        }
    }

    private void datagram(DatagramSocket server, boolean wait) throws IOException {
        try (Network.Link link = new Sockets(LOOPBACK, server.getLocalPort()).connect(true, TIMEOUT_MS)) {
            Connection connection = request(link, true, wait);
            DatagramPacket packet = new DatagramPacket(new byte[BYTES], BYTES);
            server.receive(packet);
            packet.setData(reply);
            server.send(packet);
            receive(connection);
        }
    }

    private Connection request(Network.Link link, boolean udp, boolean wait) throws IOException {
        Connection connection = new Connection(link, udp, clock, new Slices(false), reply, 0);
        connection.send(BYTES, payload, new SendWatch());
        if (wait) {
            link.receive(Payload.SINK, 0, BYTES, 1);
        }
        return connection;
    }

    private void receive(Connection connection) throws IOException {
        long deadline = clock.now() + Clock.SECOND;
        connection.ask(BYTES);
        connection.awaitFirst(BYTES, deadline, payload);
        connection.awaitRest(BYTES, deadline, Clock.SECOND, payload);
    }
}
