"""Android's `settings`."""

from tests.standin.system_server import Refusal


def main(call):
    tables = call.android.settings
    match call.args:
        case [_, namespace, *_] if namespace not in tables:
            raise Refusal(f"Invalid namespace '{namespace}'")
        case ["get", namespace, key]:
            call.print(tables[namespace].get(key, "null"))
        case ["put", namespace, key, value]:
            tables[namespace][key] = value
        case ["delete", namespace, key]:
            call.print(f"Deleted {int(tables[namespace].pop(key, None) is not None)} rows")
        case ["list", namespace]:
            call.print(*(f"{key}={value}" for key, value in sorted(tables[namespace].items())))
        case _:
            raise call.unknown()
