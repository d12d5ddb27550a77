"""Android's `getprop`."""


def main(call):
    properties = call.android.properties
    if call.args:
        call.print(properties.get(call.args[0], "".join(call.args[1:2])))
    else:
        call.print(*(f"[{key}]: [{value}]" for key, value in sorted(properties.items())))
