"""The lines that a memory cites, and whether a file still has them. A hook judges them, so the imports are few."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence, Set
from itertools import accumulate
from typing import NamedTuple

from amberdex._core.format.line_marks import marks_of, packed, unpacked

Span = tuple[int, int]
# A deployed reader refuses a record with a field that it does not know, so `mentions` carries these under starts that
# no path has: a citation, and the id in `superseded_by`.
CITES, SUPERSEDED_BY = "\tcites\t", "\tsuperseded_by\t"
# It ends the reason of a link from a memory that no longer holds.
SUPERSEDED = ", but is superseded"
_MISSING = "missing"
_LEAST_SHARED = 2
_PLACE_CHARS = 56
_SPAN = re.compile(r"L?([0-9]{1,9})(?: ?[-–] ?L?([0-9]{1,9}))?")
_DIGEST = re.compile(r"[0-9a-f]{8}-([0-9]{1,12})")


class Cite(NamedTuple):
    """An item of `cites` in a memory's front matter. All but the path may be empty."""

    # From the repository's root.
    path: str
    # As "12" or "12-20". Empty for the whole file.
    lines: str = ""
    marks: str = ""
    digest: str = ""
    # Set by a build that found no such file. Otherwise a file that the index lacks may just be ignored.
    is_missing: bool = False

    @property
    def span(self) -> Span | None:
        return span_of(self.lines)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.lines}" if self.lines else self.path

    def as_mention(self) -> str:
        return CITES + "\t".join([self.path, self.lines, self.marks, self.digest, _MISSING * self.is_missing])


class Standing(NamedTuple):
    has_changed: bool
    # Where the lines, or what is left of them, are today. None for a whole file, or if nothing is left.
    span: Span | None


def cites_among(mentions: Iterable[str]) -> list[Cite]:
    fields = (mention.removeprefix(CITES).split("\t") for mention in mentions if mention.startswith(CITES))
    return [Cite(path, lines, marks, digest, state == _MISSING) for path, lines, marks, digest, state in fields]


def names_among(mentions: Iterable[str]) -> list[str]:
    return [mention for mention in mentions if not mention.startswith((CITES, SUPERSEDED_BY))]


def span_of(lines: str) -> Span | None:
    """Lines count from 1, and both ends belong to it."""
    found = _SPAN.fullmatch(lines.strip())
    if found is None:
        return None
    first, last = int(found[1]), int(found[2] or found[1])
    return (first, last) if 1 <= first <= last else None


def overlap(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def span_text(span: Span | None) -> str:
    return "" if span is None else str(span[0]) if span[0] == span[1] else f"{span[0]}-{span[1]}"


def cite(path: str, lines: Sequence[str], span: Span | None = None) -> Cite:
    """`lines` are all of the file's. The caller has checked that the span lies within them."""
    cited = lines[span[0] - 1 : span[1]] if span else lines
    return Cite(path, span_text(span), packed(marks_of(cited)), _digest(b"".join(map(_bare, cited))))


def compare(cited: Cite, lines: Sequence[str]) -> Standing:
    """Lines that were shifted, indented or wrapped anew have not changed, nor has a file that only grew at an end."""
    span = cited.span
    if not (digest := _DIGEST.fullmatch(cited.digest)):
        is_past_the_end = span is not None and span[0] > len(lines)
        return Standing(is_past_the_end, None if is_past_the_end else span)
    if not int(digest[1]):
        return Standing(False, span)
    if places := _places(cited.digest, int(digest[1]), lines):
        return Standing(False, span and min(places, key=lambda place: abs(place[0] - span[0])))
    return Standing(True, span and _what_is_left(unpacked(cited.marks), span, lines))


def has_moved_to(cited: Cite, marks: Set[str], lines: Callable[[], list[str] | None], *, is_file_gone: bool) -> bool:
    """Whether another file, with these marks and lines, has taken the cited ones over."""
    own = unpacked(cited.marks)
    shared = len(own & marks)
    if shared >= _LEAST_SHARED and 2 * shared >= len(own):
        return True
    # So little could be anywhere, unless it is all there and has lost its own file.
    is_all_there = is_file_gone and shared == len(own) and bool(_DIGEST.fullmatch(cited.digest))
    return is_all_there and not compare(cited, lines() or []).has_changed


def fault(place: str, *, is_gone: bool) -> str:
    """How an answer marks a memory."""
    shown = place if len(place) <= _PLACE_CHARS else f"…{place[-_PLACE_CHARS:]}"
    return f"cites {shown}, which {'is gone' if is_gone else 'has changed'}"


def _places(digest: str, length: int, lines: Sequence[str]) -> list[Span]:
    bare = list(map(_bare, lines))
    text, offsets = memoryview(b"".join(bare)), [0, *accumulate(map(len, bare))]
    starting_at = {offsets[number]: number + 1 for number, line in enumerate(bare) if line}
    ending_at = {offsets[number]: number for number, line in enumerate(bare, 1) if line}
    return [
        (first, ending_at[start + length])
        for start, first in starting_at.items()
        if start + length in ending_at and _digest(text[start : start + length]) == digest
    ]


def _what_is_left(marks: set[str], span: Span, lines: Sequence[str]) -> Span | None:
    """The stretch of the cited length that has most of the lines."""
    kept = [number for number, line in enumerate(lines, 1) if not marks.isdisjoint(marks_of([line]))]
    most = len(marks)
    stretches = ([n for n in kept[at : at + most] if n - first <= span[1] - span[0]] for at, first in enumerate(kept))
    best = max(stretches, key=lambda stretch: (len(stretch), -abs(stretch[0] - span[0])), default=None)
    return None if best is None else (best[0], best[-1])


def _bare(line: str) -> bytes:
    return "".join(line.split()).removeprefix("\ufeff").encode(errors="replace")


def _digest(bare: bytes | memoryview) -> str:
    """With the length, the lines can be found again wherever they are."""
    return f"{zlib.crc32(bare):08x}-{len(bare)}"
