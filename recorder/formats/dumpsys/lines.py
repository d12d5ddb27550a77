"""The lines of one dump, and the count of those that were understood."""

from collections.abc import Iterable, Iterator
from typing import Any

from tracemix.recorder.formats.base import Parsed, check_import_memory
from tracemix.traces.table import Trace

LONGEST_LINE = 8000
_BYTES_A_LINE = 250  # at the peak of an import, beyond what has been read


class Lines:
    """Yields whole, non-empty lines without their trailing space."""

    def __init__(self, lines: Iterable[str], first_number: int = 1) -> None:
        self._lines = enumerate(lines, first_number)
        self.number = 0
        self.understood = 0
        self.unknown = 0
        self.first_unknown: int | None = None
        self.cut_off = False
        self.last_was_empty = False

    @classmethod
    def of(cls, text: str) -> "Lines":
        return cls(f"{line}\n" for line in text.split("\n"))

    def __iter__(self) -> Iterator[str]:
        for self.number, line in self._lines:  # noqa: B020
            if self.number % 65_536 == 0:
                check_import_memory("The dump", self.understood * _BYTES_A_LINE)
            text = line.rstrip()
            self.last_was_empty = not text
            if not text:
                continue
            if line.endswith("\n"):
                yield text[:LONGEST_LINE]
            else:
                self.cut_off = True

    def reject(self) -> None:
        """Count the latest line as unknown."""
        self.unknown += 1
        self.first_unknown = self.first_unknown or self.number

    def parsed(self, format_name: str, trace: Trace, **fields: Any) -> Parsed:
        return Parsed(
            format_name,
            trace,
            understood=self.understood,
            unknown=self.unknown,
            first_unknown=self.first_unknown,
            cut_off=self.cut_off,
            **fields,
        )
