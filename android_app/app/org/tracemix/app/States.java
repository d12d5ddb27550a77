package org.tracemix.app;

import android.content.Context;
import android.os.Handler;
import android.os.PowerManager;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Turns a state row into the Android call that causes it, and keeps a list of what could not be done. */
final class States implements BleScanner.Listener {
    /** These act on the screen, which the trace's screen rows already describe. */
    private static final List<String> SCREEN_LOCKS =
            Arrays.asList("full", "bright", "dim", "proximity", "doze", "draw");
    private static final List<String> UNNAMED = Arrays.asList("", "sensor", "unknown");

    private final Context context;
    private final Handler callbacks;
    private final Screen screen;
    private final Workers workers;
    /** Android keeps an app in the foreground while the screen is off, so screen rows know better. */
    private final boolean screenRecorded;
    private final Set<Held> entered = new HashSet<>();
    private final BleScanner scanner;
    private final Set<String> notExercised = new TreeSet<>();
    private final Set<String> substitutes = new TreeSet<>();
    private boolean closed;

    States(Context context, Handler callbacks, Screen screen, Workers workers, boolean screenRecorded) {
        this.workers = workers;
        this.screenRecorded = screenRecorded;
        this.context = context;
        this.callbacks = callbacks;
        this.screen = screen;
        scanner = new BleScanner(context, this);
    }

    /** Null if this phone cannot enter the state. */
    Held enter(String kind, String resourceClass, long amount, long durationNs) {
        try {
            return keep(call(kind, resourceClass, amount, durationNs));
        } catch (NotExercised gap) {
            note(notExercised, kind, resourceClass, gap.getMessage());
        } catch (SecurityException denied) {
            note(notExercised, kind, resourceClass, "denied");
        } catch (IllegalArgumentException | IllegalStateException refused) {
            note(notExercised, kind, resourceClass, "refused");
        }
        return null;
    }

    void leave(Held state) {
        if (forget(state)) {
            state.release();
        }
    }

    /** Leaves every state, and any that a worker is still entering. */
    void close() {
        List<Held> open;
        synchronized (this) {
            closed = true;
            open = new ArrayList<>(entered);
        }
        for (Held state : open) {
            leave(state);
        }
    }

    @Override
    public void scanFailed(String mode, int errorCode) {
        note(notExercised, "ble_scan", mode, "error " + errorCode);
    }

    synchronized void addTo(Fields report) {
        report.with("not_exercised", new ArrayList<>(notExercised)).with("substitutes", new ArrayList<>(substitutes));
    }

    private synchronized boolean forget(Held state) {
        return entered.remove(state);
    }

    private Held keep(Held state) {
        synchronized (this) {
            if (!closed) {
                entered.add(state);
                return state;
            }
        }
        state.release();
        return state;
    }

    private Held call(String kind, String resourceClass, long amount, long durationNs) throws NotExercised {
        switch (kind) {
            case "wakelock":
                return wakeLock(resourceClass);
            case "location":
                return location(named(kind, resourceClass, "gps"), amount);
            case "sensor":
                return Sensing.start(context, callbacks, named(kind, resourceClass, "accelerometer"), amount);
            case "ble_scan":
                return scanner.start(resourceClass);
            case "screen":
                return screen.claim(true, (int) Math.min(amount, 255));
            case "foreground":
                return foreground();
            case "frames":
                screen.pacer.add(amount, durationNs);
                return screen.claim(!screenRecorded, 0);
            default:
                throw new NotExercised("not replayed on a phone");
        }
    }

    private String named(String kind, String resourceClass, String usual) {
        if (!UNNAMED.contains(resourceClass)) {
            return resourceClass;
        }
        note(substitutes, kind, "", "the trace names none, so " + usual + " was used");
        return usual;
    }

    private Held location(String provider, long intervalNs) throws NotExercised {
        Held request = Locating.start(context, callbacks, provider, intervalNs);
        // Android takes the request and tells the app nothing.
        if (context.getSystemService(PowerManager.class).isPowerSaveMode()) {
            note(substitutes, "location", provider, "Battery Saver was on, and may stop it while the screen is off");
        }
        return request;
    }

    private Held foreground() {
        final Held shown = screen.claim(!screenRecorded, 0);
        workers.foregroundRows(1);
        return new Held() {
            @Override
            public void release() {
                workers.foregroundRows(-1);
                shown.release();
            }
        };
    }

    private Held wakeLock(String level) throws NotExercised {
        if (SCREEN_LOCKS.contains(level)) {
            throw new NotExercised("screen rows decide the screen");
        }
        final PowerManager.WakeLock lock = WakeLocks.partial(context, "replayed");
        lock.acquire();
        return new Held() {
            @Override
            public void release() {
                lock.release();
            }
        };
    }

    private synchronized void note(Set<String> notes, String kind, String resourceClass, String text) {
        notes.add((kind + " " + resourceClass).trim() + ": " + text);
    }
}
