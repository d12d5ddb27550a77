package org.tracemix.app;

import android.content.BroadcastReceiver;
import android.content.Context;
import android.content.Intent;
import android.content.IntentFilter;
import android.os.Handler;
import android.os.PowerManager;
import android.os.SystemClock;
import java.util.ArrayList;
import java.util.List;

/**
 * Keeps the screen on, showing the app, while any row lights it and off otherwise, and checks that
 * it follows. Claims come from the engine's threads; the work is done on the main thread.
 */
final class Screen extends BroadcastReceiver {
    /** How long the screen may differ from the plan: waking a slow phone takes over a second. */
    static final long TOLERANCE_MS = 3000;
    /** Rows that touch must not blink the screen, whichever of their threads comes first. */
    private static final long BRIDGE_MS = 100;

    /** What one row asks of the screen. A brightness of 0 leaves it to the phone. */
    private final class Claim implements Held {
        final boolean lights;
        final int brightness;

        Claim(boolean lights, int brightness) {
            this.lights = lights;
            this.brightness = brightness;
        }

        @Override
        public void release() {
            remove(this);
        }
    }

    final FramePacer pacer = new FramePacer();
    private final Context context;
    private final Handler main;
    private final Failure.Listener failures;
    private final PowerManager power;
    private final PowerManager.WakeLock lit;
    private final PowerManager.WakeLock waking;
    private final List<Claim> claims = new ArrayList<>();
    private final List<String> faults = new ArrayList<>();
    private volatile Held opening;
    private ReplayActivity activity;
    private long bridgedUntilMs;
    private boolean controlling;
    private boolean on;
    private boolean checkPending;

    private final Runnable update = new Runnable() {
        @Override
        public void run() {
            update();
        }
    };
    private final Runnable check = new Runnable() {
        @Override
        public void run() {
            check();
        }
    };

    Screen(Context context, Handler main, Failure.Listener failures) {
        this.context = context;
        this.main = main;
        this.failures = failures;
        power = context.getSystemService(PowerManager.class);
        lit = WakeLocks.screen(context);
        waking = WakeLocks.partial(context, "waking");
    }

    /** Lights the screen ahead of the plan's first row, which then takes over. */
    synchronized void lightEarly(int brightness) {
        opening = claim(true, brightness);
    }

    /** Ends the early light if no row has taken over by then. */
    synchronized void endEarlyLightIn(long delayMs) {
        main.postDelayed(new Runnable() {
            @Override
            public void run() {
                if (opening != null) {
                    opening.release();
                }
            }
        }, delayMs);
    }

    synchronized void takeControl() {
        IntentFilter changes = new IntentFilter(Intent.ACTION_SCREEN_ON);
        changes.addAction(Intent.ACTION_SCREEN_OFF);
        context.registerReceiver(this, changes, null, main);
        controlling = true;
        on = !isClaimed(); // the opposite of what is wanted, so that the update acts
        main.post(update);
    }

    synchronized void giveUpControl() {
        if (controlling) {
            controlling = false;
            context.unregisterReceiver(this);
            main.removeCallbacks(update);
            main.removeCallbacks(check);
            pacer.clear();
            lit.release();
            waking.release();
        }
    }

    synchronized Held claim(boolean lights, int brightness) {
        Claim claim = new Claim(lights, brightness);
        claims.add(claim);
        if (lights) {
            claims.remove(opening);
        }
        if (lights && controlling && !on) {
            // A screen lock keeps nothing awake until the screen is on, and the engine may let go now.
            waking.acquire();
        }
        main.post(update);
        return claim;
    }

    private synchronized void remove(Claim claim) {
        if (!claims.remove(claim)) {
            return;
        }
        if (claim.lights) {
            bridgedUntilMs = SystemClock.uptimeMillis() + BRIDGE_MS;
        }
        main.postDelayed(update, isClaimed() ? 0 : BRIDGE_MS);
    }

    synchronized boolean followsPlan() {
        return on == isClaimed() && matches();
    }

    synchronized void showing(ReplayActivity which, boolean inFront) {
        if (inFront || activity == which) {
            activity = inFront ? which : null;
        }
        if (controlling) {
            dress();
            watch();
        }
    }

    synchronized boolean isWantedOn() {
        return controlling && on;
    }

    synchronized void addTo(Fields report) {
        pacer.addTo(report);
        report.with("screen_faults", faults);
    }

    @Override
    public synchronized void onReceive(Context ignored, Intent intent) {
        if (controlling) {
            watch();
        }
    }

    private synchronized void update() {
        if (!controlling) {
            return;
        }
        if (on != isClaimed() && (!on || SystemClock.uptimeMillis() >= bridgedUntilMs)) {
            on = !on;
            if (on) {
                switchOn();
            } else {
                switchOff();
            }
        }
        dress();
        watch();
    }

    private void switchOn() {
        lit.acquire();
        context.startActivity(ReplayActivity.intent(context));
    }

    private void switchOff() {
        ScreenAdmin.switchScreenOff(context);
        lit.release();
        ReplayActivity.close();
    }

    private boolean isClaimed() {
        for (Claim claim : claims) {
            if (claim.lights) {
                return true;
            }
        }
        return false;
    }

    private void dress() {
        if (activity != null && on && isClaimed()) {
            int brightness = 0;
            for (Claim claim : claims) {
                brightness = claim.brightness > 0 ? claim.brightness : brightness;
            }
            activity.follow(brightness, pacer);
        }
    }

    private boolean matches() {
        return on ? power.isInteractive() && activity != null : !power.isInteractive();
    }

    private void watch() {
        boolean matches = matches();
        if (on && matches || !isClaimed()) {
            waking.release();
        } else if (on) {
            waking.acquire(); // or a screen switched off by hand would suspend the phone before the check
        }
        if (matches) {
            main.removeCallbacks(check);
        } else if (!checkPending) {
            main.postDelayed(check, TOLERANCE_MS);
        }
        checkPending = !matches;
    }

    private synchronized void check() {
        checkPending = false;
        waking.release();
        if (controlling && !matches()) {
            String fault = describeFault();
            faults.add(fault);
            failures.failed(new Failure("screen", fault));
        }
    }

    private String describeFault() {
        if (on) {
            return power.isInteractive()
                    ? "the plan has the app in front, but it was covered or not allowed to open"
                    : "the plan has the screen on, but it was off";
        }
        return ScreenAdmin.isActive(context)
                ? "the plan has the screen off, but a touch, call or notification had it on"
                : "the plan has the screen off, but the app is not a device admin and cannot switch it off";
    }
}
