"""The spellings of "this is archived" and "this is deleted", which are the same in every format."""

import re

from amberdex_pipeline.formats.values import Doubtful, Fields, is_true, normal_key, to_bool, to_tags

_FLAGS = ("archived", "isarchived")
_DATES = ("archivedat", "archivedon", "archiveddate", "datearchived")
_STATES = ("status", "state")
ARCHIVING_KEYS = frozenset({*_FLAGS, *_DATES, *_STATES, "archive"})
# Claude Code, Hugo and Zola keep a note's own keys in a table.
_TABLES = ("metadata", "meta", "params", "extra")
_NOT_LETTERS = re.compile("[^a-z]+")
# One key and its value, as YAML, TOML, JSON, Logseq, Org or reStructuredText write them.
_KEY_LINE = re.compile(r"""^[ \t#+:*{"'-]*+(\w[\w -]{0,30}+)[*"']*+[ \t]*+(?:::?|=)(.{1,200})$""", re.MULTILINE)


def is_archived(fields: Fields) -> bool:
    """Raises Doubtful where a flag is neither true nor false, or both."""
    pairs = _pairs(fields)
    verdicts = {to_bool(value) for key, value in pairs if key in _FLAGS}
    if len(verdicts) > 1:
        raise Doubtful("it is given twice, as true and as false")
    return any(bool(value) if key in _DATES else says_archived(key, value) for key, value in pairs)


def is_plainly_archived(fields: Fields) -> bool:
    """For data that may be no record at all, where `"archived": "Archived"` is a label."""
    return any(says_archived(key, value) for key, value in _pairs(fields))


def says_archived(key: str, value: object) -> bool:
    """Whether this key, with this value, leaves no doubt."""
    key = normal_key(key)
    if key in _STATES:
        return any(_NOT_LETTERS.sub("", state.lower()) in ("archived", "archive") for state in to_tags(value))
    if key in _DATES:
        return isinstance(value, str | int | float) and any(digit in str(value) for digit in "123456789")
    return key in (*_FLAGS, "archive") and is_true(value)


def has_archiving_line(text: str) -> bool:
    values = ((key, value.partition(" #")[0].strip(" \t*,}\"'")) for key, value in _KEY_LINE.findall(text))
    return any(says_archived(key, value) for key, value in values)


def _pairs(fields: Fields) -> list[tuple[str, object]]:
    pairs = [(normal_key(key), value) for key, value in fields.raw.items()]
    tables = [value for key, value in pairs if key in _TABLES and isinstance(value, dict)]
    return pairs + [(normal_key(key), value) for table in tables for key, value in table.items()]


def is_deleted(fields: Fields) -> bool:
    """Some stores only mark what was deleted. Such a record is in no index, not even in its archive."""
    states = {str(fields.get(key)).strip().lower() for key in ("status", "state")}
    has_date = any(digit in (fields.string("deleted_at") or "") for digit in "123456789")
    return has_date or is_true(fields.get("deleted", "is_deleted")) or not states.isdisjoint(("deleted", "tombstone"))
