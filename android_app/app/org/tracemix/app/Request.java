package org.tracemix.app;

import android.content.Intent;
import java.io.File;

/** The extras of a replay's intent, checked. The engine's own settings are in the plan. */
final class Request {
    private static final String SECONDS = "\\d{1,7}(\\.\\d+)?";

    final File plan;
    /** "wifi", "cellular", or null for the default network. */
    final String network;
    /** "cable", "link", or null to start at once. */
    final String waitFor;
    final long waitMs;
    final long settleMs;

    Request(Intent intent) {
        plan = new File(matching(intent, "plan", ".+", null));
        network = network(intent);
        waitFor = intent.hasExtra("wait") ? matching(intent, "wait", "cable|link", null) : null;
        waitMs = Math.round(1000 * Double.parseDouble(matching(intent, "wait_s", SECONDS, "600")));
        settleMs = Math.round(1000 * Double.parseDouble(matching(intent, "settle_s", SECONDS, "5")));
    }

    static String network(Intent intent) {
        return intent.hasExtra("network") ? matching(intent, "network", "wifi|cellular", null) : null;
    }

    /** An extra that fits the pattern. With no fallback it must be given. */
    static String matching(Intent intent, String name, String pattern, String fallback) {
        String value = intent.hasExtra(name) ? intent.getStringExtra(name) : fallback;
        if (value == null || !value.matches(pattern)) {
            throw new Failure("bad_request", name + " must be a string like " + pattern + ", and is " + value);
        }
        return value;
    }
}
