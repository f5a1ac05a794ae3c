"""A request as sentences and lines, by which a template is known and cut out without its text being at hand."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice, pairwise

from amberdex._core.text.error_lines import states_an_error

# A hash, a length, and the number of the element that it lies in, or else one of the two below. marshal wants it plain.
Piece = tuple[int, int, int]
PLAIN, ERROR = 0, -1

LEAST_TAGGED_CHARS = 80
_MOST_PIECES = 1000
_TAG = r"</?([A-Za-z][\w:-]{2,60})(?: [^<>\n]{0,300})?>"
_WHOLE_TAG = re.compile(_TAG)
_BETWEEN_PIECES = re.compile(rf"\n\s*|(?<=[.!?>]) +|(?<=[>。])(?=\S)|(?<=\S)(?={_TAG})")
# A front end names another folder each time.
_ABSOLUTE_PATH = re.compile(r"(?<=\s)[`'\"]?(?:~?/|[A-Z]:\\)\S+(?=\s)")


def pieces_of(request: str) -> tuple[Piece, ...]:
    """None for a request that is too short to hold a template."""
    if len(request) < LEAST_TAGGED_CHARS:
        return ()
    texts = [text.strip() for text in _split(request)]
    places = [ERROR if states_an_error(text) else PLAIN for text in texts]
    for number, (first, last) in enumerate(_elements(texts), 1):
        places[first : last + 1] = [number] * (last + 1 - first)
    return tuple((_hash(text), len(text), place) for text, place in zip(texts, places, strict=True))


def without_pieces(request: str, numbers: tuple[int, ...]) -> str:
    dropped = set(numbers)
    return "".join(text for number, text in enumerate(_split(request)) if number not in dropped).strip()


def _split(request: str) -> list[str]:
    """Each with the space that follows it."""
    ends = (between.end() for between in islice(_BETWEEN_PIECES.finditer(request), _MOST_PIECES))
    return [request[start:end] for start, end in pairwise([0, *ends, len(request)]) if start < end]


def _elements(texts: list[str]) -> Iterator[tuple[int, int]]:
    """The first and last piece of each outermost one."""
    last = -1
    for number, text in enumerate(texts):
        if number > last and (tag := _WHOLE_TAG.fullmatch(text)) and not text.startswith("</"):
            closings = (later for later in range(number, len(texts)) if texts[later].endswith(f"</{tag[1]}>"))
            if (last := next(closings, number)) > number:
                yield number, last


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(_ABSOLUTE_PATH.sub("/", text).encode()).digest()[:7])
