"""A hit's text in whole lines, and the choice of those that fit."""

from typing import NamedTuple

from amberdex._results import Hit

# No more of a hit is ever shown, so a longer line need not be read to its ends.
MOST_CHARS = 2800
# With it, a server adds `passages` to a search's answer, one for each hit.
PASSAGES_HEADER = "amberdex-passages"


class Passage(NamedTuple):
    """`first` numbers `lines[0]` as `get` does. The best match is in `lines[row]`, at `column`."""

    lines: list[str]
    first: int
    row: int
    column: int
    is_in_file: bool
    matched_properties: str | None


class HitInLines(Hit):
    """The passage is not a field, so it is in no JSON."""

    __slots__ = ("passage",)
    passage: Passage


class Shown(NamedTuple):
    text: str
    start: int
    end: int
    is_cut: bool


def lines_within(passage: Passage, room: int) -> Shown:
    """The best line and its neighbours, twice as many below as above. It is cut only if it cannot fit alone."""
    lines, row, room = passage.lines, passage.row, min(room, MOST_CHARS)
    if len(lines[row]) > room:
        return Shown(_cut(lines[row], passage.column, room), passage.first + row, passage.first + row, True)
    top, bottom, left = row, row, room - len(lines[row])
    while True:
        fits_above = top > 0 and len(lines[top - 1]) < left
        fits_below = bottom + 1 < len(lines) and len(lines[bottom + 1]) < left
        if fits_below and (not fits_above or bottom - row < 2 * (row - top + 1)):
            bottom += 1
            left -= len(lines[bottom]) + 1
        elif fits_above:
            top -= 1
            left -= len(lines[top]) + 1
        else:
            break
    while top < row and not lines[top].strip():
        top += 1
    while bottom > row and not lines[bottom].strip():
        bottom -= 1
    return Shown("\n".join(lines[top : bottom + 1]), passage.first + top, passage.first + bottom, False)


def _cut(line: str, column: int, room: int) -> str:
    width = room - 2
    start = max(min(column - width // 3, len(line) - width), 0)
    end = start + width
    return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
