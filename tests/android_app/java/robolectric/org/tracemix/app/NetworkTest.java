package org.tracemix.app;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.content.Intent;
import android.net.ConnectivityManager;
import android.net.Network;
import android.net.NetworkCapabilities;
import android.net.wifi.WifiInfo;
import android.net.wifi.WifiManager;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import org.json.JSONObject;
import org.junit.Before;
import org.junit.Test;
import org.robolectric.shadows.ShadowNetwork;
import org.robolectric.shadows.ShadowNetworkCapabilities;
import org.robolectric.shadows.ShadowWifiInfo;

public class NetworkTest extends Phone {
    private ConnectivityManager connectivity;
    private Network wifi;

    @Before
    public void joinWifi() {
        connectivity = app.getSystemService(ConnectivityManager.class);
        wifi = ShadowNetwork.newInstance(100);
        NetworkCapabilities capabilities = ShadowNetworkCapabilities.newInstance();
        shadowOf(capabilities).addTransportType(NetworkCapabilities.TRANSPORT_WIFI);
        shadowOf(connectivity).setNetworkCapabilities(wifi, capabilities);
        WifiInfo info = ShadowWifiInfo.newInstance();
        shadowOf(info).setRssi(-58);
        shadowOf(app.getSystemService(WifiManager.class)).setConnectionInfo(info);
    }

    private ConnectivityManager.NetworkCallback callback() {
        until(() -> !shadowOf(connectivity).getNetworkCallbacks().isEmpty());
        return shadowOf(connectivity).getNetworkCallbacks().iterator().next();
    }

    @Test
    public void aBoundRunRecordsItsNetworkAndFailsWhenItGoes() throws Exception {
        replay("long_lock", "network", "wifi");
        callback().onAvailable(wifi);
        until(() -> state().equals("running"));
        assertEquals(wifi, connectivity.getBoundNetworkForProcess());
        callback().onLost(wifi);
        endsAs("network_changed");
        JSONObject network = read("phone.json").getJSONObject("network");
        assertEquals("wifi", network.getString("type"));
        assertEquals(-58, network.getInt("signal_dbm_start"));
        assertTrue(network.getBoolean("bound") && network.getBoolean("changed"));
        assertNull(connectivity.getBoundNetworkForProcess());
        assertEquals(Set.of(), shadowOf(connectivity).getNetworkCallbacks());
    }

    @Test
    public void aNetworkThatNeverComesFailsTheRun() {
        replay("long_lock", "network", "cellular");
        callback();
        pace = 100;
        endsAs("no_network");
    }

    @Test
    public void aHostIsReachedByTcpAndUdpOrTheRefusalIsNamed() throws Exception {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        String port;
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                DatagramSocket datagrams = new DatagramSocket(server.getLocalPort(), loopback)) {
            port = String.valueOf(server.getLocalPort());
            server.setSoTimeout(20_000);
            datagrams.setSoTimeout(20_000);
            start("reach", "host", "127.0.0.1", "port", port, "hello", "00ff", "datagram", "0a0b0c");
            try (Socket client = server.accept()) {
                assertArrayEquals(new byte[] {0, -1}, client.getInputStream().readNBytes(2));
                client.getOutputStream().write(new byte[] {0, 1, 2, 3, 4, 5, -2, -1});
            }
            endsAs("done");
            assertEquals("ok", read("reach.json").getString("tcp"));
            assertEquals("000102030405feff", read("reach.json").getString("answer"));
            DatagramPacket packet = new DatagramPacket(new byte[9], 9);
            datagrams.receive(packet);
            assertEquals(3, packet.getLength());
        }
        start("reach", "host", "127.0.0.1", "port", port, "hello", "00");
        endsAs("done");
        assertEquals("refused", read("reach.json").getString("tcp"));
    }

    @Test
    public void anUnboundRunOnlyRecordsAChange() throws Exception {
        replay("long_lock");
        until(() -> state().equals("running"));
        callback().onAvailable(wifi);
        pass(100);
        send(new Intent("stop"));
        endsAs("stopped");
        assertTrue(read("phone.json").getJSONObject("network").getBoolean("changed"));
    }
}
