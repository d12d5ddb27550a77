package org.tracemix.app;

import android.content.Context;
import android.net.ConnectivityManager;
import android.net.LinkAddress;
import android.net.LinkProperties;
import android.net.Network;
import android.net.NetworkCapabilities;
import android.net.wifi.WifiInfo;
import android.net.wifi.WifiManager;
import android.os.Build;
import android.telephony.CellInfo;
import android.telephony.CellInfoGsm;
import android.telephony.CellInfoLte;
import android.telephony.CellInfoWcdma;
import android.telephony.TelephonyManager;
import java.util.ArrayList;
import java.util.List;

/** Describes the phone's networks: type, addresses and signal. */
final class Networks {
    private static final int NO_RSSI = -127;

    private final Context context;
    private final ConnectivityManager connectivity;

    Networks(Context context) {
        this.context = context;
        connectivity = context.getSystemService(ConnectivityManager.class);
    }

    String defaultType() {
        return typeOf(connectivity.getActiveNetwork());
    }

    String typeOf(Network network) {
        NetworkCapabilities has = network == null ? null : connectivity.getNetworkCapabilities(network);
        if (has == null) {
            return "none";
        } else if (has.hasTransport(NetworkCapabilities.TRANSPORT_VPN)) {
            return "vpn";
        } else if (has.hasTransport(NetworkCapabilities.TRANSPORT_WIFI)) {
            return "wifi";
        } else if (has.hasTransport(NetworkCapabilities.TRANSPORT_CELLULAR)) {
            return "cellular";
        }
        return has.hasTransport(NetworkCapabilities.TRANSPORT_ETHERNET) ? "ethernet" : "other";
    }

    /** The networks that are up, by type, without those that a carrier keeps for calls. */
    @SuppressWarnings("deprecation")
    Fields describeAll() {
        Fields all = new Fields();
        for (Network network : connectivity.getAllNetworks()) {
            NetworkCapabilities has = connectivity.getNetworkCapabilities(network);
            if (has != null && has.hasCapability(NetworkCapabilities.NET_CAPABILITY_INTERNET)) {
                String type = typeOf(network);
                all.with(type, new Fields()
                        .with("addresses", addressesOf(network))
                        .with("signal_dbm", signalDbm(type)));
            }
        }
        return all;
    }

    Integer signalDbm(String type) {
        try {
            return type.equals("wifi") ? wifiDbm() : type.equals("cellular") ? cellDbm() : null;
        } catch (SecurityException | UnsupportedOperationException withheld) {
            return null;
        }
    }

    private List<String> addressesOf(Network network) {
        List<String> addresses = new ArrayList<>();
        LinkProperties link = connectivity.getLinkProperties(network);
        if (link != null) {
            for (LinkAddress address : link.getLinkAddresses()) {
                addresses.add(address.toString());
            }
        }
        return addresses;
    }

    @SuppressWarnings("deprecation")
    private Integer wifiDbm() {
        WifiManager wifi = context.getSystemService(WifiManager.class);
        WifiInfo info = wifi == null ? null : wifi.getConnectionInfo();
        return info != null && info.getRssi() > NO_RSSI ? Integer.valueOf(info.getRssi()) : null;
    }

    private Integer cellDbm() {
        TelephonyManager telephony = context.getSystemService(TelephonyManager.class);
        if (telephony == null) {
            return null;
        }
        return Build.VERSION.SDK_INT >= 29 ? Api29.cellSignalDbm(telephony) : servingCellDbm(telephony);
    }

    private static Integer servingCellDbm(TelephonyManager telephony) {
        List<CellInfo> cells = telephony.getAllCellInfo();
        for (CellInfo cell : cells == null ? new ArrayList<CellInfo>() : cells) {
            int dbm = Integer.MAX_VALUE;
            if (cell instanceof CellInfoLte) {
                dbm = ((CellInfoLte) cell).getCellSignalStrength().getDbm();
            } else if (cell instanceof CellInfoWcdma) {
                dbm = ((CellInfoWcdma) cell).getCellSignalStrength().getDbm();
            } else if (cell instanceof CellInfoGsm) {
                dbm = ((CellInfoGsm) cell).getCellSignalStrength().getDbm();
            }
            if (cell.isRegistered() && dbm < 0) {
                return dbm;
            }
        }
        return null;
    }
}
