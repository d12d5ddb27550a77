package org.tracemix.app;

import android.content.Context;

/** The jobs that take one call. */
final class SmallJobs {
    private SmallJobs() {}

    static final class Probe extends Job {
        Probe(Context context, JobFolder folder) {
            super(context, folder);
        }

        @Override
        String work() throws Exception {
            folder.write("probe.json", new Abilities(context).probe());
            return "done";
        }
    }

    static final class Release extends Job {
        Release(Context context, JobFolder folder) {
            super(context, folder);
        }

        @Override
        String work() {
            ScreenAdmin.resign(context);
            return "done";
        }
    }
}
