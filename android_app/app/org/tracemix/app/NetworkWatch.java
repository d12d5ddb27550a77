package org.tracemix.app;

import android.content.Context;
import android.net.ConnectivityManager;
import android.net.Network;
import android.net.NetworkCapabilities;
import android.net.NetworkRequest;
import android.os.Handler;

/** The network of a run: binds the process to the one asked for, and notices when it changes. */
final class NetworkWatch extends ConnectivityManager.NetworkCallback {
    final String wanted;
    private final ConnectivityManager connectivity;
    private final Networks networks;
    private final Handler handler;
    private final Failure.Listener failures;
    private boolean registered;
    private Network network;
    private boolean ended;
    private boolean changed;
    private String type = "none";
    private Integer signalAtStart;
    private Integer signalAtEnd;

    /** With {@code wanted} null the default network is used, and a change is only recorded. */
    NetworkWatch(Context context, Handler handler, String wanted, Failure.Listener failures) {
        connectivity = context.getSystemService(ConnectivityManager.class);
        networks = new Networks(context);
        this.handler = handler;
        this.wanted = wanted;
        this.failures = failures;
    }

    /** Asks for the wanted network, which also brings mobile data up beside Wi-Fi. */
    synchronized void request() {
        if (wanted != null) {
            int transport = wanted.equals("wifi")
                    ? NetworkCapabilities.TRANSPORT_WIFI
                    : NetworkCapabilities.TRANSPORT_CELLULAR;
            NetworkRequest request = new NetworkRequest.Builder()
                    .addTransportType(transport)
                    .addCapability(NetworkCapabilities.NET_CAPABILITY_INTERNET)
                    .build();
            connectivity.requestNetwork(request, this, handler);
            registered = true;
        }
    }

    synchronized boolean isReady() {
        return wanted == null || network != null;
    }

    synchronized void start() {
        if (wanted == null) {
            network = connectivity.getActiveNetwork();
            connectivity.registerDefaultNetworkCallback(this, handler);
            registered = true;
        }
        type = networks.typeOf(network);
        signalAtStart = networks.signalDbm(type);
    }

    synchronized void end() {
        ended = true;
        signalAtEnd = networks.signalDbm(type);
    }

    synchronized void close() {
        if (registered) {
            registered = false;
            connectivity.unregisterNetworkCallback(this);
            connectivity.bindProcessToNetwork(null);
        }
    }

    @Override
    public synchronized void onAvailable(Network available) {
        if (!registered || available.equals(network)) {
            return;
        }
        if (wanted == null || network != null) {
            noteChange();
        } else if (connectivity.bindProcessToNetwork(available)) {
            network = available;
        }
    }

    @Override
    public synchronized void onLost(Network lost) {
        if (registered && lost.equals(network)) {
            noteChange();
        }
    }

    synchronized Fields describe() {
        return new Fields()
                .with("type", type)
                .with("bound", wanted != null)
                .with("signal_dbm_start", signalAtStart)
                .with("signal_dbm_end", signalAtEnd)
                .with("changed", changed);
    }

    private void noteChange() {
        if (ended) {
            return;
        }
        changed = true;
        if (wanted != null) {
            failures.failed(new Failure("network_changed", "the " + wanted + " network was lost or replaced"));
        }
    }
}
