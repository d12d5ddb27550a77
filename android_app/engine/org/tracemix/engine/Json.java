package org.tracemix.engine;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.Locale;
import java.util.Map;

/** Writes maps, lists, arrays of longs, numbers, booleans and strings as JSON, which plain Java has no class for. */
public final class Json {
    private Json() {}

    /** Replaces the file in one step. */
    public static void write(File file, Object value) throws IOException {
        File partial = new File(file.getPath() + ".partial");
        try (FileOutputStream out = new FileOutputStream(partial)) {
            out.write(text(value).getBytes(StandardCharsets.UTF_8));
            out.getFD().sync();
        }
        Files.move(partial.toPath(), file.toPath(), StandardCopyOption.ATOMIC_MOVE);
    }

    public static String text(Object value) {
        if (value == null || value instanceof Number || value instanceof Boolean) {
            return String.valueOf(value);
        }
        if (value instanceof long[]) {
            return java.util.Arrays.toString((long[]) value);
        }
        StringBuilder out = new StringBuilder();
        if (value instanceof Map) {
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                out.append(out.length() == 0 ? "" : ",").append(text(entry.getKey().toString()));
                out.append(':').append(text(entry.getValue()));
            }
            return "{" + out + "}";
        }
        if (value instanceof Iterable) {
            for (Object item : (Iterable<?>) value) {
                out.append(out.length() == 0 ? "" : ",").append(text(item));
            }
            return "[" + out + "]";
        }
        for (char c : value.toString().toCharArray()) {
            out.append(c < ' ' || c == '"' || c == '\\' ? String.format(Locale.ROOT, "\\u%04x", (int) c) : c);
        }
        return "\"" + out + "\"";
    }
}
