"""Runs a command with a stand-in phone attached: `python -m tests.standin tracemix doctor`."""

import argparse
import os
import subprocess
import sys

from tests.standin.phone import start_standin

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--api", type=int, default=34)
parser.add_argument("--perfetto", action="store_true")
parser.add_argument("command", nargs=argparse.REMAINDER)
args = parser.parse_args()
with start_standin(args.api, args.perfetto) as standin:
    env = os.environ | {"XDG_STATE_HOME": str(standin.machine.root.with_name("state"))}
    code = subprocess.run(args.command, env=env).returncode
sys.exit(code)
