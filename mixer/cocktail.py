"""Mixes traces into a cocktail that follows a recipe."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np

from tracemix.errors import UserError
from tracemix.mixer.arrays import Array, Columns, stack, take
from tracemix.mixer.blend import blend, listed, mean_brightness
from tracemix.mixer.copies import background_copies, check_copies, foreground_copies
from tracemix.mixer.figures import Figure, background_figure, screen_figures
from tracemix.mixer.ingredient import Ingredient, prepare
from tracemix.mixer.model.format import is_model
from tracemix.mixer.model.generate import generate
from tracemix.mixer.pour import Portion, pour
from tracemix.mixer.profile import HOUR
from tracemix.mixer.recipe import Recipe, shares
from tracemix.mixer.seeds import generator
from tracemix.mixer.visits import Layout, lay_out
from tracemix.traces.scaling import Scale, scaled
from tracemix.traces.table import ANCHORS, KIND_CODE, TEXT_DEFAULTS, Ints, Source, Trace, sources_for
from tracemix.traces.units import SECOND

MOST_STANDING_COPIES = 250
"""With more copies, or in over an hour, so many connections would wait unused that routers drop them."""
_WHY_UNUSED = "no time in front, and no background sequence within this duration."
_NO_VISITS = (np.zeros(0, np.int64), np.zeros(0, np.int64))


def mix_traces(recipe: Recipe, traces: dict[str, Trace]) -> Trace:
    """The cocktail of `traces`, which are named as the recipe's apps. Its `details` hold the `figures`."""
    for name, trace in traces.items():
        _check_usable(trace, recipe.apps[name][0])
    labels = _app_labels(recipe, traces)
    models = {name: _drawn(trace, name, recipe) for name, trace in traces.items() if is_model(trace)}
    traces, meta = blend({labels[name]: trace for name, trace in (traces | models).items()})
    ingredients = _prepared(recipe, {name: traces[label] for name, label in labels.items()}, models)

    stays = {name: ingredient.stays[1] - ingredient.stays[0] for name, ingredient in ingredients.items()}
    mean_stay = {name: int(lengths.mean()) for name, lengths in stays.items() if len(lengths)}
    asked = [shares(period, mean_stay) for period in recipe.periods]
    layouts = [lay_out(*given, mean_stay, recipe) for given in zip(recipe.periods, asked, strict=True)]
    portions, wanted = [], {}
    for name, ingredient in ingredients.items():
        copies, wanted[name] = _copies(name, ingredient, recipe, layouts)
        share_standing = len(copies["at_ns"]) > MOST_STANDING_COPIES or recipe.duration_ns > HOUR
        portions.append(Portion(labels[name], ingredient, copies, share_standing))
        check_copies(sum(len(p.copies["at_ns"]) for p in portions), "duration", "Shorten it, or use longer traces.")

    states = _states(recipe, layouts, list(labels), mean_brightness(list(traces.values())))
    poured = pour(portions, states, recipe.duration_ns)
    figures: list[Figure] = []
    for number, period in enumerate(recipe.periods):
        figures += screen_figures(period, asked[number], layouts[number])
        for name, portion, anchored in zip(labels, portions, poured.anchored, strict=True):
            if count := wanted[name].get(number):
                fitted = anchored[portion.copies["phase"] == number]
                figures.append(background_figure(period, name, count, len(fitted), int(fitted.sum())))

    unused = [labels[name] for name, anchored in zip(labels, poured.anchored, strict=True) if not anchored.any()]
    meta = replace(
        meta,
        duration_ns=recipe.duration_ns,
        sources=meta.sources | sources_for(("screen", "foreground"), Source("profile")),
        notes=meta.notes + ([f"No actions come from {listed(unused)}: {_WHY_UNUSED}"] if unused else []),
        details=meta.details | {"figures": [asdict(replace(f, app=labels.get(f.app, ""))) for f in figures]},
    )
    return Trace(poured.actions, meta)


def _check_usable(trace: Trace, key: str) -> None:
    if not len(trace) or not trace.meta.duration_ns:
        lack = "has no length" if len(trace) else "is empty"
        raise UserError(
            f"{key}.trace: the trace {lack}", "Record it again while the app is working, or remove the app."
        )


def _drawn(model: Trace, name: str, recipe: Recipe) -> Trace:
    """A new trace from a model, long enough that the cocktail need not repeat it."""
    shown = 0.0
    for period in recipe.periods:
        given = {other: use.share for other, use in period.uses.items() if use.share is not None}
        shown += period.screen_ns * given.get(name, 0 if given else 1)
    return generate(model, max(round(shown), SECOND), recipe.duration_ns, recipe.seed, name)


def _prepared(recipe: Recipe, traces: dict[str, Trace], drawn: Collection[str]) -> dict[str, Ingredient]:
    """Apps that use one trace at one scale share its ingredient."""
    done: dict[object, Ingredient] = {}
    ingredients = {}
    for name, (_, entry) in recipe.apps.items():
        key = name if name in drawn else (entry.trace, entry.scale)
        if key not in done:
            done[key] = prepare(scaled(traces[name], entry.scale or Scale()))
        ingredients[name] = done[key]
    return ingredients


def _app_labels(recipe: Recipe, traces: dict[str, Trace]) -> dict[str, str]:
    """What each app is called in the cocktail: its `name`, else the one app in its trace, else the trace's name."""
    labels = {}
    for name, trace in traces.items():
        entry = recipe.apps[name][1]
        recorded = set(trace.names("app")[np.flatnonzero(np.bincount(trace.codes("app")))]) - {"", TEXT_DEFAULTS["app"]}
        from_library = entry.trace == name
        labels[name] = name if entry.name or from_library or len(recorded) != 1 else recorded.pop()
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 and label not in traces else name for name, label in labels.items()}


def _copies(
    name: str, ingredient: Ingredient, recipe: Recipe, layouts: list[Layout]
) -> tuple[Columns, dict[int, float]]:
    """An app's copies, with the `phase` of its background sequences; and how many of those each phase asks for."""
    visits = [layout.visits.get(name, _NO_VISITS) for layout in layouts]
    front = foreground_copies(ingredient, *(np.concatenate(edges) for edges in zip(*visits, strict=True)))
    parts, wanted = [_in_phase(front, -1)], {}
    for number, period in enumerate(recipe.periods):
        if name in period.uses:
            random = generator(recipe.seed, "background", name, number)
            back, held, wanted[number] = background_copies(ingredient.background, name, period, visits[number], random)
            parts += [_in_phase(back, number), _in_phase(held, -1)]
            check_copies(sum(wanted.values()), "phases", "Lower the background rates, or shorten the phases.")
    copies = stack(parts)
    return take(copies, np.argsort(copies["at_ns"], kind="stable")), wanted


def _in_phase(copies: Columns, number: int) -> Columns:
    return copies | {"phase": np.full(len(copies["at_ns"]), number)}


def _states(recipe: Recipe, layouts: list[Layout], apps: list[str], brightness: int) -> Columns:
    parts = []
    for period, layout in zip(recipe.periods, layouts, strict=True):
        parts.append(_state("screen", layout.sessions, -1, period.brightness or brightness))
        parts += [_state("foreground", visits, apps.index(name), 0) for name, visits in layout.visits.items() if name]
    states = stack(parts)
    return take(states, np.argsort(states["t_ns"], kind="stable"))


def _state(kind: str, intervals: tuple[Ints, Ints], app: int, amount: int) -> Columns:
    starts, ends = intervals
    same = {"kind": KIND_CODE[kind], "anchor": ANCHORS.index(kind), "app": app, "amount": amount}
    columns: dict[str, Array] = {name: np.full(len(starts), value) for name, value in same.items()}
    return columns | {"t_ns": starts, "dur_ns": ends - starts}
