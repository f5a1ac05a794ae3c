"""Cutting a run of lines to the model's window, at the best boundary in reach."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

from amberdex_models.fetch import LocalModel
from amberdex_pipeline.common.model_loading import tokenizer_at

_TOKENS_WITHOUT_A_MODEL = 256
_CHARS_A_TOKEN = 4
_MAX_CHUNK_CHARS = 4000
_SPECIAL_TOKENS = 2
_RECURRING_CHARS = 120
_CLOSING_TOKENS = 7
# A message's chunk is shown whole, and several must fit an answer.
_TOKENS_A_PASSAGE = 120
_SENTENCE_END = re.compile(r"(?<=[.!?;] )|(?<=[。！？；])")
_WORD_END = re.compile(r"(?<= )(?=\S)")

# How bad a cut is. The depths of a syntax tree are all lower.
AT_LINE, AT_SENTENCE, AT_WORD = 100, 101, 102

# A piece of text, its tokens, and the cost of a cut before it.
Unit = tuple[str, int, float]


@dataclass
class Section:
    """Lines [start, end), counted from 0, that no chunk may share with another section."""

    start: int
    end: int
    heading: str | None = None
    # (line, name) of the symbols declared here, and (line, text) of the decorators and attributes.
    declares: list[tuple[int, str]] = field(default_factory=list)
    applies: list[tuple[int, str]] = field(default_factory=list)
    # The syntactic depth of a cut before each line; asked for only if the section has to be cut.
    depths: Callable[[], dict[int, int]] = dict


@dataclass
class Chunk:
    """`first` and `last` are the lines with text, counted from 0."""

    text: str
    first: int
    last: int
    heading: str | None
    declares: list[str]
    applies: list[str]
    # What is embedded ahead of the text.
    context: str


class Window:
    def __init__(self, model: LocalModel | None) -> None:
        self._tokenizer = tokenizer_at(model.tokenizer) if model else None
        self._count_recurring = lru_cache(maxsize=1 << 15)(self._count)
        self.room = _TOKENS_WITHOUT_A_MODEL
        if model:
            self.room = model.settings.window - _SPECIAL_TOKENS - self.count(model.settings.document_prefix)

    def count(self, text: str) -> int:
        """Most lines and words come many times."""
        return self._count_recurring(text) if len(text) <= _RECURRING_CHARS else self._count(text)

    def _count(self, text: str) -> int:
        if self._tokenizer is None:
            return -(-len(text.strip()) // _CHARS_A_TOKEN)
        return len(self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None))


def fit(lines: list[str], section: Section, context: str, window: Window, kind: str) -> Iterator[Chunk]:
    context = context[:_MAX_CHUNK_CHARS]
    while (used := window.count(context)) > window.room // 3:
        context = context[: len(context) * (window.room // 3) // (used + 1)]
    room = min(window.room - used, _TOKENS_A_PASSAGE) if kind == "message" else window.room - used
    text = "".join(lines[section.start : section.end])
    if _fits(text, room, window):
        pieces = [text]
    else:
        depths = section.depths()
        numbers = range(section.start, section.end)
        units = [unit for n in numbers for unit in _units(lines[n], _cut_cost(lines, n, depths), room, window)]
        closing = _closing(units) if kind not in ("code", "message") else len(units)
        packed = [*_pack(units[:closing], room), *_pack(units[closing:], room)]
        pieces = [piece for part in packed for piece in _halve(part, room, window)]
    line, declares, applies = section.start, section.declares[::-1], section.applies[::-1]
    for piece in pieces:
        body = piece.strip()
        first = line + piece.count("\n", 0, piece.find(body))
        last = first + body.count("\n")
        line += piece.count("\n")
        yield Chunk(
            piece,
            first,
            last,
            section.heading,
            _take_through(declares, last),
            _take_through(applies, last),
            context,
        )


def _take_through(pending: list[tuple[int, str]], line: int) -> list[str]:
    taken = []
    while pending and pending[-1][0] <= line:
        taken.append(pending.pop()[1])
    return taken


def _fits(text: str, room: int, window: Window) -> bool:
    return len(text) <= _MAX_CHUNK_CHARS and window.count(text) <= room


def _closing(units: list[Unit]) -> int:
    """Where a long text's last sentence starts. It is often the conclusion, and the model hardly sees endings."""
    tokens = 0
    for position in range(len(units) - 1, 0, -1):
        _, size, cost = units[position]
        tokens += size
        if tokens >= (_CLOSING_TOKENS if cost < AT_WORD else 3 * _CLOSING_TOKENS):
            return position
    return len(units)


def _pack(units: list[Unit], room: int) -> Iterator[str]:
    ends = list(accumulate(size for _, size, _ in units))
    start = 0
    while start < len(units):
        before = ends[start - 1] if start else 0
        stop = max(bisect_right(ends, before + room), start + 1)
        if stop < len(units):
            earliest = min(bisect_right(ends, before + room // 2) + 1, stop)
            stop = min(range(stop, earliest - 1, -1), key=lambda position: units[position][2])
        yield "".join(text for text, _, _ in units[start:stop])
        start = stop


def _cut_cost(lines: list[str], number: int, depths: dict[int, int]) -> float:
    if not lines[number].strip():
        return AT_WORD + 1  # blank lines stay with the text above them
    after_blank = number > 0 and not lines[number - 1].strip()
    return depths.get(number, AT_LINE) - (0.5 if after_blank else 0)


def _units(line: str, cost: float, room: int, window: Window) -> Iterator[Unit]:
    """A line, or its sentences, or their words."""
    if len(line) <= _MAX_CHUNK_CHARS and (size := window.count(line)) <= room // 2:
        yield line, size, cost
        return
    for sentence in filter(None, _SENTENCE_END.split(line)):
        if len(sentence) <= _MAX_CHUNK_CHARS and (size := window.count(sentence)) <= room // 2:
            yield sentence, size, cost
        else:
            for word in _WORD_END.split(sentence):
                yield word, window.count(word), cost
                cost = AT_WORD
        cost = AT_SENTENCE


def _halve(text: str, room: int, window: Window) -> Iterator[str]:
    """The last resort, for an unbroken run, or where the tokens of the parts do not add up to the whole's."""
    if len(text) < 2 or _fits(text, room, window):
        yield text
        return
    middle = len(text) // 2
    middle = text.rfind("\n", middle // 2, middle) + 1 or text.rfind(" ", middle // 2, middle) + 1 or middle
    yield from _halve(text[:middle], room, window)
    yield from _halve(text[middle:], room, window)
