"""`mix`: a profile and its traces become a cocktail."""

import logging
import os
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path, PureWindowsPath
from typing import Any

from tracemix.analysis.pictures import check_picture_output
from tracemix.api.inputs import TraceLike, check_spares_inputs, load_cited
from tracemix.errors import UserError
from tracemix.mixer.cocktail import mix_traces
from tracemix.mixer.model.format import episodes_of, foreground_share, is_model
from tracemix.mixer.profile import App, Profile, overridden
from tracemix.mixer.recipe import resolve
from tracemix.traces.file import check_trace_output, is_parquet, read_trace, trace_hash, write_trace
from tracemix.traces.library import bundled, locate
from tracemix.traces.outputs import PathLike
from tracemix.traces.settings import check_settings, read_settings
from tracemix.traces.table import Trace

log = logging.getLogger("tracemix")


def mix(
    profile: TraceLike | Mapping[str, Any],
    output: PathLike | None = None,
    *,
    force: bool = False,
    duration: str | None = None,
    seed: int | None = None,
    figure: PathLike | None = None,
) -> Trace:
    """Mix a cocktail. Its `meta.details` hold the `profile`, and as `figures` what was asked and achieved.

    `profile` is a YAML file, the same as a mapping, a ready profile's name, a cocktail to mix again, or an app model.
    `duration` and `seed` replace the profile's. `figure` is a picture file for asked against achieved.
    """
    if output is not None:
        check_trace_output(output, force)
    if figure is not None:
        check_picture_output(figure, force)
    held: dict[str, Trace] = {}
    origin, folder, settings = _read(profile, held)
    settings = overridden(settings, duration, seed)
    try:
        cocktail = _mixed(settings, folder, held, output)
    except UserError as error:
        raise UserError(f"{origin}: {error.cause}", error.remedy) from None
    if output is not None:
        cocktail = write_trace(cocktail, output, force)
    if figure is not None:
        # Only here, since matplotlib takes longer to load than most mixes do.
        from tracemix.analysis.mix_plot import draw_mix

        draw_mix(cocktail, Path(figure))
    return cocktail


def _read(given: TraceLike | Mapping[str, Any], held: dict[str, Trace]) -> tuple[str, Path, Profile]:
    """The profile, with its name for messages and the folder that its paths start from."""
    if isinstance(given, Mapping):
        return "The profile", Path(), check_settings(_as_text(given, held), Profile, "The profile")
    if isinstance(given, Trace):
        name, stored = str(given.path or "The input"), given
    else:
        name, path = str(given), locate(given, suffix=".yaml")
        if not is_parquet(path):
            return name, path.parent, read_settings(path, Profile)
        stored = read_trace(path, ["kind"])
    file = stored.path or Path("app.parquet")
    if is_model(stored):
        screen_on = f"{foreground_share(episodes_of(stored)) * 100:.1f}%"
        values = {"duration": "1h", "screen_on": screen_on, "apps": [{"trace": file.name}]}
        held |= {file.name: given} if isinstance(given, Trace) else {}
    elif (values := stored.meta.details.get("profile", {})) == {}:
        raise UserError(f"{name} is a trace, not a profile", f"Name it in a profile, as in `- trace: {file.name}`.")
    return name, file.parent, _portable(check_settings(values, Profile, name), {})


def _as_text(value: Any, held: dict[str, Trace]) -> Any:
    """A profile from Python as a file would have it. Each `Trace` gets a name, and is put in `held` under it."""
    if isinstance(value, Mapping):
        return {key: _as_text(inner, held) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(inner, held) for inner in value]
    if isinstance(value, Trace):
        value = load_cited(value)
        name = str(value.path) if value.path else "trace"
        names = chain([name], (f"trace{number}" for number in count(2)))
        return next(name for name in names if held.setdefault(name, value) is value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _mixed(profile: Profile, folder: Path, held: dict[str, Trace], output: PathLike | None) -> Trace:
    recipe = resolve(profile)
    traces, hashes, read = {}, {}, cache(read_trace)
    for name, (key, app) in recipe.apps.items():
        try:
            traces[name] = held[app.trace] if app.trace in held else read(locate(str(app.trace), folder))
        except UserError as error:
            raise UserError(f"{key}.trace: {error.cause}", error.remedy) from None
        hashes[str(app.trace)] = trace_hash(traces[name])
        if app.sha256 and app.sha256.lower() != hashes[str(app.trace)]:
            raise UserError(
                f"{key}.sha256: {app.trace} is not the file that this profile was mixed from",
                "Get the original, or mix from a profile without this key.",
            )
    if output is not None:
        check_spares_inputs(output, list(traces.values()))
    cocktail = mix_traces(recipe, traces)
    _log_notes(cocktail, traces.values())
    ingredients = [
        {"name": name, "sha256": hashes[str(app.trace)], "origin": traces[name].meta.origin}
        for name, (_, app) in recipe.apps.items()
    ]
    details = {
        "profile": _portable(profile, hashes).as_written(),
        "ingredients": ingredients,
        "mixed_by": f"tracemix {version('tracemix')}",
    }
    return cocktail.with_meta(origin="A cocktail mixed from a profile", details=details | cocktail.meta.details)


def _log_notes(cocktail: Trace, ingredients: Iterable[Trace]) -> None:
    """The library's notes are the same in every mix, so one line stands for them. The cocktail keeps them all."""
    library = set(bundled().values())
    known = tuple(note for trace in ingredients if trace.path in library for note in trace.meta.notes)
    if known:
        log.info("The library's traces are of programs on a Linux computer, not of phone apps.")
    for note in cocktail.meta.notes:
        if not note.endswith(known):
            log.info(note)


def _portable(profile: Profile, hashes: dict[str, str]) -> Profile:
    """The profile with each trace's hash, and with no path that leads out of its folder."""

    def pinned(app: App) -> App:
        if app.trace is None:
            return app
        path = PureWindowsPath(app.trace)
        outside = path.anchor or ".." in path.parts or app.trace.startswith("~")
        trace = path.name if outside else app.trace
        if outside and len({sha for other, sha in hashes.items() if PureWindowsPath(other).name == trace}) > 1:
            trace = f"{hashes[app.trace][:8]}/{trace}"
        return app.model_copy(update={"trace": trace, "sha256": hashes.get(app.trace, app.sha256)})

    phases = [phase.model_copy(update={"apps": list(map(pinned, phase.apps))}) for phase in profile.phases]
    return profile.model_copy(update={"apps": list(map(pinned, profile.apps)), "phases": phases})
