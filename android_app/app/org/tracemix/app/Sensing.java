package org.tracemix.app;

import android.content.Context;
import android.hardware.Sensor;
import android.hardware.SensorEvent;
import android.hardware.SensorEventListener;
import android.hardware.SensorManager;
import android.hardware.TriggerEvent;
import android.hardware.TriggerEventListener;
import android.os.Handler;

/** One sensor row: a listener that receives the samples and drops them. */
final class Sensing extends TriggerEventListener implements SensorEventListener, Held {
    private final SensorManager manager;
    private final Sensor sensor;

    private Sensing(SensorManager manager, Sensor sensor) {
        this.manager = manager;
        this.sensor = sensor;
    }

    static Held start(Context context, Handler handler, String name, long intervalNs) throws NotExercised {
        SensorManager manager = context.getSystemService(SensorManager.class);
        Sensing sensing = new Sensing(manager, find(manager, name));
        if (!sensing.listen(handler, intervalNs)) {
            throw new NotExercised("refused");
        }
        return sensing;
    }

    /** "accelerometer" of "android.sensor.accelerometer". */
    static String nameOf(Sensor sensor) {
        String type = String.valueOf(sensor.getStringType());
        return type.substring(type.lastIndexOf('.') + 1);
    }

    private static Sensor find(SensorManager manager, String name) throws NotExercised {
        for (Sensor sensor : manager.getSensorList(Sensor.TYPE_ALL)) {
            if (nameOf(sensor).equals(name)) {
                Sensor usual = manager.getDefaultSensor(sensor.getType());
                return usual == null ? sensor : usual;
            }
        }
        throw new NotExercised("absent");
    }

    private boolean listen(Handler handler, long intervalNs) {
        if (isOneShot()) {
            return manager.requestTriggerSensor(this, sensor);
        }
        // Periods of 0 to 3 are names of rates, not microseconds.
        int periodUs = intervalNs > 0
                ? (int) Math.max(4, Math.min(intervalNs / 1000, Integer.MAX_VALUE))
                : SensorManager.SENSOR_DELAY_NORMAL;
        return manager.registerListener(this, sensor, periodUs, handler);
    }

    private boolean isOneShot() {
        return sensor.getReportingMode() == Sensor.REPORTING_MODE_ONE_SHOT;
    }

    @Override
    public void release() {
        if (isOneShot()) {
            manager.cancelTriggerSensor(this, sensor);
        } else {
            manager.unregisterListener(this, sensor);
        }
    }

    @Override
    public void onSensorChanged(SensorEvent event) {}

    @Override
    public void onAccuracyChanged(Sensor changed, int accuracy) {}

    @Override
    public void onTrigger(TriggerEvent event) {}
}
