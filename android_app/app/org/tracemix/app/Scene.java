package org.tracemix.app;

import android.content.Context;
import android.graphics.Canvas;
import android.graphics.Paint;
import android.view.View;

/** The fixed scene: stripes that scroll like a list. Its mean colour never changes, for OLED's sake. */
final class Scene extends View implements Runnable {
    private static final int LIGHT = 0xFFA0A0A0;
    private static final int DARK = 0xFF606060;
    private static final int STRIPES = 10;
    private static final int STEPS = 30;

    private final Paint paint = new Paint();
    private FramePacer pacer;
    private int step;

    Scene(Context context) {
        super(context);
        paint.setColor(DARK);
    }

    void follow(FramePacer frames) {
        pacer = frames;
        removeCallbacks(this);
        scheduleFrame();
    }

    @Override
    public void run() {
        if (pacer.takeFrame()) {
            step = (step + 1) % STEPS;
            invalidate();
        }
        scheduleFrame();
    }

    @Override
    protected void onDraw(Canvas canvas) {
        canvas.drawColor(LIGHT);
        float pitch = getHeight() / (float) STRIPES;
        for (int stripe = 0; stripe <= STRIPES; stripe++) {
            float top = (stripe - step / (float) STEPS) * pitch;
            canvas.drawRect(0, top, getWidth(), top + pitch / 2, paint);
        }
    }

    private void scheduleFrame() {
        long delayMs = pacer == null ? -1 : pacer.delayMs();
        if (delayMs >= 0) {
            postOnAnimationDelayed(this, delayMs);
        }
    }
}
