"""Android's `reboot`."""


def main(call):
    call.standin.reboot()
