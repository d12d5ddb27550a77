package org.tracemix.app;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import org.json.JSONObject;
import org.junit.Test;
import org.robolectric.shadows.ShadowSystemClock;

public class ScreenTest extends Phone {
    private float brightness() {
        return activity == null ? -1 : activity.get().getWindow().getAttributes().screenBrightness;
    }

    @Test
    public void theScreenFollowsItsRowsAndDoesNotBlinkBetweenTwo() throws Exception {
        replay("screen");
        until(() -> !power.isInteractive());
        until(() -> brightness() == 51 / 255f);
        until(() -> brightness() == 1);
        until(() -> !power.isInteractive());
        endsAs("done");
        assertEquals(3, screenSwitches);
        JSONObject report = read("phone.json");
        assertEquals("[]", report.get("screen_faults").toString());
        long frames = report.getLong("frames_drawn");
        assertEquals(30, report.getLong("frames_planned"));
        assertTrue(frames + " of 30 frames", frames >= 15 && frames <= 30);
    }

    /** The frames that a display with a refresh every 16 ms draws of one row. */
    private static int framesDrawn(long frames, long durationMs) {
        FramePacer pacer = new FramePacer();
        pacer.add(frames, durationMs * 1_000_000);
        int drawn = 0;
        while (pacer.delayMs() >= 0) {
            ShadowSystemClock.advanceBy(Duration.ofMillis(16));
            drawn += pacer.takeFrame() ? 1 : 0;
        }
        return drawn;
    }

    @Test
    public void aRowsFramesAreAllDrawnUnlessTheDisplayIsTooSlow() {
        assertEquals(240, framesDrawn(240, 10_000));
        assertEquals(600, framesDrawn(600, 10_000));
        assertEquals(1, framesDrawn(1, 0));
        assertEquals(0, framesDrawn(0, 1000));
        assertEquals(10_000 / 16, framesDrawn(1200, 10_000), 8);
    }

    @Test
    public void aPlanThatBeginsWithTheScreenOnNeverSwitchesItOff() {
        replay("long_screen");
        until(() -> state().equals("running"));
        assertEquals(128 / 255f, brightness(), 0);
        pass(400);
        assertEquals(0, screenSwitches);
    }

    @Test
    public void theStopButtonEndsTheRun() {
        replay("long_screen");
        untilStarted();
        activity.get().findViewById(android.R.id.button1).performClick();
        endsAs("stopped");
        assertEquals(2, read("phone.json").optJSONArray("readings").length());
    }

    @Test
    public void aScreenSwitchedOffByHandFailsTheRun() {
        replay("long_screen");
        untilStarted();
        pass(1500);
        pace = 5;
        setScreen(false);
        assertTrue(held().contains("tracemix:waking"));
        assertTrue(endsAs("screen").optString("message").contains("it was off"));
        assertEquals(1, read("phone.json").optJSONArray("screen_faults").length());
    }

    @Test
    public void aScreenLitByANotificationFailsTheRun() {
        replay("long_lock");
        until(() -> state().equals("running"));
        assertFalse(power.isInteractive());
        pace = 5;
        setScreen(true);
        assertTrue(endsAs("screen").optString("message").contains("notification"));
    }

    @Test
    public void aScreenThatCannotBeSwitchedOffFailsBeforeTimeZero() {
        ScreenAdmin.resign(app);
        pace = 5;
        replay("long_lock");
        assertTrue(endsAs("screen").optString("message").contains("device admin"));
        assertEquals(0, read("phone.json").optJSONArray("readings").length());
    }

    @Test
    public void anActivityThatMayNotOpenFailsTheRun() {
        mayOpenActivity = false;
        pace = 5;
        replay("long_screen");
        assertTrue(endsAs("screen").optString("message").contains("not allowed to open"));
    }
}
