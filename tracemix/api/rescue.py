"""Runs only after `record -- COMMAND` was killed: ends what the command left running, and writes its trace."""

import sys

from tracemix.api.record import finished
from tracemix.errors import TracemixError
from tracemix.recorder.local.program import rescue_program


def main(output: str, keep_names: str, *kept: str) -> None:
    trace = rescue_program(*kept)
    if trace is not None and output:
        try:
            # Never with force: the same command may have been given again meanwhile.
            finished(trace, bool(keep_names), output, force=False)
        except TracemixError as error:
            sys.exit(f"tracemix: {error}")
        print(f"tracemix was stopped. What it had recorded is in {output}.", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
