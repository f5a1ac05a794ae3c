"""The one validator. Every front end hands it a mapping, and takes its schemas from this table."""

import re
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from amberdex._core.callers import InContext
from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.format.vocabulary import KINDS, MODES, RELATIONS, ROLES, STATUSES, to_milliseconds
from amberdex._core.format.zones import DAY, MACHINE_ZONE, Zone, zone_named
from amberdex._core.text.analyzer import without_surrogates
from amberdex._needs import NEEDS_ALL, Needs
from amberdex._times import span_named

CONFIDENCES = ("weak", "moderate", "strong")
MAX_BRIEF_CHARS = 20_000
MAX_QUERY_CHARS = 64 << 10
MAX_RANKED_OFFSET = 10_000
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Parameter(NamedTuple):
    """`most` bounds a number's value or a string's length; `items` is a list's greatest length."""

    type: type
    help: str
    default: Any = None
    choices: tuple[str, ...] = ()
    least: int = 0
    most: int = 1024
    items: int = 0
    # Whether one item may hold several, with commas between them.
    commas: bool = False


_VISIBILITY = {
    "scopes": Parameter(str, "Scopes to read, such as project:shop.", (), least=1, items=100),
    "all_scopes": Parameter(bool, "Read every scope but the global one.", False),
    "include_global": Parameter(bool, "Also read the global scope, user:default.", False),
    "include_archived": Parameter(bool, "Also read archived documents.", False),
}
_TIMEZONE = Parameter(str, "The zone of days and times, such as Pacific/Auckland or +13:00.", least=1, most=64)
_SEARCH = {
    "query": Parameter(str, "Plain text, no operators. Empty lists the newest first.", "", most=MAX_QUERY_CHARS),
    **_VISIBILITY,
    "mode": Parameter(str, "Match by words, by meaning, or by both.", "hybrid", MODES),
    "kinds": Parameter(str, "Only these kinds of document.", (), KINDS, items=16, commas=True),
    "tags": Parameter(str, "Only documents with any of these tags.", (), least=1, items=64, commas=True),
    "status": Parameter(str, "Only memories with this status.", None, STATUSES),
    "since": Parameter(datetime, "Only from this time on: 2026-03-01, 7d, yesterday, last week.", most=64),
    "until": Parameter(datetime, "Only up to the end of this time, written like since.", most=64),
    "role": Parameter(str, "Only messages of this role.", None, ROLES),
    "session": Parameter(str, "Only this session: its id, or the first 6 or more characters."),
    "exclude_session": Parameter(str, "Leave out these sessions, such as the current one.", (), least=1, items=50),
    "path": Parameter(str, "Only paths that match this glob, such as src/**/*.py.", most=256),
    "language": Parameter(str, "Only this programming language, such as python.", most=64),
    "stance": Parameter(
        str, "Only hits that rule the subject out, or only the others.", "any", ("any", "uses", "excludes")
    ),
    "variants": Parameter(str, "Paraphrases or translations of the query.", (), most=MAX_QUERY_CHARS, items=3),
    "limit": Parameter(int, "The most hits to return.", 10, least=1, most=100),
    "offset": Parameter(int, "Hits to skip, for paging.", 0, most=1_000_000),
    "min_confidence": Parameter(str, "Leave out hits below this confidence.", "moderate", CONFIDENCES),
    "group": Parameter(str, "With session, one hit a conversation.", "none", ("none", "session")),
    "fusion": Parameter(str, "How hybrid mode joins its two rankings.", "blend", ("blend", "rrf")),
    "rerank": Parameter(bool, "Reorder the best hits with the index's cross-encoder.", False),
    "explain": Parameter(bool, "Add every ranking signal to each hit.", False),
    "timezone": _TIMEZONE,
}
OPERATIONS: dict[str, dict[str, Parameter]] = {
    "search": _SEARCH,
    "get": {
        "id": Parameter(str, "The id of a hit.", least=1, most=4096),
        **_VISIBILITY,
        "start_line": Parameter(int, "The first line to return.", least=1, most=1 << 31),
        "end_line": Parameter(int, "The last line to return.", least=1, most=1 << 31),
        "around": Parameter(int, "For a message, how many to add before and after it.", 0, most=50),
        "turns": Parameter(bool, "For a message, add its conversation as turns to the JSON.", False),
        "max_chars": Parameter(int, "The most text to return.", 200_000, least=1, most=400_000),
        "offset": Parameter(int, "Characters to skip, to read on where a text was cut.", 0, most=1 << 31),
        "timezone": _TIMEZONE,
    },
    "pack": {
        **{name: value for name, value in _SEARCH.items() if name not in ("offset", "explain")},
        "limit": Parameter(int, "The most hits to start from.", 5, least=1, most=100),
        "ids": Parameter(str, "Documents to start from, beside the hits.", (), least=1, most=4096, items=50),
        "depth": Parameter(int, "How many links to follow.", 1, most=2),
        "backlinks": Parameter(bool, "Also follow links that point at an entry.", False),
        "related": Parameter(bool, "Also follow links to conversations, commits, notes and code.", False),
        "budget": Parameter(int, "The most characters in the Markdown.", 8000, least=300, most=200_000),
    },
    "status": _VISIBILITY,
    "sessions": {
        **_VISIBILITY,
        **{name: _SEARCH[name] for name in ("since", "until", "session", "exclude_session")},
        "limit": Parameter(int, "The most sessions to return.", 10, least=1, most=100),
        "offset": Parameter(int, "Sessions to skip, for paging.", 0, most=1_000_000),
        "timezone": _TIMEZONE,
    },
    "related": {
        "id": Parameter(str, "A file, message, commit or memory; src/a.py:30 for one definition.", least=1, most=4096),
        **_VISIBILITY,
        "relations": Parameter(str, "Only these relations.", (), RELATIONS, items=16, commas=True),
        "limit": Parameter(int, "The most entries of each relation.", 5, least=1, most=100),
        "with_lines": Parameter(bool, "Add the lines of the file that each link concerns.", False),
        "timezone": _TIMEZONE,
    },
    "memories": {
        **_VISIBILITY,
        "outdated": Parameter(bool, "Only those that are overtaken, superseded or deprecated.", False),
        "limit": Parameter(int, "The most memories to return.", 10, least=1, most=100),
        "offset": Parameter(int, "Memories to skip, for paging.", 0, most=1_000_000),
        "timezone": _TIMEZONE,
    },
    "brief": {
        **_VISIBILITY,
        "until": Parameter(datetime, "As of the end of this time: 2026-03-01, 7d, yesterday.", most=64),
        "exclude_session": _SEARCH["exclude_session"],
        "budget": Parameter(int, "The most characters in the text.", 1500, least=300, most=MAX_BRIEF_CHARS),
        "timezone": _TIMEZONE,
    },
}
_DEFAULTS = {
    operation: {name: parameter.default for name, parameter in parameters.items()}
    for operation, parameters in OPERATIONS.items()
}


class Request:
    """Validated values; `OPERATIONS` says which of them an operation has. Times are epoch milliseconds.

    A filter needs no line here unless something but its own function reads it.
    """

    query: str
    scopes: tuple[str, ...]
    all_scopes: bool
    include_global: bool
    include_archived: bool
    mode: str
    since: int | None
    until: int | None
    path: str | None
    language: str | None
    stance: str
    variants: tuple[str, ...]
    limit: int
    min_confidence: str
    group: str
    fusion: str
    rerank: bool
    offset: int = 0
    explain: bool = False
    id: str
    start_line: int | None
    end_line: int | None
    around: int
    turns: bool
    max_chars: int
    ids: tuple[str, ...]
    depth: int
    backlinks: bool
    budget: int
    related: bool
    relations: tuple[str, ...]
    with_lines: bool
    outdated: bool
    zone: Zone
    # Whether a search gives `HitInLines`, as compact MCP and the hook need. JSON has no place for them.
    passages: bool = False
    # What the calling agent need not be told. Only a live server knows it.
    in_context: InContext | None = None
    needs: Needs = NEEDS_ALL


def validate(operation: str, given: Mapping[str, object], zone: Zone = MACHINE_ZONE) -> Request:
    """`zone` holds unless the request names its own."""
    values = _DEFAULTS[operation] | checked_values(operation, OPERATIONS[operation], given)
    values["zone"] = zone_named(values["timezone"]) if values.get("timezone") else zone
    now = time.time_ns() // 1_000_000
    for name in ("since", "until"):
        if values.get(name) is not None:
            values[name] = _time(name, values[name].strip(), now, values["zone"])
    _check_together(operation, values)
    request = Request()
    request.__dict__ = values
    return request


def checked_values(operation: str, parameters: Mapping[str, Parameter], given: Mapping[str, object]) -> dict[str, Any]:
    values = {}
    for name, value in given.items():
        parameter = parameters.get(name)
        if parameter is None:
            raise InvalidRequest(f"Unknown parameter {quoted(name)}. {operation} takes: {', '.join(parameters)}.")
        if value is not None:
            values[name] = _list(name, parameter, value) if parameter.items else _single(name, parameter, value)
    return values


def from_query_string(operation: str, pairs: list[tuple[str, str]]) -> dict[str, object]:
    """Give a URL's strings their types. What does not convert is left for `validate` to refuse."""
    given: dict[str, Any] = {}
    for name, text in pairs:
        parameter = OPERATIONS[operation].get(name, Parameter(str, ""))
        if parameter.items:
            given.setdefault(name, []).append(text)
        elif name in given and name in OPERATIONS[operation]:
            raise InvalidRequest(f"{name} is given twice. Give it once.")
        elif parameter.type is int and re.fullmatch(r"-?[0-9]{1,18}", text):
            given[name] = int(text)
        else:
            given[name] = _BOOLEANS.get(text.lower(), text) if parameter.type is bool else text
    return given


def json_schema(operation: str) -> dict[str, Any]:
    return schema_of(OPERATIONS[operation], ["id"] if "id" in OPERATIONS[operation] else [])


def schema_of(parameters: Mapping[str, Parameter], needed: list[str]) -> dict[str, Any]:
    properties = {}
    for name, parameter in parameters.items():
        schema: dict[str, Any]
        if parameter.type is bool:
            schema = {"type": "boolean"}
        elif parameter.type is int:
            schema = {"type": "integer", "minimum": parameter.least, "maximum": parameter.most}
        elif parameter.choices:
            schema = {"type": "string", "enum": list(parameter.choices)}
        else:
            schema = {"type": "string", "minLength": parameter.least, "maxLength": parameter.most}
        if parameter.items:
            schema = {"type": "array", "items": schema, "maxItems": parameter.items}
        elif parameter.default is not None:
            schema["default"] = parameter.default
        properties[name] = {**schema, "description": parameter.help}
    required = {"required": needed} if needed else {}
    return {"type": "object", "properties": properties, "additionalProperties": False, **required}


def _check_together(operation: str, values: dict[str, Any]) -> None:
    if values["scopes"] and values["all_scopes"]:
        raise InvalidRequest("scopes and all_scopes are both given. Give one of them.")
    if "id" in values and values["id"] is None:
        raise InvalidRequest("id is missing. Give the id of a hit.")
    if operation == "pack" and not (values["query"].strip() or values["ids"]):
        raise InvalidRequest("pack has nothing to start from. Give a query or ids.")
    for low, high in (("since", "until"), ("start_line", "end_line")):
        if values.get(low) is not None and values.get(high) is not None and values[low] > values[high]:
            raise InvalidRequest(f"{low} is after {high}. Swap them.")


def _list(name: str, parameter: Parameter, value: object) -> tuple[Any, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        raise InvalidRequest(f"{name} must be a list of strings, not {quoted(value)}.")
    if parameter.commas and len(items) <= parameter.items and all(type(item) is str for item in items):
        parts = (part.strip() for item in items for part in item.split(",", parameter.items))
        items = list(filter(None, parts)) or items[:1]
    if len(items) > parameter.items:
        raise InvalidRequest(f"{name} has too many items. Give at most {parameter.items}.")
    return tuple(dict.fromkeys(_single(name, parameter, item) for item in items))


def _single(name: str, parameter: Parameter, value: object) -> Any:
    if parameter.type is bool:
        if not isinstance(value, bool):
            raise InvalidRequest(f"{name} must be true or false, not {quoted(value)}.")
        return value
    if parameter.type is int:
        if type(value) is not int or not parameter.least <= value <= parameter.most:
            bounds = f"from {parameter.least} to {parameter.most}"
            raise InvalidRequest(f"{name} must be a whole number {bounds}, not {quoted(value)}.")
        return value
    if parameter.type is datetime and hasattr(value, "isoformat"):
        value = value.isoformat()
    if not isinstance(value, str):
        raise InvalidRequest(f"{name} must be a string, not {quoted(value)}.")
    if len(value) > parameter.most:
        raise InvalidRequest(f"{name} has {len(value)} characters. Shorten it to {parameter.most}.")
    if len(value) < parameter.least:
        raise InvalidRequest(f"{name} is empty. Give it a value.")
    if parameter.choices:
        for choice in parameter.choices:
            if choice.lower() == value.lower():
                return choice
        raise InvalidRequest(f"Unknown {name} {quoted(value)}. Use one of: {choices(parameter.choices)}.")
    return without_surrogates(value)


def _time(name: str, text: str, now: int, zone: Zone) -> int:
    try:
        written = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        if span := span_named(text, now, zone):
            return span.end if name == "until" else span.start
        raise InvalidRequest(
            f"{name} is {quoted(text)}. Give an ISO date or time (2026-03, 2026-03-01, 2026-03-01T09:00:00Z), "
            "an age (90m, 12h, 7d, 2w, 3mo, 1y), or words such as yesterday, monday or last week."
        ) from None
    milliseconds = to_milliseconds(written)
    if written.tzinfo:
        return milliseconds
    is_whole_day = len(text) <= len("2026-03-01")
    return zone.moment(milliseconds + DAY) - 1 if name == "until" and is_whole_day else zone.moment(milliseconds)
