package org.tracemix.engine;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;

/** A loopback connection to the command that started the run. When it ends, the run stops. */
final class Lifeline implements Runnable, Closeable {
    private final Engine engine;
    private final Socket socket;
    private volatile boolean closed;

    Lifeline(Engine engine, int port, String token) throws IOException {
        this.engine = engine;
        socket = new Socket(InetAddress.getByName("127.0.0.1"), port);
        socket.setTcpNoDelay(true);
        send(token);
        new RealClock().start(this, "lifeline");
    }

    synchronized void send(String line) {
        try {
            socket.getOutputStream().write((line + "\n").getBytes(StandardCharsets.UTF_8));
        } catch (IOException gone) {
            engine.stop();
        }
    }

    @Override
    public void run() {
        try {
            BufferedReader in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                engine.command(line);
            }
        } catch (IOException gone) {
            // The same as its end.
        }
        if (!closed) {
            engine.stop();
        }
    }

    @Override
    public void close() throws IOException {
        closed = true;
        socket.close();
    }
}
