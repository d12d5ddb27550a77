"""`dumpsys location`: active requests, and from Android 12 a log of registrations."""

from tests.standin.accounts import accounts_of, stamp


def main(call):
    accounts = accounts_of(call.android)
    with accounts.guard:
        requests, log = dict(accounts.requests), accounts.location_log[-300:]
    if call.android.api < 31:
        call.print("Current Location Manager state:", "  Active Records by Provider:")
        call.print("      UpdateRecord[passive android(1000 foreground) Request[POWER_NONE passive fastest=0]]")
        for (provider, _), (app, _) in requests.items():
            request = f"Request[ACCURACY_FINE {provider} requested=+1s0ms fastest=+1s0ms]"
            call.print(f"      UpdateRecord[{provider} {app.name}({app.uid} foreground) {request}]")
        return
    call.print("Location Manager State:", "  Location Providers:")
    for provider in ("passive", "network", "fused", "gps"):
        call.print(f"    {provider} provider:", "      last location=Location[gps 51.492100,7.411900 hAcc=3.0]")
        call.print(*(f"        {key[1]} {request}" for key, (_, request) in requests.items() if key[0] == provider))
    call.print("  Event Log:", *(f"    {stamp(ms)}: {text}" for ms, text in log))
