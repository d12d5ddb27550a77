package org.tracemix.engine;

import java.util.LinkedHashMap;
import java.util.Map;

/** Counts failed actions by their reason. */
final class Failures {
    private static final int MOST_REASONS = 20;

    private final Map<String, Integer> counts = new LinkedHashMap<>();

    static String reason(Throwable failure) {
        // A file's exception names its path, which a published run should not.
        String message = failure instanceof java.nio.file.FileSystemException
                ? ((java.nio.file.FileSystemException) failure).getReason()
                : failure.getMessage();
        if (message == null) {
            return failure.getClass().getSimpleName();
        }
        return message.replaceAll("\\S*/\\S+( \\(port \\d+\\))?", "...");
    }

    synchronized void add(Throwable failure) {
        String reason = reason(failure);
        if (!counts.containsKey(reason) && counts.size() >= MOST_REASONS) {
            reason = "other reasons";
        }
        Integer before = counts.get(reason);
        counts.put(reason, before == null ? 1 : before + 1);
    }

    synchronized Map<String, Integer> counts() {
        return new LinkedHashMap<>(counts);
    }
}
