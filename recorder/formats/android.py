"""Android's own dumps as import formats, alone or inside a bug report."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Format, Input, Options, Parsed
from tracemix.recorder.formats.dumpsys import history_text, location, power
from tracemix.recorder.formats.dumpsys.batterystats import parse_batterystats
from tracemix.recorder.formats.dumpsys.lines import Lines
from tracemix.traces.room import TooLarge
from tracemix.traces.text import read_lines

Parser = Callable[[Lines], Parsed]

# A bug report repeats itself, and only its battery history covers all kinds for one span of
# time. So the first of these sections that holds a log is the one that is read.
_SECTIONS: dict[str, Parser] = {
    "CHECKIN BATTERYSTATS": partial(parse_batterystats, checkin=True),
    "batterystats": partial(parse_batterystats, checkin=False),
    "power": power.parse_power,
    "location": location.parse_location,
}
_HEADING = re.compile(r"DUMP OF SERVICE (?:[A-Z]+ )?(\S+):|------ ([A-Z][A-Z ]*[A-Z]) \(|------+ ")
_CHECKIN = r'^"?\d\d?,(?:0,i,vers,|hsp,\d|h,\d)'.replace(",", r'"?[,;\t] ?"?')
_REPORT = re.compile(r"^(?:== dumpstate: |DUMP OF SERVICE )", re.MULTILINE)


def _format(name: str, sign: str, parser: Parser) -> Format:
    pattern = re.compile(sign, re.MULTILINE)

    def recognises(source: Input) -> bool:
        return bool(pattern.search(source.text)) and not _REPORT.search(source.text)

    def parse(sources: Sequence[Input], _options: Options) -> list[Parsed]:
        return [parser(Lines(read_lines(source.path))) for source in sources]

    return Format(name, recognises, parse)


def _section_lines(source: Input) -> Iterator[tuple[str, int, str]]:
    """The lines of the wanted sections, each after its section's name and first line number."""
    name, first = "", 0
    for number, line in enumerate(read_lines(source.path), 1):
        if line.startswith(("------", "DUMP OF")) and (heading := _HEADING.match(line)):
            name, first = heading[1] or heading[2] or "", number + 1
        elif name in _SECTIONS:
            yield name, first, line


def _parse_report(source: Input) -> list[Parsed]:
    found: dict[str, Parsed] = {}
    for (name, first), lines in groupby(_section_lines(source), itemgetter(0, 1)):
        try:
            parsed = _SECTIONS[name](Lines(map(itemgetter(2), lines), first))
        except TooLarge:
            raise
        except UserError:
            continue
        if name not in found or parsed.understood > found[name].understood:
            found[name] = parsed
    histories = [found[name] for name in list(_SECTIONS)[:2] if name in found]
    if histories:
        # Either form may have been cut short by the report's time limits.
        best = max(histories, key=lambda parsed: parsed.trace.meta.duration_ns)
        checkin, text = histories[0], histories[-1]
        clock = replace(text.clock, utc_ns=checkin.clock.utc_ns)
        return [replace(best, clock=clock, uids=text.uids | checkin.uids | best.uids)]
    if not found:
        raise UserError(
            f"{source.name} holds no battery history, wake lock log or location log",
            "Take a full report with `adb bugreport`",
        )
    return list(found.values())


FORMATS = (
    Format(
        "bug report",
        lambda source: bool(_REPORT.search(source.text)),
        lambda sources, _options: [parsed for source in sources for parsed in _parse_report(source)],
    ),
    _format("batterystats check-in", _CHECKIN, _SECTIONS["CHECKIN BATTERYSTATS"]),
    _format(
        "batterystats",
        r"^Battery History\b|^Statistics since last charge:"
        rf"|^{history_text.RECORD.pattern}(?:status=|RESET:|TIME:|[+-]\w)",
        _SECTIONS["batterystats"],
    ),
    _format(power.NAME, rf"^POWER MANAGER \(dumpsys power\)|^{power.EVENT.pattern}", power.parse_power),
    _format(
        location.NAME,
        r"^(?:Current )?Location Manager [Ss]tate:| provider [+-]registration \d",
        location.parse_location,
    ),
)
