package org.tracemix.app;

import android.content.Context;
import android.content.Intent;
import android.os.Handler;
import android.os.Looper;
import android.os.SystemClock;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;

/** Tries the way to the remote host, over the network that a replay would use. */
final class ReachJob extends Job implements Failure.Listener {
    private static final int TIMEOUT_MS = 5000;
    private static final int ANSWER_BYTES = 8;
    private static final int DATAGRAMS = 5;
    private static final long DATAGRAM_GAP_MS = 20;

    private final String host;
    private final int port;
    private final byte[] hello;
    private final byte[] datagram;
    private final NetworkWatch network;
    private volatile Failure failure;

    ReachJob(Context context, JobFolder folder, Intent intent) {
        super(context, folder);
        host = Request.matching(intent, "host", "\\S+", null);
        port = Integer.parseInt(Request.matching(intent, "port", "\\d{1,5}", null));
        hello = bytesOf(intent, "hello");
        datagram = bytesOf(intent, "datagram");
        network = new NetworkWatch(context, new Handler(Looper.getMainLooper()), Request.network(intent), this);
    }

    @Override
    public void failed(Failure cause) {
        failure = cause;
    }

    @Override
    String work() throws IOException, InterruptedException {
        try {
            awaitNetwork(network);
            Fields result = new Fields().with("tcp", "ok").with("answer", "").with("round_trip_ns", null);
            InetSocketAddress address = new InetSocketAddress(host, port);
            if (address.isUnresolved()) {
                result.with("tcp", "unknown_host");
            } else if (connect(address, result) && datagram.length > 0) {
                sendDatagrams(address);
            }
            if (failure != null) {
                throw failure;
            }
            folder.write("reach.json", result);
            return "done";
        } finally {
            network.close();
        }
    }

    private boolean connect(InetSocketAddress address, Fields result) {
        try (Socket socket = new Socket()) {
            long startNs = SystemClock.elapsedRealtimeNanos();
            socket.connect(address, TIMEOUT_MS);
            result.with("round_trip_ns", SystemClock.elapsedRealtimeNanos() - startNs).with("answer", greet(socket));
            return true;
        } catch (SocketTimeoutException silence) {
            result.with("tcp", "timeout");
        } catch (IOException error) {
            result.with("tcp", String.valueOf(error.getMessage()).contains("refused") ? "refused" : "unreachable");
        }
        return false;
    }

    private String greet(Socket socket) {
        byte[] answer = new byte[ANSWER_BYTES];
        try {
            socket.setSoTimeout(TIMEOUT_MS);
            socket.getOutputStream().write(hello);
            new DataInputStream(socket.getInputStream()).readFully(answer);
        } catch (IOException noAnswer) {
            return "";
        }
        StringBuilder hex = new StringBuilder();
        for (byte value : answer) {
            hex.append(Character.forDigit(value >> 4 & 15, 16)).append(Character.forDigit(value & 15, 16));
        }
        return hex.toString();
    }

    private void sendDatagrams(InetSocketAddress address) throws IOException, InterruptedException {
        try (DatagramSocket socket = new DatagramSocket()) {
            for (int i = 0; i < DATAGRAMS; i++) {
                socket.send(new DatagramPacket(datagram, datagram.length, address));
                Thread.sleep(DATAGRAM_GAP_MS);
            }
        }
    }

    private static byte[] bytesOf(Intent intent, String name) {
        String hex = Request.matching(intent, name, "([0-9a-fA-F]{2}){0,256}", "");
        byte[] bytes = new byte[hex.length() / 2];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) Integer.parseInt(hex.substring(2 * i, 2 * i + 2), 16);
        }
        return bytes;
    }
}
