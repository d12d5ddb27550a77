"""Android's `setprop`, which lets the shell user set only a few properties."""

from tests.standin.system_server import Refusal


def main(call):
    if len(call.args) != 2:
        raise Refusal("usage: setprop NAME VALUE", 1)
    key, value = call.args
    if not key.startswith(("debug.", "log.tag", "persist.traced.enable")):
        raise Refusal(f"Failed to set property '{key}' to '{value}'.", 1)
    call.android.properties[key] = value
