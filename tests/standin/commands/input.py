"""Android's `input`."""


def main(call):
    match call.args:
        case ["keyevent", "KEYCODE_WAKEUP" | "KEYCODE_SLEEP" as key]:
            call.android.screen_on = key == "KEYCODE_WAKEUP"
        case _:
            raise call.unknown()
