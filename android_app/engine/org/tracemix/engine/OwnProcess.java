package org.tracemix.engine;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/** What Linux and Android tell about this process. Elsewhere the answer is the one given for that case. */
final class OwnProcess {
    private OwnProcess() {}

    static long residentBytes(long otherwise) {
        long kilobytes = number("status", "VmRSS:", -1);
        return kilobytes < 0 ? otherwise : 1024 * kilobytes;
    }

    static long threads(long otherwise) {
        return number("status", "Threads:", otherwise);
    }

    static long mostDescriptors(long otherwise) {
        return number("limits", "Max open files", otherwise);
    }

    /** Linux halts a process for many milliseconds whenever its table of descriptors has to grow. It never shrinks. */
    static void reserveDescriptors(long count) throws IOException {
        List<SocketChannel> opened = new ArrayList<>();
        long wanted = Math.min(count, mostDescriptors(0));
        try {
            while (opened.size() < wanted) {
                opened.add(SocketChannel.open());
            }
        } finally {
            for (SocketChannel channel : opened) {
                channel.close();
            }
        }
    }

    private static long number(String file, String label, long otherwise) {
        try {
            for (String line : Files.readAllLines(Paths.get("/proc/self", file), StandardCharsets.ISO_8859_1)) {
                if (line.startsWith(label)) {
                    return Long.parseLong(line.substring(label.length()).trim().split(" ")[0]);
                }
            }
        } catch (IOException | NumberFormatException unknown) {
            return otherwise;
        }
        return otherwise;
    }
}
