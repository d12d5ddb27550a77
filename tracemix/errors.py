"""The errors that users see: each has a cause and a remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

# A cause quotes what a file holds, which may be a megabyte long.
_KEPT_AT_EACH_END = 1000


class TracemixError(Exception):
    """An error that the command line shows as one line, with `exit_code`."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        if len(cause) > 3 * _KEPT_AT_EACH_END:
            cause = f"{cause[:_KEPT_AT_EACH_END]} ... {cause[-_KEPT_AT_EACH_END:]}"
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}".rstrip()


class UserError(TracemixError):
    """A mistake in the input or the set-up."""

    exit_code = 2


class RunError(TracemixError):
    """Work began and failed."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A remedy for a mistyped name: the nearest choice, or else all of them."""
    names = list(choices)
    nearest = get_close_matches(wrong.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(names)}."
