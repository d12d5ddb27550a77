"""What a reader of an experiment's results must not miss."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tracemix.analysis.experiment.measures import MEASURED, MEASURES
from tracemix.traces.units import counted

Rows = Sequence[Mapping[str, Any]]


def notices(outline: Mapping[str, Any], records: Rows, compared: Rows) -> list[str]:
    measured = [record for record in records if record["phase"] == MEASURED]
    return [*_of_design(outline, records), *_of_variants(outline, measured), *_of_meters(measured, compared)]


def _of_design(outline: Mapping[str, Any], records: Rows) -> Iterator[str]:
    if len(records) < outline["runs_planned"]:
        yield f"The experiment is incomplete: {len(records)} of {outline['runs_planned']} runs were made."
    for check in outline["waived"]:
        hits = sum(check in record.get("waived", ()) for record in records)
        yield f"The check {check} was waived; it would have stopped {counted(hits, 'run')}."
    if outline["first_repetitions"] != outline["repetitions"]:
        yield (
            f"The repetitions were raised from {outline['first_repetitions']} after results could be seen, which makes "
            "a false finding more likely than the p-values say."
        )
    versions = sorted({record["versions"]["tracemix"] for record in records if "versions" in record})
    if versions[1:]:
        yield f"The runs were made with several versions of tracemix: {', '.join(versions)}."


def _of_variants(outline: Mapping[str, Any], measured: Rows) -> Iterator[str]:
    first = outline["variants"][0]["name"]
    usual = _not_exercised(measured, first)
    for variant in outline["variants"]:
        name = variant["name"]
        own = [record for record in measured if record["variant"] == name]
        if variant["has_setup"] and not variant["verified"]:
            yield f"'{name}' has no verify command, so nothing shows that its set-up took effect."
        if failed := sum(record["status"] != "ok" for record in own):
            yield f"'{name}' had {failed} of {counted(len(own), 'run')} left out; its figures are those of the others."
        if late := sum(bool(record.get("overrun")) for record in own):
            yield (
                f"'{name}' overran the window in {counted(late, 'run')}. Its energy and time awake lack these, its "
                "slowest runs, and so flatter it. Repeat the experiment with a longer window."
            )
        if unlike := {kind for _, kind in _not_exercised(own, name) ^ usual} if own else None:
            yield f"'{name}' and '{first}' did not do the same work: only one exercised {', '.join(sorted(unlike))}."


def _not_exercised(records: Rows, variant: str) -> set[tuple[str, str]]:
    return {
        (record["device"], kind)
        for record in records
        if record["variant"] == variant
        for kind in record.get("not_exercised", ())
    }


def _of_meters(measured: Rows, compared: Rows) -> Iterator[str]:
    used = [record for record in measured if record["status"] == "ok" and not record["idle"] and not record["overrun"]]
    for name, measure in MEASURES.items():
        if reasons := [record["missing"][name] for record in used if name in record["missing"]]:
            yield f"No {measure.title} in {counted(len(reasons), 'run')}: {reasons[-1]}"
    if any(row["measure"] == "estimate_joules" for row in compared):
        yield "The estimate is a model of the replayed actions, not a measurement: it is blind to most set-ups."
