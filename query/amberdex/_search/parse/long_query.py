"""A long query, such as a prompt, a stack trace or a bug report, as its parts and a bounded number of weighted terms.

Its opening line counts most, and no log can crowd out the words of its errors.
"""

import re
from collections import Counter
from typing import NamedTuple

from amberdex._core.text.analyzer import WORD, Analyzer, fold
from amberdex._search.parse.frames import functions_in
from amberdex._search.parse.query import CODE_SHAPED, Concept, Query, traits_asked_for
from amberdex._search.weights import WEIGHTS

_MOST_SYMBOLS = 32
# Times, addresses and request ids fill a log, and say nothing of its cause.
_SERIAL = re.compile(r"[\d.-]+|[0-9a-fA-Fx-]*\d[0-9a-fA-Fx-]{5,}")
_USED_AS_CODE = re.compile(r"(?<=[`.])\w+|\b\w+(?=[(`])")

# In a trace this deep, the frames of a framework drown the few that say where it went wrong.
_DEEP_FRAMES = 30
_INNERMOST, _OUTERMOST = 8, 4

_LONG_CHARS = 400
_LONG_LINES = 3
_LINE_CHARS = 300
_MOST_ERRORS = 3
_PASSAGE_CHARS = 900
_MOST_PASSAGES = 3

_SENTENCE_END = re.compile(r"[.!?](?=\s)")
_ERROR = re.compile(r"(?:Error|Exception|Warning|\berror|\bpanic|\b[Ff]atal)(?:\[\w{1,9}\])?: |\b(?:ERROR|FATAL)\b")


class Parts(NamedTuple):
    opening: str
    errors: list[str]
    # What the model reads besides: the start, the end and the middle, as far as they differ.
    passages: list[str]


def parsed(text: str, analyzer: Analyzer, synonyms: list[list[str]]) -> Query:
    parts = parts_of(text)
    return LongQuery(text, parts, analyzer, synonyms) if parts else Query(text, analyzer, synonyms)


class LongQuery(Query):
    def __init__(self, text: str, parts: Parts, analyzer: Analyzer, synonyms: list[list[str]]) -> None:
        self._parts = parts
        functions = functions_in(text)
        self._key_functions = _at_both_ends(functions) if len(functions) >= _DEEP_FRAMES else []
        super().__init__(text, analyzer, synonyms)
        self.is_long = True
        # A report mentions tests and examples in passing.
        self.asks_for = traits_asked_for([fold(raw) for raw in WORD.findall(parts.opening)])
        self.passages = [(parts.opening, 1.0)]
        self.passages += [(passage, 1 / len(parts.passages)) for passage in parts.passages]
        self.key_lines = [self._concepts_in(line) for line in (parts.opening, *parts.errors)]
        self.frames = {
            self._positions[term]: bool(CODE_SHAPED.search(name.strip("_")))
            for name in functions
            if (term := analyzer.word(name).whole) and term in self._positions
        }

    def _add_words(self, raw_words: list[str]) -> None:
        ignored = self._ignored()
        counts = Counter(raw for raw in raw_words if raw.lower() not in ignored)
        opening = set(WORD.findall(self._parts.opening))
        key_words = opening.union(*map(WORD.findall, self._parts.errors))
        used_as_code = set(_USED_AS_CODE.findall(self.text))
        for depth, name in enumerate(self._key_functions):
            self._add_word(name, 1 + WEIGHTS.opening / (1 + depth), ignored, is_symbol=True)
        for raw in sorted(counts, key=lambda raw: (raw not in key_words, bool(_SERIAL.fullmatch(raw)), -counts[raw])):
            if len(self.terms) >= WEIGHTS.most_terms:
                break
            # A word's repeats count as BM25 counts a text's.
            weight = counts[raw] * (WEIGHTS.k1 + 1) / (counts[raw] + WEIGHTS.k1) + WEIGHTS.opening * (raw in opening)
            self._add_word(raw, weight, ignored, is_symbol=raw in used_as_code or bool(CODE_SHAPED.search(raw)))

    def _add_word(self, raw: str, weight: float, ignored: frozenset[str], *, is_symbol: bool) -> None:
        word, folded = self._analyzer.word(raw), fold(raw)
        parts = [part for part in word.parts if part not in ignored][: WEIGHTS.most_terms - len(self.terms)]
        if word.whole is None:
            for bigram in parts:
                if bigram not in self._positions:
                    self.concepts.append(Concept(bigram, self._term(bigram, folded, weight), (), is_bigram=True))
            return
        is_new = word.whole not in self._positions
        whole = self._term(word.whole, folded, weight)
        self.weights[whole] = max(self.weights[whole], weight)
        if is_new:
            of_parts = tuple(self._term(part, folded, weight) for part in parts)
            self.concepts.append(Concept(raw, whole, of_parts))
        if is_symbol and whole not in self.symbols and len(self.symbols) < _MOST_SYMBOLS:
            self.symbols.append(whole)

    def _concepts_in(self, line: str) -> list[int]:
        terms = set(self._analyzer.terms(line))
        return [concept.whole for concept in self.concepts if self.terms[concept.whole] in terms]


def _at_both_ends(functions: list[str]) -> list[str]:
    """Where it failed, and what started it."""
    distinct = list(dict.fromkeys(functions))
    return distinct[:_INNERMOST] + distinct[_INNERMOST:][-_OUTERMOST:]


def parts_of(text: str) -> Parts | None:
    """None for a query that is short enough to be one thought."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not lines or (len(text) <= _LONG_CHARS and len(lines) < _LONG_LINES):
        return None
    return Parts(_opening(lines[0]), _errors(lines[1:]), _passages(" ".join(text.split())))


def _opening(line: str) -> str:
    if len(line) <= _LINE_CHARS:
        return line
    end = _SENTENCE_END.search(line, _LINE_CHARS // 8, _LINE_CHARS)
    return line[: end.end() if end else _LINE_CHARS]


def _errors(lines: list[str]) -> list[str]:
    """The first and the last ones: a compiler starts with the cause, and a traceback ends with it."""
    found = ((line, _ERROR.search(line)) for line in lines)
    messages = (line[line.rfind(" ", 0, match.start()) + 1 :][:_LINE_CHARS] for line, match in found if match)
    errors = list(dict.fromkeys(messages))
    return errors[:1] + errors[1:][1 - _MOST_ERRORS :]


def _passages(text: str) -> list[str]:
    count = min(-(-len(text) // _PASSAGE_CHARS), _MOST_PASSAGES)
    step = (len(text) - _PASSAGE_CHARS) // (count - 1) if count > 1 else 0
    return [text[number * step : number * step + _PASSAGE_CHARS] for number in range(count)]
