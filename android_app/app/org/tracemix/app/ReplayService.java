package org.tracemix.app;

import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.app.Service;
import android.content.Context;
import android.content.Intent;
import android.os.Build;
import android.os.Handler;
import android.os.IBinder;
import android.os.Looper;
import android.util.Log;
import java.io.IOException;

/** Takes jobs from the shell, and stays in the foreground for as long as one runs. */
public final class ReplayService extends Service {
    static final String TAG = "tracemix";
    private static final String STOP = "stop";
    private static final int NOTIFICATION = 1;

    /** Static, since a job outlives a service that the shell stops. */
    private static volatile Job current;

    private final Handler main = new Handler(Looper.getMainLooper());
    private int lastStartId;

    /** The job under way, or null. */
    static Job job() {
        return current;
    }

    static Intent stopIntent(Context context) {
        return new Intent(context, ReplayService.class).setAction(STOP);
    }

    @Override
    public IBinder onBind(Intent intent) {
        return null;
    }

    @Override
    public int onStartCommand(Intent intent, int flags, int startId) {
        lastStartId = startId;
        Job job = current;
        // Android ends an app that does not answer every start with this, even a start that asks to stop.
        enterForeground(job == null ? "Working" : job.stateText());
        if (intent != null && STOP.equals(intent.getAction())) {
            stopJob();
        } else if (intent != null) {
            accept(intent);
        }
        stopIfIdle();
        return START_NOT_STICKY;
    }

    @Override
    public void onDestroy() {
        stopJob();
    }

    /** Shows a replay's state. May be called from any thread. */
    void show(final String text) {
        main.post(new Runnable() {
            @Override
            public void run() {
                if (current instanceof ReplayJob) {
                    getSystemService(NotificationManager.class).notify(NOTIFICATION, notification(text));
                    ReplayActivity.showState(text);
                }
            }
        });
    }

    private void accept(Intent intent) {
        try {
            JobFolder folder = new JobFolder(this, intent.getStringExtra("id"));
            try {
                start(jobFor(intent, folder));
            } catch (Failure refused) {
                folder.writeStatus("failed", refused);
            }
        } catch (IOException noWayToAnswer) {
            Log.e(TAG, "job refused: " + noWayToAnswer.getMessage());
        }
    }

    private Job jobFor(Intent intent, JobFolder folder) {
        Job running = current;
        if (running != null) {
            throw new Failure("busy", "job " + running.folder.path.getName() + " is still running");
        }
        switch (String.valueOf(intent.getAction())) {
            case "probe":
                return new SmallJobs.Probe(this, folder);
            case "release":
                return new SmallJobs.Release(this, folder);
            case "speed":
                return new SpeedJob(this, folder);
            case "reach":
                return new ReachJob(this, folder, intent);
            case "replay":
                return new ReplayJob(this, folder, new Request(intent));
            default:
                throw new Failure("bad_request", "unknown action " + intent.getAction());
        }
    }

    private void start(Job job) {
        current = job;
        job.start(new Job.Listener() {
            @Override
            public void workEnded() {
                current = null;
            }

            @Override
            public void statusWritten() {
                main.post(new Runnable() {
                    @Override
                    public void run() {
                        stopIfIdle();
                    }
                });
            }
        });
    }

    private static void stopJob() {
        Job job = current;
        if (job != null) {
            job.stop();
        }
    }

    private void stopIfIdle() {
        if (current == null) {
            ReplayActivity.close();
            stopSelf(lastStartId);
        }
    }

    private void enterForeground(String text) {
        getSystemService(NotificationManager.class)
                .createNotificationChannel(new NotificationChannel(TAG, "Replay", NotificationManager.IMPORTANCE_LOW));
        if (Build.VERSION.SDK_INT >= 34) {
            Api34.startForeground(this, NOTIFICATION, notification(text));
        } else {
            startForeground(NOTIFICATION, notification(text));
        }
    }

    private Notification notification(String text) {
        int fixed = PendingIntent.FLAG_IMMUTABLE;
        PendingIntent stop = PendingIntent.getService(this, 0, stopIntent(this), fixed);
        return new Notification.Builder(this, TAG)
                .setSmallIcon(android.R.drawable.ic_media_play)
                .setContentTitle(text)
                .setContentIntent(PendingIntent.getActivity(this, 0, ReplayActivity.intent(this), fixed))
                .addAction(new Notification.Action.Builder(null, "Stop", stop).build())
                .setVisibility(Notification.VISIBILITY_PUBLIC)
                .setOngoing(true)
                .build();
    }
}
