"""Run the remote host alone, on a server that a phone reaches by mobile data.

Its secret comes from the environment variable TRACEMIX_SECRET. If that is unset, one is made and printed.
"""

from argparse import ArgumentParser, Namespace

import tracemix
from tracemix.commands import Outcome
from tracemix.remote_host.control import DEFAULT_PORT


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--listen", default="0.0.0.0", metavar="ADDRESS", help="default: every IPv4 address; :: adds IPv6"
    )
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="for TCP and UDP (default: %(default)s)")


def run(args: Namespace) -> Outcome:
    return Outcome(tracemix.host(args.listen, args.port), "The remote host has stopped.")
