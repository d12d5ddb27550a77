package org.tracemix.app;

import android.content.Context;
import android.os.Debug;
import android.os.Handler;
import android.os.Looper;
import android.os.SystemClock;
import java.io.IOException;
import java.util.function.LongSupplier;
import org.tracemix.engine.Speed;
import org.tracemix.engine.Work;

/** Measures the CPU reference speed with the app in front, since many phones keep their fastest core for that app. */
final class SpeedJob extends Job implements LongSupplier, Failure.Listener {
    private final Screen screen;

    SpeedJob(Context context, JobFolder folder) {
        super(context, folder);
        screen = new Screen(context, new Handler(Looper.getMainLooper()), this);
    }

    @Override
    Screen screen() {
        return screen;
    }

    @Override
    String work() throws IOException {
        screen.lightEarly(0);
        screen.takeControl();
        try {
            long deadlineMs = SystemClock.elapsedRealtime() + Screen.TOLERANCE_MS;
            while (!screen.followsPlan() && pause(deadlineMs)) {
                continue;
            }
            Fields result = new Fields().with("art/" + Work.VERSION, Speed.measure(this));
            folder.write("speed.json", result.with("in_front", screen.followsPlan()));
            return "done";
        } finally {
            screen.giveUpControl();
        }
    }

    /** A speed from behind is better than none, and the result says which it is. */
    @Override
    public void failed(Failure notInFront) {}

    @Override
    public long getAsLong() {
        return Debug.threadCpuTimeNanos();
    }
}
