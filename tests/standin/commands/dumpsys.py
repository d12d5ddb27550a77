"""Android's `dumpsys`. Each service is a file in ../dumpsys."""

from tests.standin.accounts import accounts_of
from tests.standin.system_server import Refusal, main_of, names_in


def main(call):
    while call.args[:1] in (["-t"], ["-T"]):
        call = call.shifted().shifted()
    services = [
        name.replace("-", "_") for name in names_in("dumpsys") if name != "thermalservice" or call.android.api >= 29
    ]
    if call.args == ["-l"]:
        return call.print("Currently running services:", *(f"  {name}" for name in services))
    if not call.args:
        raise call.unknown()
    if call.args[0] not in services:
        raise Refusal(f"Can't find service: {call.args[0]}", 0)
    if call.args[0] == "netstats":
        accounts_of(call.android).traffic.update(call.standin.wifi.traffic())
    try:
        main_of("dumpsys", call.args[0])(call.shifted())
    except Refusal as refusal:
        call.print(refusal)
    return 0  # whatever the service said
