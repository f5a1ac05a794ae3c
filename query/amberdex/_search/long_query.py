"""A long query as weighted terms: a bounded number of them, with its opening line and its errors counting most."""

import math
import re
from collections import Counter

from amberdex._core.text.analyzer import WORD, Analyzer, fold
from amberdex._search.parse import CODE_SHAPED, Concept, Query, traits_asked_for
from amberdex._search.parts import Parts, parts_of
from amberdex._search.weights import WEIGHTS

_MOST_SYMBOLS = 32
# Times, addresses and request ids fill a log, and say nothing of its cause.
_SERIAL = re.compile(r"[\d.-]+|[0-9a-fA-Fx-]*\d[0-9a-fA-Fx-]{5,}")
_USED_AS_CODE = re.compile(r"(?<=[`.])\w+|\b\w+(?=[(`])")


def parsed(text: str, analyzer: Analyzer, synonyms: list[list[str]]) -> Query:
    parts = parts_of(text)
    return LongQuery(text, parts, analyzer, synonyms) if parts else Query(text, analyzer, synonyms)


class LongQuery(Query):
    def __init__(self, text: str, parts: Parts, analyzer: Analyzer, synonyms: list[list[str]]) -> None:
        self._parts = parts
        super().__init__(text, analyzer, synonyms)
        self.is_long = True
        # A report mentions tests and examples in passing.
        self.asks_for = traits_asked_for([fold(raw) for raw in WORD.findall(parts.opening)])
        self.passages = [(parts.opening, WEIGHTS.opening_meaning)]
        self.passages += [(passage, 1 / len(parts.passages)) for passage in parts.passages]
        self.key_lines = [self._concepts_in(line) for line in (parts.opening, *parts.errors)]

    def _add_words(self, raw_words: list[str]) -> None:
        ignored = self._ignored()
        weights = self._weights_of(Counter(raw for raw in raw_words if raw.lower() not in ignored))
        used_as_code = set(_USED_AS_CODE.findall(self.text))
        for raw in sorted(weights, key=weights.__getitem__, reverse=True):
            if len(self.terms) >= WEIGHTS.most_terms:
                break
            self._add_word(raw, weights[raw], ignored, is_symbol=raw in used_as_code or bool(CODE_SHAPED.search(raw)))

    def _weights_of(self, counts: Counter[str]) -> dict[str, float]:
        weights = {}
        for raw, count in counts.items():
            weight = 1 + WEIGHTS.repeated_word * math.log(min(count, WEIGHTS.most_repeats))
            weights[raw] = WEIGHTS.serial if _SERIAL.fullmatch(raw) else weight
        errors = " ".join(self._parts.errors)
        for line, bonus in ((self._parts.opening, WEIGHTS.opening_words), (errors, WEIGHTS.error_words)):
            for raw in set(WORD.findall(line)) & weights.keys():
                weights[raw] += bonus
        return weights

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
            of_parts = tuple(self._term(part, folded, weight * WEIGHTS.part_of_word) for part in parts)
            self.concepts.append(Concept(raw, whole, of_parts))
        if is_symbol and whole not in self.symbols and len(self.symbols) < _MOST_SYMBOLS:
            self.symbols.append(whole)

    def _concepts_in(self, line: str) -> list[int]:
        terms = set(self._analyzer.terms(line))
        return [concept.whole for concept in self.concepts if self.terms[concept.whole] in terms]
