"""Checks amberdex.toml against the settings' keys, with pydantic's findings put in the file's own terms."""

from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import GenericAlias, UnionType
from typing import Annotated, Any, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, create_model

from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex_pipeline.config.settings import Config, Key, Source, keys_of


def check(values: dict[str, Any], file: Path) -> None:
    try:
        _model(Config).model_validate(values)
    except ValidationError as error:
        raise InvalidRequest(_explained(error.errors()[0], file)) from None
    for number, source in enumerate(values.get("sources", []), 1):
        if "fields" in source and source.get("format", "auto") not in ("auto", "records"):
            raise InvalidRequest(f'{file}, source {number}: fields needs format = "records" or "auto". Remove one.')


@cache
def _model(table: type) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (_as_written(hint), ... if name == "path" else None) for name, hint in keys_of(table).items()
    }
    return create_model(table.__name__, __config__=ConfigDict(extra="forbid", strict=True), **fields)


def _as_written(hint: Any) -> Any:
    """A field's type as TOML has it: with lists for tuples, and without None."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        inner, key = arguments
        return Annotated[key.written_as or _as_written(inner), AfterValidator(lambda value: _checked(key, value))]
    if origin is UnionType:
        return _as_written(arguments[0])
    if origin is tuple:
        return GenericAlias(list, _as_written(arguments[0]))
    if origin is dict:
        return GenericAlias(dict, tuple(map(_as_written, arguments)))
    return _model(hint) if isinstance(hint, type) and is_dataclass(hint) else hint


def _checked(key: Key, value: Any) -> Any:
    if key.fault and (fault := key.fault(value)):
        raise ValueError(fault)
    return value


def _explained(fault: Any, file: Path) -> str:
    where, keys, location = str(file), keys_of(Config), fault["loc"]
    if location[0] == "sources" and len(location) > 2:
        where, keys, location = f"{file}, source {location[1] + 1}", keys_of(Source), location[2:]
    key = location[0]
    if fault["type"] == "extra_forbidden":
        return f"{where}: unknown key {quoted(key)}. The keys are: {choices(keys)}."
    if key == "path":
        return f'{where} has no usable path. Add path = "some/folder".'
    if key == "sources":
        return f"{where}: sources must be a list of tables. Start each with [[sources]]."
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{where}: {key} has {quoted(fault['input'])}, but {cause}."
