"""Android's `dpm`."""

from tests.standin.system_server import Refusal


def main(call):
    match call.args:
        case ["set-active-admin", component]:
            if component.partition("/")[0] not in call.android.packages:
                raise Refusal(f"java.lang.IllegalArgumentException: Unknown admin: ComponentInfo{{{component}}}")
            call.android.admins.add(component)
            call.print(f"Success: Active admin set to component {component}")
        case ["remove-active-admin", component]:
            raise Refusal(f"java.lang.SecurityException: Attempt to remove non-test admin {component}")
        case _:
            raise call.unknown()
