package org.tracemix.app;

import android.content.Context;
import android.os.Debug;
import java.util.function.LongSupplier;
import org.tracemix.engine.Speed;
import org.tracemix.engine.Work;

/** The jobs other than a replay. */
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

    static final class MeasureSpeed extends Job implements LongSupplier {
        MeasureSpeed(Context context, JobFolder folder) {
            super(context, folder);
        }

        @Override
        String work() throws Exception {
            double speed = Speed.measure(this);
            folder.write("speed.json", new Fields().with("art/" + Work.VERSION, speed));
            return "done";
        }

        @Override
        public long getAsLong() {
            return Debug.threadCpuTimeNanos();
        }
    }
}
