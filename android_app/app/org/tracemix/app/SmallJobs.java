package org.tracemix.app;

import android.content.Context;
import android.os.Debug;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.tracemix.engine.Platform;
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

    static final class MeasureSpeed extends Job {
        MeasureSpeed(Context context, JobFolder folder) {
            super(context, folder);
        }

        @Override
        String work() throws Exception {
            double speed = Speed.measure(cpuClock());
            folder.write("speed.json", new Fields().with("art/" + Work.VERSION, speed));
            return "done";
        }

        /** The measurement asks a platform for nothing but the thread's CPU time. */
        private static Platform cpuClock() {
            InvocationHandler cpuTime = new InvocationHandler() {
                @Override
                public Object invoke(Object proxy, Method method, Object[] arguments) {
                    return Debug.threadCpuTimeNanos();
                }
            };
            return (Platform) Proxy.newProxyInstance(Platform.class.getClassLoader(), new Class<?>[] {Platform.class}, cpuTime);
        }
    }
}
