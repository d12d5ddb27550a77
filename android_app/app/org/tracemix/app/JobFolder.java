package org.tracemix.app;

import android.content.Context;
import android.os.Process;
import java.io.File;
import java.io.IOException;
import org.tracemix.engine.Json;

/** The folder through which one job answers the computer. Only the computer deletes it. */
final class JobFolder {
    final File path;

    JobFolder(Context context, String id) throws IOException {
        if (id == null || !id.matches("[A-Za-z0-9_-]{1,64}")) {
            throw new IOException("a job needs an id of letters, digits, - and _");
        }
        File home = context.getExternalFilesDir(null);
        if (home == null) {
            throw new IOException("shared storage is not mounted");
        }
        path = new File(home, id);
        if (!path.mkdir()) {
            throw new IOException(path.exists() ? "job " + id + " exists" : "cannot create " + path);
        }
    }

    void writeStatus(String state, Failure failure) throws IOException {
        Fields status = new Fields().with("state", state).with("pid", Process.myPid());
        if (failure != null) {
            status.with("error", failure.code).with("message", failure.getMessage());
        }
        write("status.json", status);
    }

    void write(String name, Fields content) throws IOException {
        Json.write(new File(path, name), content);
    }
}
