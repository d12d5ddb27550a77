"""Reads the YAML files that users write into checked values, and names the key that is wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tracemix.errors import UserError, suggest
from tracemix.traces import units
from tracemix.traces.outputs import PathLike
from tracemix.traces.table import MAX_TIME_NS
from tracemix.traces.text import read_text

MAX_FILE_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000

Duration = Annotated[int, BeforeValidator(units.parse_duration)]  # nanoseconds
Span = Annotated[Duration, Field(le=MAX_TIME_NS)]
Share = Annotated[float, BeforeValidator(units.parse_share)]  # a fraction
Rate = Annotated[float, BeforeValidator(units.parse_rate)]  # a second
Number = Annotated[float, BeforeValidator(units.parse_number)]
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Settings(BaseModel):
    """A mapping in a user's file. Keys may be in any letter case, with - or a space for _. An empty value is none."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        values = {}
        for key, value in given.items():
            name = str(key).strip().lower().replace("-", "_").replace(" ", "_")
            if name not in known:
                raise ValueError(f"unknown key '{key}'. {suggest(name, known)}")
            if name in values:
                raise ValueError(f"the key '{name}' is given twice; keep one")
            values[name] = value
        return {name: value for name, value in values.items() if value is not None}


Model = TypeVar("Model", bound=Settings)


class _Loader(yaml.SafeLoader):
    """Leaves every value but null as text, so that 1:30 or 010 never becomes a number that nobody meant."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def read_settings(path: PathLike, model: type[Model]) -> Model:
    return check_settings(read_yaml(path), model, str(path))


def read_yaml(path: PathLike) -> Any:
    """The content of a YAML file, with every value as text."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no file {path}", "Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is larger than a settings file may be (1 MB)", "Check that it is the right file.")
    text = read_text(path)
    try:
        _check_extent(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}", "Write YAML: `key: value`, indented by spaces.") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not a text file", "Give a YAML file.") from None


def _check_extent(text: str) -> None:
    """Count levels, values and characters, aliases expanded, before anything is built."""
    sizes: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    values = characters = 0
    for event in yaml.parse(text, _Loader):
        size = (1, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = opened.pop()
            sizes[anchor] = (values - values_before, characters - characters_before)
        elif isinstance(event, yaml.ScalarEvent):
            size = sizes[event.anchor] = (1, len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, size)
        values, characters = values + size[0], characters + size[1]
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            raise yaml.MarkedYAMLError(problem=f"it has more than {MAX_DEPTH} levels or {MAX_VALUES:,} values")
        if characters > MAX_FILE_BYTES:
            raise yaml.MarkedYAMLError(problem="with its aliases written out, it is larger than 1 MB")


def check_settings(values: Any, model: type[Model], origin: str) -> Model:
    """`values` as `model`. `origin` names the file or argument in messages."""
    if not isinstance(values, Mapping):
        raise UserError(
            f"{origin} holds no settings", f"Write `key: value` lines for: {', '.join(model.model_fields)}."
        )
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "missing":
        raise UserError(f"{origin}: the key '{key}' is missing", "Add it.")
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "model_type":
        message = "it needs `key: value` lines"
    cause, _, remedy = message.partition(". ")
    raise UserError(f"{origin}: {key + ': ' if key else ''}{cause}", remedy)
