"""The paragraph of method, for a paper."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from tracemix.analysis.experiment.measures import MEASURED, MEASURES
from tracemix.analysis.experiment.statistics import ALPHA, POWER
from tracemix.analysis.wording import format_seconds
from tracemix.traces.units import counted

Row = Mapping[str, Any]


def method(result: Row, records: Sequence[Row]) -> str:
    design = result["design"]
    devices = (
        sentence
        for device in design["devices"]
        for sentence in _device(design, device, [record for record in records if record["device"] == device["name"]])
    )
    return " ".join([*_subject(design, records), *_rounds(design, records), *devices, *_analysis(result, records)])


def _subject(design: Row, records: Sequence[Row]) -> Iterator[str]:
    def variant(each: Row) -> str:
        traits = [
            *each["changes"],
            *["absolute timing"] * (each["timing"] == "absolute"),
            *["rebooted"] * each["reboot"],
        ]
        return f"'{each['name']}'" + f" ({', '.join(traits)})" * bool(traits)

    first, *others = design["variants"]
    versions = dict.fromkeys(record["versions"]["tracemix"] for record in records if "versions" in record)
    workloads = "; ".join(
        f"'{each['name']}' ({format_seconds(each['duration_s'])}, {counted(each['actions'], 'action')}, "
        f"SHA-256 {each['sha256'][:12]})"
        for each in design["workloads"]
    )
    yield (
        f"We compared {' and '.join(map(variant, others))} with the baseline {variant(first)}, using tracemix "
        f"{' and '.join(versions) or version('tracemix')} to replay {workloads}."
    )
    if verified := [f"'{each['name']}'" for each in design["variants"] if each["verified"]]:
        yield f"A command verified {' and '.join(verified)} before and after each run."


def _rounds(design: Row, records: Sequence[Row]) -> Iterator[str]:
    idle = " and an idle baseline" * any(record["idle"] for record in records)
    rounds = max((record["round"] for record in records if record["phase"] == MEASURED), default=0)
    planned = f" of {design['repetitions']} planned" * (rounds < design["repetitions"])
    planned += f" (first planned: {design['first_repetitions']})" * (design["first_repetitions"] < rounds)
    yield (
        f"After {counted(design['warmup'], 'warm-up round')} and {counted(design['pilot'], 'pilot run')}, which were "
        f"discarded, each variant{idle} ran once in each of {counted(rounds, 'round')}{planned}, in shuffled order "
        f"(seed {design['seed']})."
    )


def _device(design: Row, device: Row, records: Sequence[Row]) -> Iterator[str]:
    made = [record for record in records if "platform" in record]
    if not made:
        return
    is_phone = made[0]["platform"]["kind"] == "phone"
    platforms = " and ".join(dict.fromkeys(_platform(record["platform"]) for record in made))
    yield (
        f"The device '{device['name']}' was {platforms}"
        + ", with its battery bypassed" * device["bypassed_battery"]
        + "."
    )
    rests = [f"for {format_seconds(device['rest_s'])}"] * bool(device["rest_s"])
    rests += [f"until it had cooled to {design['cool_to']:g} °C"] if design["cool_to"] is not None else []
    yield f"It rested {' and '.join(rests)} before each run." if rests else "It did not rest between runs."
    if is_phone:
        linked = sum(not record["unplugged"] for record in made)
        link = (
            f"with adb connected in {linked} of {counted(len(made), 'run')}" if linked else "unplugged and without adb"
        )
        level = design["brightness"] or f"the workload's, or else {design['usual_brightness']}"
        network = f" on {device['network']}" if device["network"] else ""
        yield f"It ran {link}{network}, at a fixed brightness ({level} of 255)."
    for workload, place in zip(design["workloads"], device["workloads"], strict=True):
        tail = f", which includes {place['tail_s']:g} s for the radio's tail" * bool(place["tail_s"])
        yield (
            f"Every run of '{workload['name']}' was measured over the same {place['window_s']:g} s{tail}, with the CPU "
            f"reference speed frozen at {place['cpu_speed']['iterations_per_s']:,} iterations a second "
            f"({place['cpu_speed']['runtime']})."
        )
    meters = {name: text for record in made if not record["idle"] for name, text in record.get("meters", {}).items()}
    for name, text in meters.items():
        yield f"The {MEASURES[name].title} is from: {text.rstrip('.')}."
    if not is_phone:
        yield "Time awake is here the time in which any sequence was in progress."


def _platform(platform: Row) -> str:
    if platform["kind"] == "phone":
        return "a {maker} {model} with Android {android} (build {build})".format(**platform)
    return "a {system} {machine} computer with {cores} cores".format(**platform)


def _analysis(result: Row, records: Sequence[Row]) -> Iterator[str]:
    measured = [record for record in records if record["phase"] == MEASURED]
    failed, late = sum(r["status"] != "ok" for r in measured), sum(bool(r.get("overrun")) for r in measured)
    yield (
        f"Of {counted(len(measured), 'run')}, {failed} failed, fell short or failed a check and were left out, and "
        f"{late} overran the window and gave no energy or time awake."
    )
    yield f"Waived checks: {', '.join(result['waived'])}." if result["waived"] else "No check was waived."
    family = sum(row["p_corrected"] is not None for row in result["comparisons"])
    yield (
        f"Variants were compared by two-sided t-tests paired by round (SciPy {version('scipy')}), with the spread "
        f"taken as no less than the meter's step implies, at a level of {ALPHA:g} after Holm's correction for "
        f"{counted(family, 'comparison')}. Intervals of savings are Fieller's, and further rounds are for a power of "
        f"{POWER:.0%}. Devices, workloads and meters were not pooled."
    )
