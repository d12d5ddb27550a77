"""Runs only after `record -- COMMAND` was killed: ends what the command left running, and writes its trace."""

import sys

from tracemix.api.record import finished
from tracemix.errors import TracemixError
from tracemix.recorder.local.program import rescue_program
from tracemix.traces.file import write_recording


def main(output: str, keep_names: str, *kept: str) -> None:
    trace = rescue_program(*kept)
    if trace is not None and output:
        try:
            # Never with force: the same command may have been given again meanwhile.
            write_recording(finished(trace, bool(keep_names)), output, force=False)
        except TracemixError as error:
            sys.exit(f"tracemix: {error}")
        print(f"tracemix was killed. What it had recorded is in {output}.", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
