package org.tracemix.engine;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;

/** The real network. */
public final class Sockets implements Network {
    private static final int DATAGRAM_BUFFER_BYTES = 4 << 20;

    private final InetSocketAddress host;

    public Sockets(String name, int port) throws IOException {
        host = new InetSocketAddress(InetAddress.getByName(name), port);
    }

    @Override
    public Link connect(boolean udp, int timeoutMs) throws IOException {
        if (udp) {
            return new Datagrams(host);
        }
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.setTcpNoDelay(true);
            socket.connect(host, timeoutMs);
            return new Stream(socket);
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    private static final class Stream implements Link {
        private final Socket socket;
        private final InputStream in;
        private final OutputStream out;
        private int timeout;

        Stream(Socket socket) throws IOException {
            this.socket = socket;
            in = socket.getInputStream();
            out = socket.getOutputStream();
        }

        @Override
        public void send(byte[] bytes, int offset, int length) throws IOException {
            out.write(bytes, offset, length);
        }

        @Override
        public int receive(byte[] into, int offset, int length, int timeoutMs) throws IOException {
            if (timeoutMs != timeout) {
                socket.setSoTimeout(timeoutMs);
                timeout = timeoutMs;
            }
            try {
                int count = in.read(into, offset, length);
                if (count < 0) {
                    throw new EOFException("the remote host closed the connection");
                }
                return count;
            } catch (SocketTimeoutException silence) {
                return TIMED_OUT;
            }
        }

        @Override
        public void close() throws IOException {
            socket.close();
        }
    }

    private static final class Datagrams implements Link {
        private final DatagramSocket socket = new DatagramSocket();
        private final DatagramPacket outgoing = new DatagramPacket(new byte[0], 0);
        private final DatagramPacket incoming = new DatagramPacket(new byte[0], 0);

        Datagrams(InetSocketAddress host) throws IOException {
            socket.setReceiveBufferSize(DATAGRAM_BUFFER_BYTES);
            socket.connect(host);
        }

        @Override
        public void send(byte[] bytes, int offset, int length) throws IOException {
            outgoing.setData(bytes, offset, length);
            socket.send(outgoing);
        }

        @Override
        public int receive(byte[] into, int offset, int length, int timeoutMs) throws IOException {
            incoming.setData(into, offset, length);
            socket.setSoTimeout(timeoutMs);
            try {
                socket.receive(incoming);
                return incoming.getLength();
            } catch (SocketTimeoutException silence) {
                return TIMED_OUT;
            }
        }

        @Override
        public void close() {
            socket.close();
        }
    }
}
