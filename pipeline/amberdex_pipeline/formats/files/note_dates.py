"""The date of a note whose front matter gives none: a daily note's name, or a decision record's date line."""

import re
from collections.abc import Iterator
from contextlib import suppress

from amberdex_pipeline.formats.values import Doubtful, to_time

_HEAD_CHARS = 4096
_HEAD_LINES = 20
# It ends in the file's own name: 2026-06-10.md, 2026_06_10.md, standup 20260610.md or 2026/06/10.md.
_IN_PATH = re.compile(r"(?<![^\W_])((?:19|20)[0-9]{2})([-_./]?)([0-9]{2})\2([0-9]{2})(?:(?![^\W_])|T)(?=[^/]*$)")
_LABEL = r"(?:(?:decision )?date|(?:last )?updated)"
# Once emphasis is gone: `Date: …`, a list's item, a table's row, or a heading with the date below it.
_DATE_LINE = re.compile(
    rf"^ {{0,3}}(?:(?:[-+>] +)?{_LABEL} ?:|\| *{_LABEL}:? *\||#+ +{_LABEL}:? *\n) *([^|\n]+)", re.I | re.M
)
_EMPHASIS = str.maketrans("", "", "*_`[]\r")
_FENCE = re.compile("^ {0,3}(?:```|~~~)", re.M)
_ISO_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")


def date_of_note(path: str, body: str) -> int | None:
    """What only looks like a date, as in a template, is the note's own text and no fault."""
    for candidate in _candidates(path, body):
        with suppress(Doubtful):
            return to_time(candidate)
    return None


def _candidates(path: str, body: str) -> Iterator[str]:
    for year, _, month, day in _IN_PATH.findall(path):
        yield f"{year}-{month}-{day}"
    head = _FENCE.split(body[:_HEAD_CHARS])[0].translate(_EMPHASIS)
    lines = [line for line in head.split("\n") if line.strip()]
    for value in _DATE_LINE.findall("\n".join(lines[:_HEAD_LINES])):
        # A remark after the day, as in `2026-07-03 - 2 weeks late`, must not be read as a time.
        day = _ISO_DAY.match(value)
        yield day[0] if day and not re.match("[T ][0-9]{2}:", value[day.end() :]) else value
        if day:
            yield day[0]
