"""`dumpsys netstats`: live totals from Android 14, and before that buckets that only a poll brings up to date."""

from tests.standin.accounts import accounts_of


def main(call):
    accounts = accounts_of(call.android)
    traffic = {0: [900, 9, 800, 8], **{uid: list(totals) for uid, totals in dict(accounts.traffic).items()}}
    if call.args == ["--poll"]:
        accounts.polled = traffic
        call.print("Forced poll")
    elif call.args == ["--uid"]:
        for uid, (rb, rp, tb, tp) in getattr(accounts, "polled", {}).items():
            call.print(f'  ident=[{{type=WIFI, networkId="Home"}}] uid={uid} set=DEFAULT tag=0x0')
            call.print("    NetworkStatsHistory: bucketDuration=7200", f"      st=7200 {rb=} {rp=} {tb=} {tp=} op=0")
    elif call.android.api >= 34:
        call.print("BPF map status:", "  mAppUidStatsMap: OK", "  mStatsMapA: OK", "BPF map content:")
        call.print("  mAppUidStatsMap:", "    uid rxBytes rxPackets txBytes txPackets")
        call.print(*("    " + " ".join(map(str, (uid, *totals))) for uid, totals in traffic.items()), "  mStatsMapA:")
