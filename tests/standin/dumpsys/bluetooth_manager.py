"""`dumpsys bluetooth_manager`: each app's scans."""

from tests.standin.accounts import accounts_of, boot_ms, stamp


def main(call):
    call.print("GATT Scanner Map")
    for name, scans in dict(accounts_of(call.android).scans).items():
        call.print(f"  {name} (Registered)", f"  LE scans (started/stopped)    : {len(scans)} / 0")
        for heading, ongoing in (("Last 5 scans", False), ("Ongoing scans", True)):
            call.print(f"  {heading}    :")
            for start, end in scans[-5:]:
                if (end is None) == ongoing:
                    call.print(
                        f"    {stamp(start)[:14]} - {(end or boot_ms()) - start}ms 0 results (1) CB Regular Scan"
                    )
                    call.print("      └ Scan Config: [ ScanMode=BALANCED, callbackType=ALL_MATCHES ]")
