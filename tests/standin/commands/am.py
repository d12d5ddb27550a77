"""Android's `am`."""

from tests.standin.system_server import Refusal


def main(call):
    match call.args:
        case ["force-stop", name]:
            if name in call.android.packages:
                call.standin.kill_app(name)
        case ["start-foreground-service", *words]:
            component, action, extras = _intent(words)
            call.print(f"Starting service: Intent {{ act={action} cmp={component} }}")
            package = call.android.packages.get(component.partition("/")[0])
            if not package or not package.service:
                raise Refusal("Error: Not found; no service started.")
            package.service(call.standin, action, extras)
        case ["start", *words]:
            component = _intent([word for word in words if word != "-W"])[0]
            package = call.android.packages.get(component.partition("/")[0])
            if not package or not package.launch:
                raise Refusal(f"Error: Activity class {{{component}}} does not exist.", 1)
            package.launch(call.standin)
        case ["get-current-user"]:
            call.print(call.android.user)
        case ["clear-debug-app"]:
            pass
        case _:
            raise call.unknown()


def _intent(words):
    component, action, extras = "", "", {}
    while words:
        match words:
            case ["-n", component, *words]:
                pass
            case ["-a", action, *words]:
                pass
            case ["--es", key, value, *words]:
                extras[key] = value
            case _:
                raise Refusal(f"java.lang.IllegalArgumentException: Unknown option: {words[0]}")
    return component, action, extras
