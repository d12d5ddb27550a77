"""A comparison's figures as tables, for the page and the terminal."""

from collections.abc import Callable, Sequence
from functools import partial

from tracemix.analysis.fidelity import COMPARED, Figures
from tracemix.analysis.measures import NOT_MEASURABLE, TITLES
from tracemix.analysis.sides import BASES
from tracemix.analysis.text import Table, as_text
from tracemix.analysis.wording import format_amount, format_seconds, format_share, plain, remarks

_count = "{:,}".format


def _row(
    title: str, pair: Figures, write: Callable[[float], str], more: Callable[[], Sequence[str]] = list
) -> list[str]:
    cells = [title, *(pair[f"{key}_missing"] or write(pair[key]) for key in "ab")]
    if pair["status"] != COMPARED:
        return [*cells, "not compared"]
    if not pair["a"]:
        return [*cells, "only in B" if pair["b"] else "none in either"]
    return [*cells, format_share(pair["total_error"], sign=True), *more()]


def _distances(pair: Figures) -> list[str]:
    gaps = [format_share(pair["largest_gap"]), format_share(pair["largest_gap_shifted"])]
    shifts = [
        NOT_MEASURABLE if pair[name] is None else format_seconds(pair[name], sign)
        for name, sign in (("time_shift_s", True), ("time_shift_p95_s", False))
    ]
    return [*gaps, *shifts]


def curve_table(figures: Figures) -> Table:
    shifted = f"Gap allowing {format_seconds(figures['allowed_shift_s'])}"
    return Table(
        ["", "A", "B", "Error of total", "Largest gap", shifted, "Time shift", "95% within"],
        [
            _row(TITLES[kind], pair, partial(format_amount, kind), partial(_distances, pair))
            for kind, pair in figures["curves"].items()
        ],
    )


def network_table(figures: Figures) -> Table:
    network = figures["network"]
    if network["bursts"]["a"] == network["bursts"]["b"] == 0:
        return Table(["", "A", "B", "Error"], [["Network bursts", "0", "0", "none in either"]])
    rows = [
        _row("Network bursts", network["bursts"], _count),
        _row("Radio wake-ups", network["radio_wakeups"], _count),
        _row(f"Radio on ({format_seconds(network['tail_s'])} tail)", network["radio_on_s"], format_seconds),
    ]
    return Table(["", "A", "B", "Error"], rows)


def used(pairs: Figures) -> Figures:
    return {kind: pair for kind, pair in pairs.items() if pair["a"] or pair["b"]}


def state_table(figures: Figures) -> Table:
    def overlap(pair: Figures) -> list[str]:
        return [format_share(pair["overlap"])]

    states = used(figures["states"]).items()
    rows = [_row(TITLES[kind], pair, format_seconds, partial(overlap, pair)) for kind, pair in states]
    return Table(["", "A", "B", "Error", "Overlap"], rows)


def count_table(figures: Figures) -> Table:
    rows = [_row(TITLES[kind], pair, _count) for kind, pair in used(figures["counts"]).items()]
    return Table(["", "A", "B", "Error"], rows)


def difference_table(figures: Figures) -> Table:
    rows = [[entry["what"], plain(entry["a"]), plain(entry["b"])] for entry in figures["differences"]]
    return Table(["Differs", "A", "B"], rows, text_columns=3)


def unused(pairs: Figures) -> str:
    """A sentence on the kinds that have no row in a table, which keeps zero apart from not recorded."""
    groups: dict[str, list[str]] = {}
    for kind, pair in pairs.items():
        if not (pair["a"] or pair["b"]):
            a, b = (pair[f"{key}_missing"] or "none" for key in "ab")
            groups.setdefault(f"{a} in A and B" if a == b else f"{a} in A, {b} in B", []).append(TITLES[kind])
    return " ".join(f"{', '.join(titles)}: {state}." for state, titles in groups.items())


def comparison_text(figures: Figures) -> str:
    """The main figures, for a terminal."""
    sides = [f"{key.upper()}: {figures[key]['name']}, {BASES[figures[key]['basis']]}" for key in "ab"]
    tables = (curve_table, network_table, state_table, count_table, difference_table)
    parts = [
        "\n".join(sides),
        *(as_text(table) for make in tables if (table := make(figures)).rows),
        remarks(figures),
    ]
    return "\n\n".join(filter(None, parts))
