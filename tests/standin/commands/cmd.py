"""Android's `cmd`, which reaches a service's own commands."""

from tests.standin.system_server import Refusal, main_of

_SERVICES = {
    "activity": ("commands", "am"),
    "appops": ("commands", "appops"),
    "battery": ("dumpsys", "battery"),
    "deviceidle": ("dumpsys", "deviceidle"),
    "package": ("commands", "pm"),
    "settings": ("commands", "settings"),
}


def main(call):
    if not call.args or call.args[0] not in _SERVICES:
        raise Refusal(f"cmd: Can't find service: {''.join(call.args[:1])}", 20)
    return main_of(*_SERVICES[call.args[0]])(call.shifted())
