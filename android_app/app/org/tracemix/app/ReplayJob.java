package org.tracemix.app;

import android.os.Handler;
import android.os.HandlerThread;
import android.os.Looper;
import android.os.PowerManager;
import android.os.SystemClock;
import java.io.File;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import org.tracemix.engine.Engine;
import org.tracemix.engine.Plan;

/** A replay from the phone's side: gets the phone ready, lets the engine run, and reports what the phone saw. */
final class ReplayJob extends Job implements Failure.Listener {
    private static final long FIRST_ROW_MS = 1500;

    final BatteryLog battery;
    final Handler callbacks;
    private final Screen screen;
    private final ReplayService service;
    private final Request request;
    private final NetworkWatch network;
    private final Fields report = new Fields();
    private volatile Engine engine;
    private volatile Failure failure;
    private volatile boolean stopping;
    private volatile String stateText = "Preparing";
    private long zeroNs;

    ReplayJob(ReplayService service, JobFolder folder, Request request) {
        super(service, folder);
        this.service = service;
        this.request = request;
        HandlerThread thread = new HandlerThread("callbacks");
        thread.start();
        callbacks = new Handler(thread.getLooper());
        screen = new Screen(context, new Handler(Looper.getMainLooper()), this);
        battery = new BatteryLog(context, callbacks);
        network = new NetworkWatch(context, callbacks, request.network, this);
    }

    @Override
    Screen screen() {
        return screen;
    }

    @Override
    String stateText() {
        return stateText;
    }

    @Override
    String work() throws IOException {
        try {
            return replay();
        } catch (CancellationException stoppedEarly) {
            throwIfFailed();
            return Engine.STOPPED;
        } finally {
            screen.giveUpControl();
            network.close();
            ScreenAdmin.resign(context);
            callbacks.getLooper().quitSafely();
        }
    }

    @Override
    void stop() {
        stopping = true;
        if (engine != null) {
            engine.stop();
        }
    }

    @Override
    public void failed(Failure cause) {
        if (failure == null) {
            failure = cause;
        }
        if (engine != null) {
            engine.fail(cause.getMessage());
        }
        stopping = true;
    }

    @Override
    boolean pause(long deadlineMs) {
        if (stopping) {
            throw new CancellationException();
        }
        return super.pause(deadlineMs);
    }

    /** Returns when the phone is as time zero needs it. */
    void awaitStart() throws IOException {
        try {
            if (request.waitFor != null) {
                awaitRelease();
            }
            show("Replaying");
            screen.takeControl();
            while (!screen.followsPlan()) {
                pause(Long.MAX_VALUE); // the screen's own check ends a wait that is too long
            }
            network.start();
            folder.writeStatus("running", null);
        } catch (Failure cause) {
            failed(cause);
        } catch (CancellationException stoppedEarly) {
            engine.stop();
        }
    }

    void started(long zero) {
        zeroNs = zero;
        long untilZeroMs = (zero - SystemClock.elapsedRealtimeNanos()) / 1_000_000;
        report.with("time_zero_boot_ns", zero).with("time_zero_unix_ms", System.currentTimeMillis() + untilZeroMs);
        screen.endEarlyLightIn(untilZeroMs + FIRST_ROW_MS);
        battery.start();
        awake.release();
    }

    void ended() {
        awake.acquire();
        battery.stop();
        screen.giveUpControl();
        network.end();
    }

    private String replay() throws IOException {
        if (!context.getSystemService(PowerManager.class).isIgnoringBatteryOptimizations(context.getPackageName())) {
            throw new Failure("grant", "the app is not on Doze's allow list, so its alarms could come late");
        }
        Plan plan = Plan.read(request.plan);
        awaitNetwork(network);
        if (plan.has("screen_at_zero")) {
            screen.lightEarly((int) plan.number("screen_at_zero"));
        }
        AndroidPlatform platform = new AndroidPlatform(this, plan, new Runnable() {
            @Override
            public void run() {
                engine.alarm();
            }
        });
        engine = new Engine(platform, plan, folder.path);
        if (stopping) {
            throw new CancellationException();
        }
        String state = engine.run();
        writeReport(platform.states);
        throwIfFailed();
        if (state.equals(Engine.FAILED)) {
            throw new IOException(engine.error());
        }
        return state;
    }

    private void awaitRelease() throws IOException {
        boolean cable = request.waitFor.equals("cable");
        File link = new File(request.plan.getPath() + ".link");
        folder.writeStatus("waiting", null);
        show(cable ? "Unplug the cable to start" : "Waiting for adb to disconnect");
        long deadlineMs = SystemClock.elapsedRealtime() + request.waitMs;
        while (cable ? Reading.isPlugged(context) : link.exists()) {
            if (!pause(deadlineMs)) {
                throw new Failure("wait_timeout", cable ? "the cable was not pulled" : "adb stayed connected");
            }
        }
        long settledMs = SystemClock.elapsedRealtime() + request.settleMs;
        while (pause(settledMs)) {
            continue;
        }
    }

    private void writeReport(States states) throws IOException {
        battery.addTo(report, zeroNs);
        screen.addTo(report);
        states.addTo(report);
        folder.write("phone.json", report.with("network", network.describe()));
    }

    private void throwIfFailed() {
        if (failure != null) {
            throw failure;
        }
    }

    private void show(String text) {
        stateText = text;
        service.show(text);
    }
}
