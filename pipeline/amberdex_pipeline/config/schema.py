"""The keys of amberdex.toml and their types, with pydantic's findings put in the file's own terms."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.text.analyzer import stemmer_names
from amberdex_pipeline.config.settings import FORMATS, MAPPED_FIELDS, PAGE_ROLES, scope_fault


def _one_of(options: tuple[str, ...] | list[str]) -> AfterValidator:
    def check_choice(value: str) -> str:
        if value not in options:
            raise ValueError(f"it should be one of: {choices(options)}")
        return value

    return AfterValidator(check_choice)


def _check_scope(value: Any) -> Any:
    if fault := scope_fault(value):
        raise ValueError(fault)
    return value


def _check_fields(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError('it should be a table, such as { title = "summary", text = ["decision", "why"] }')
    for name, keys in value.items():
        if name not in MAPPED_FIELDS:
            raise ValueError(f"{quoted(name)} is not a field. The fields are: {choices(MAPPED_FIELDS)}")
        if not all(isinstance(key, str) and key.strip() for key in (keys if isinstance(keys, list) else [keys])):
            raise ValueError(f"{name} should be a record's key in quotes, or a list of them")
        if keys == [] and name in ("text", "archived"):
            raise ValueError(f"{name} needs at least one key")
    return value


_Scope = Annotated[Any, AfterValidator(_check_scope)]


class _Source(BaseModel, extra="forbid", strict=True):
    path: str = Field(pattern="^[^\x00]*$")
    scope: _Scope = None
    allow_scopes: list[str] | None = None
    kind: Annotated[str, _one_of(KINDS)] | None = None
    format: Annotated[str, _one_of(FORMATS)] | None = None
    include: list[str] | None = None
    exclude: list[str] | None = None
    archive: list[str] | None = None
    tools: bool | None = None
    errors: bool | None = None
    commits: bool | None = None
    max_commits: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    page_role: Annotated[str, _one_of(PAGE_ROLES)] | None = None
    fields: Annotated[Any, AfterValidator(_check_fields)] = None


class _Config(BaseModel, extra="forbid", strict=True):
    sources: list[_Source] | None = None
    model: str | None = None
    rerank: bool | None = None
    stemmer: Annotated[str, _one_of(stemmer_names())] | None = None
    archived: Literal["keep", "drop"] | None = None
    redact: bool | None = None
    keep_history: bool | None = None
    synonyms: list[list[str]] | None = None
    scopes: dict[str, _Scope] | None = None


def check(values: dict[str, Any], file: Path) -> None:
    try:
        _Config.model_validate(values)
    except ValidationError as error:
        raise InvalidRequest(_explained(error.errors()[0], file)) from None
    for number, source in enumerate(values.get("sources", []), 1):
        if "fields" in source and source.get("format", "auto") not in ("auto", "records"):
            raise InvalidRequest(f'{file}, source {number}: fields needs format = "records" or "auto". Remove one.')


def _explained(fault: Any, file: Path) -> str:
    where, keys, location = str(file), _Config.model_fields, fault["loc"]
    if location[0] == "sources" and len(location) > 2:
        where, keys, location = f"{file}, source {location[1] + 1}", _Source.model_fields, location[2:]
    key = location[0]
    if fault["type"] == "extra_forbidden":
        return f"{where}: unknown key {quoted(key)}. The keys are: {choices(keys)}."
    if key == "path":
        return f'{where} has no usable path. Add path = "some/folder".'
    if key == "sources":
        return f"{where}: sources must be a list of tables. Start each with [[sources]]."
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{where}: {key} has {quoted(fault['input'])}, but {cause}."
