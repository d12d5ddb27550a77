package org.tracemix.app;

import java.util.LinkedHashMap;

/** A JSON object in the making. */
final class Fields extends LinkedHashMap<String, Object> {
    private static final long serialVersionUID = 1;

    Fields with(String key, Object value) {
        put(key, value);
        return this;
    }
}
