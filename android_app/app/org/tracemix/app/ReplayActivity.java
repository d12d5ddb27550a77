package org.tracemix.app;

import android.app.Activity;
import android.content.Context;
import android.content.Intent;
import android.graphics.Color;
import android.os.Build;
import android.os.Bundle;
import android.view.Gravity;
import android.view.View;
import android.view.WindowManager;
import android.widget.Button;
import android.widget.FrameLayout;
import android.widget.LinearLayout;
import android.widget.TextView;

/** The app's one screen: the scene, the state and a Stop button. Used on the main thread only. */
public final class ReplayActivity extends Activity implements View.OnClickListener {
    private static ReplayActivity open;

    private Scene scene;
    private TextView state;
    private Screen screen;

    static Intent intent(Context context) {
        return new Intent(context, ReplayActivity.class)
                .addFlags(Intent.FLAG_ACTIVITY_NEW_TASK | Intent.FLAG_ACTIVITY_NO_ANIMATION);
    }

    static void close() {
        if (open != null) {
            open.finish();
        }
    }

    static void showState(String text) {
        if (open != null) {
            open.state.setText(text);
        }
    }

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        open = this;
        scene = new Scene(this);
        state = new TextView(this);
        FrameLayout page = new FrameLayout(this);
        page.addView(scene);
        int wrap = FrameLayout.LayoutParams.WRAP_CONTENT;
        page.addView(panel(), new FrameLayout.LayoutParams(wrap, wrap, Gravity.CENTER));
        setContentView(page);

        Job job = ReplayService.job();
        if (job == null || job.screen() == null) {
            finish();
            return;
        }
        screen = job.screen();
        state.setText(job.stateText());
        showOverLockScreen(screen.isWantedOn());
    }

    @Override
    protected void onNewIntent(Intent intent) {
        super.onNewIntent(intent);
        showOverLockScreen(screen != null && screen.isWantedOn());
    }

    @Override
    protected void onResume() {
        super.onResume();
        if (screen != null) {
            screen.showing(this, true);
        }
    }

    @Override
    protected void onPause() {
        scene.follow(null);
        if (screen != null) {
            screen.showing(this, false);
        }
        super.onPause();
    }

    @Override
    protected void onDestroy() {
        if (open == this) {
            open = null;
        }
        super.onDestroy();
    }

    @Override
    public void onClick(View stop) {
        startService(ReplayService.stopIntent(this));
    }

    void follow(int brightness, FramePacer pacer) {
        WindowManager.LayoutParams window = getWindow().getAttributes();
        float level = brightness > 0
                ? Math.min(brightness, 255) / 255f
                : WindowManager.LayoutParams.BRIGHTNESS_OVERRIDE_NONE;
        if (window.screenBrightness != level) {
            window.screenBrightness = level;
            getWindow().setAttributes(window);
        }
        scene.follow(pacer);
    }

    private View panel() {
        state.setTextColor(Color.WHITE);
        state.setTextSize(18);
        state.setGravity(Gravity.CENTER);
        Button stop = new Button(this);
        stop.setId(android.R.id.button1);
        stop.setText("Stop");
        stop.setOnClickListener(this);
        LinearLayout panel = new LinearLayout(this);
        int padding = Math.round(16 * getResources().getDisplayMetrics().density);
        panel.setOrientation(LinearLayout.VERTICAL);
        panel.setBackgroundColor(0xFF303030);
        panel.setPadding(padding, padding, padding, padding);
        panel.setMinimumWidth(12 * padding);
        panel.addView(state);
        panel.addView(stop);
        return panel;
    }

    @SuppressWarnings("deprecation")
    private void showOverLockScreen(boolean turnScreenOn) {
        if (Build.VERSION.SDK_INT >= 27) {
            Api27.showOverLockScreen(this, turnScreenOn);
        } else {
            getWindow().addFlags(WindowManager.LayoutParams.FLAG_SHOW_WHEN_LOCKED
                    | (turnScreenOn ? WindowManager.LayoutParams.FLAG_TURN_SCREEN_ON : 0));
        }
    }
}
