"""Values as people type them: keys in any case, lists as strings, the usual spellings of dates and booleans."""

import re
import warnings
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from amberdex._core.errors import quoted
from amberdex._core.format.vocabulary import to_milliseconds

_TRUE = frozenset({"true", "yes", "y", "on", "1"})
_FALSE = frozenset({"false", "no", "n", "off", "0"})
_NUMERIC_DATE = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")
_EPOCH_TIME = re.compile(r"\d{9,13}(?:\.\d+)?")
_KEY_NOISE = str.maketrans("", "", "_- \t\ufeff")
_DIGITS_AS_NOISE = str.maketrans("01", "_-")


class Doubtful(Exception):
    """A value that could mean several things, or nothing."""


@lru_cache(maxsize=4096)
def normal_key(key: str) -> str:
    return key.lower().translate(_KEY_NOISE)


class Fields:
    """A mapping in which updated_at, updatedAt and `Updated At` are one key. Anything else reads as empty."""

    __slots__ = ("_values", "raw")

    def __init__(self, raw: object) -> None:
        self.raw: dict[str, Any] = raw if isinstance(raw, dict) else {}
        self._values = {normal_key(key): value for key, value in self.raw.items()}

    def __contains__(self, key: str) -> bool:
        return normal_key(key) in self._values

    def get(self, *keys: str) -> Any:
        """The first of the keys that has a value."""
        for key in keys:
            value = self._values.get(normal_key(key))
            if value is not None and value != "":
                return value
        return None

    def every(self, key: str) -> list[Any]:
        """The values of all spellings of the key."""
        return [value for name, value in self.raw.items() if normal_key(name) == normal_key(key)]

    def string(self, *keys: str) -> str | None:
        value = self.get(*keys)
        if isinstance(value, str):
            return value.strip() or None
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return str(value) if isinstance(value, (int, float)) else None

    def child(self, key: str) -> "Fields":
        return Fields(self.get(key))

    def children(self, *keys: str) -> list["Fields"]:
        value = self.get(*keys)
        return [Fields(item) for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def with_repeats(pairs: Iterable[tuple[object, Any]]) -> dict[str, Any]:
    """A key given twice is kept under another spelling, so that a contradiction can be seen."""
    values: dict[str, Any] = {}
    for number, (key, value) in enumerate(pairs):
        is_repeat = values.get(str(key), value) != value
        values[f"{key}{f'{number:b}'.translate(_DIGITS_AS_NOISE)}" if is_repeat else str(key)] = value
    return values


def levels(value: object) -> Iterator[list[Any]]:
    """The lists and mappings in a value, level by level."""
    level = [value] if isinstance(value, dict | list) else []
    while level:
        yield level
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for group in groups for child in group if isinstance(child, dict | list)]


def is_deeper(value: object, limit: int) -> bool:
    return any(depth > limit for depth, _ in enumerate(levels(value), 1))


def is_true(value: object) -> bool:
    return isinstance(value, str | int) and str(value).strip().lower() in _TRUE


def to_bool(value: object) -> bool:
    text = "" if value is None else str(value).strip().lower()
    if text in _TRUE or text in _FALSE or not text:
        return text in _TRUE
    raise Doubtful(f"{quoted(value)} is neither true nor false")


def to_list(value: object) -> list[str]:
    """A list, one value, `a, b`, `a; b` or a list written inside a string."""
    if value is None:
        return []
    if isinstance(value, str):
        text = value.strip()
        if text.startswith("[") and text.endswith("]") and not text.startswith("[["):
            text = text[1:-1]
        value = [item.strip().strip("\"'") for item in re.split("[,;\n]", text)]
    items = value if isinstance(value, list) else [value]
    while any(isinstance(item, list) for item in items):  # to YAML, an unquoted [[wikilink]] is a nested list
        items = [inner for item in items for inner in (item if isinstance(item, list) else [item])]
    scalars = (str(item).strip() for item in items if isinstance(item, str | int | float))
    return list(dict.fromkeys(filter(None, scalars)))


def to_tags(value: object) -> list[str]:
    """As `to_list`, and `#a #b` too."""
    tags = (tag.strip().lstrip("#") for item in to_list(value) for tag in re.split(r",|\s(?=#)", item))
    return list(dict.fromkeys(filter(None, tags)))


def to_choice(value: object, options: tuple[str, ...]) -> str:
    for option in options:
        if str(value).strip().lower() == option.lower():
            return option
    raise Doubtful(f"{quoted(value)} is not one of {', '.join(options)}")


def to_time(value: object) -> int:
    """Epoch milliseconds."""
    text = str(value).strip()
    try:
        if _EPOCH_TIME.fullmatch(text):
            number = float(text)
            return round(number if number > 1e11 else number * 1000)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _spelled_out(text)
        return to_milliseconds(moment.astimezone(UTC) if moment.tzinfo else moment)
    except (ValueError, ArithmeticError, Warning):
        raise Doubtful(f"{quoted(value)} is not a date; write it as 2026-03-01 or 2026-03-01T09:00:00Z") from None


def _spelled_out(text: str) -> datetime:
    if len(text) > 100:
        raise ValueError(text)
    numeric = _NUMERIC_DATE.search(text) if not re.match(r"\d{4}", text) else None
    if numeric and int(numeric[1]) != int(numeric[3]) and max(int(numeric[1]), int(numeric[3])) <= 12:
        raise Doubtful(f"{quoted(text)} is ambiguous, with either day or month first; write it as YYYY-MM-DD")
    from dateutil import parser as dates  # slow to import, and few dates need it

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # Two defaults show whether the text left the year, month or day to be guessed.
        first, second = (
            dates.parse(text, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone) for n in (0, 1)
        )
    if first != second:
        raise ValueError(text)
    return first


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise Doubtful(f"the time zone {name} is ambiguous; write an offset such as +01:00")
    return offset
