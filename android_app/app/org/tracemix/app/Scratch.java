package org.tracemix.app;

import android.content.Context;
import java.io.File;

/** Where dummy files live. Not in a cache folder, which Android may empty in mid-run. */
final class Scratch {
    private Scratch() {}

    static File data(Context context) {
        return new File(context.getNoBackupFilesDir(), "dummies");
    }

    /** Under Android/media, which goes through the layer that shared files go through. */
    @SuppressWarnings("deprecation")
    static File external(Context context) {
        File[] media = context.getExternalMediaDirs();
        return media.length == 0 || media[0] == null ? null : new File(media[0], ".dummies");
    }

    static void wipe(Context context) {
        delete(data(context));
        delete(external(context));
    }

    private static void delete(File file) {
        if (file == null) {
            return;
        }
        File[] children = file.listFiles();
        if (children != null) {
            for (File child : children) {
                delete(child);
            }
        }
        file.delete();
    }
}
