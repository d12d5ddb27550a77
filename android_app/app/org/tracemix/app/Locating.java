package org.tracemix.app;

import android.content.Context;
import android.location.Location;
import android.location.LocationListener;
import android.location.LocationManager;
import android.os.Bundle;
import android.os.Handler;

/** One location row: a request whose fixes are dropped unread. */
final class Locating implements LocationListener, Held {
    private final LocationManager manager;

    private Locating(LocationManager manager) {
        this.manager = manager;
    }

    static Held start(Context context, Handler handler, String provider, long intervalNs) throws NotExercised {
        NotExercised.unlessOk(new Abilities(context).location(provider));
        Locating locating = new Locating(context.getSystemService(LocationManager.class));
        locating.manager.requestLocationUpdates(provider, intervalNs / 1_000_000, 0, locating, handler.getLooper());
        return locating;
    }

    @Override
    public void release() {
        manager.removeUpdates(this);
    }

    @Override
    public void onLocationChanged(Location fix) {}

    // The next three have no default before Android 11.

    @Override
    public void onProviderEnabled(String provider) {}

    @Override
    public void onProviderDisabled(String provider) {}

    @Override
    @SuppressWarnings("deprecation")
    public void onStatusChanged(String provider, int status, Bundle extras) {}
}
