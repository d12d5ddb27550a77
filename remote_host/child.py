"""The program that `HostProcess` starts. It reads its orders as one line and answers with one."""

import gc
import json
import os
import sys
import threading
import time
from functools import partial

import trio

from tracemix.errors import UserError
from tracemix.remote_host.runs import Runs
from tracemix.remote_host.server import allow_many_connections, open_ports, serve

_FIRST_UPLOAD_S = 3600


def main() -> None:
    orders = json.loads(sys.stdin.readline() or "null")
    if orders is None:
        return
    try:
        ports = open_ports(orders["address"], orders["port"])
    except UserError as problem:
        print(json.dumps({"cause": problem.cause, "remedy": problem.remedy}), flush=True)
        return
    allow_many_connections()
    if not orders["detached"]:
        threading.Thread(target=_die_with_parent, daemon=True).start()
    # Otherwise each full collection walks every imported module, and holds up replies meanwhile.
    gc.freeze()
    print(json.dumps({"port": ports.number}), flush=True)
    started = time.monotonic()

    def is_over(runs: Runs) -> bool:
        had_its_chance = runs.ever_given or time.monotonic() - started > _FIRST_UPLOAD_S
        return bool(orders["detached"]) and had_its_chance and not runs.by_id

    trio.run(partial(serve, ports, orders["secret"], until=is_over))


def _die_with_parent() -> None:
    """The pipe closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()
