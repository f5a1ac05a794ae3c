"""A query's text as weighted terms. There are no operators."""

import re
from functools import lru_cache
from typing import NamedTuple

from amberdex._core.format.postings import follow_bits
from amberdex._core.format.vocabulary import Trait
from amberdex._core.text.analyzer import WORD, Analyzer, fold
from amberdex._core.text.asking import has_an_error, is_a_question
from amberdex._core.text.stopwords import stopwords
from amberdex._search.weights import WEIGHTS

_IDENTIFIER = re.compile(r"[@$]?\w+(?:(?:\.|::|->|#|\\|-)\w+)*(?:\(\))?!?")
CODE_SHAPED = re.compile(r"\w_\w|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]-?\d")
# A ticket or a hash. It means nothing but itself, so neither its parts nor the model can stand in for it.
SERIAL_ID = re.compile(r"[A-Za-z]{2,}-\d{2,}|(?=.*\d)(?=.*[a-f])[0-9a-f]{7,}")
_ASKS_FOR = {
    Trait.TEST: frozenset("test tests testing spec specs fixture fixtures mock mocks".split()),
    Trait.EXAMPLE: frozenset("example examples sample samples demo demos benchmark benchmarks".split()),
    Trait.VENDORED: frozenset("vendor vendored thirdparty third-party".split()),
    Trait.SUPERSEDED: frozenset("deprecated superseded legacy obsolete".split()),
}
# "Routes handle" may well be a name.
_NAME_WORDS = 2


class Concept(NamedTuple):
    """One word of the query, as positions in `Query.terms`. The whole, its parts or a synonym can match it."""

    word: str
    whole: int
    parts: tuple[int, ...]
    synonyms: tuple[tuple[int, ...], ...] = ()
    is_bigram: bool = False


def traits_asked_for(words: list[str]) -> int:
    return sum(trait for trait, asking in _ASKS_FOR.items() if not asking.isdisjoint(words))


class Query:
    def __init__(self, text: str, analyzer: Analyzer, synonyms: list[list[str]]) -> None:
        self.text = text
        self.terms: list[str] = []
        self.weights: list[float] = []
        # What to look for in folded text to highlight each term.
        self.needles: list[str] = []
        self.concepts: list[Concept] = []
        # A term, and the bits of the word that follows it in the query.
        self.follows: list[tuple[int, int]] = []
        self.synonyms: dict[str, list[str]] = {}
        # Each synonym as it is written, by its terms.
        self.synonym_texts: dict[tuple[int, ...], str] = {}
        # The terms of words such as HttpClient or load_prefs.
        self.symbols: list[int] = []
        self.is_long = False
        # What the model reads, each with its weight.
        self.passages = [(text, 1.0)]
        # Of a long query, the terms of each line that could stand for it.
        self.key_lines: list[list[int]] = []
        # The terms of a stack trace's functions, each with whether it can only be a name.
        self.frames: dict[int, bool] = {}
        self._positions: dict[str, int] = {}
        self._analyzer = analyzer

        raw_words = WORD.findall(text)
        self.words = [fold(raw) for raw in raw_words]
        self.is_identifier = bool(_IDENTIFIER.fullmatch(text.strip()))
        self.asks_for = traits_asked_for(self.words)
        self._add_words(raw_words)
        if synonyms:
            self._add_synonyms(raw_words, analyzer, synonyms)

    @property
    def is_a_task(self) -> bool:
        """A sentence or more that asks for work, and not for what is known."""
        return self.is_long or (len(self.words) > _NAME_WORDS and not is_a_question(self.text))

    @property
    def asks(self) -> bool:
        return is_a_question(self.text) or has_an_error(self.text)

    def names(self, subject: str) -> bool:
        """Whether the query has every word of the subject, or a synonym of it."""
        terms = _main_terms(self._analyzer, subject)
        return bool(terms) and all(term in self._positions for term in terms)

    def discount(self, words: str, factor: float) -> None:
        for term in set(self._analyzer.terms(words)) & self._positions.keys():
            self.weights[self._positions[term]] *= factor

    def _ignored(self) -> frozenset[str]:
        stop = stopwords(self._analyzer.language)
        return frozenset() if stop.issuperset(self.words) else stop

    def _add_words(self, raw_words: list[str]) -> None:
        analyzer, ignored = self._analyzer, self._ignored()
        previous = None
        for raw, folded in zip(raw_words, self.words, strict=True):
            word = analyzer.word(raw)
            if previous is not None:
                self.follows.append((previous, follow_bits(word.whole) if word.whole else 0))
            previous = None
            # US and IT are names, unless the whole query shouts.
            if folded in ignored and not (len(raw) > 1 and raw.isupper() and not self.text.isupper()):
                continue
            if word.whole is None:
                bigrams = [part for part in word.parts if part not in self._positions]
                self.concepts += [
                    Concept(part, self._term(part, folded), (), is_bigram=True) for part in dict.fromkeys(bigrams)
                ]
                continue
            is_new = word.whole not in self._positions
            previous = self._term(word.whole, folded)
            if is_new:
                parts = [part for part in word.parts if part not in ignored]
                self.concepts.append(Concept(raw, previous, tuple(self._term(part, folded) for part in parts)))
            if self.is_identifier or len(raw_words) <= _NAME_WORDS or CODE_SHAPED.search(raw):
                self.symbols.append(previous)
        if previous is not None:
            self.follows.append((previous, 0))

    def _add_synonyms(self, raw_words: list[str], analyzer: Analyzer, groups: list[list[str]]) -> None:
        asked = tuple(term for raw in raw_words for term in _main_terms(analyzer, raw))
        for group in groups:
            members = {member: _main_terms(analyzer, member) for member in group}
            for member, terms in members.items():
                if not terms or not any(asked[i : i + len(terms)] == terms for i in range(len(asked))):
                    continue
                others = [other for other in group if members[other] and members[other] != terms]
                self.synonyms.setdefault(member, []).extend(others)
                added = tuple(
                    tuple(self._term(term, fold(other), WEIGHTS.behind) for term in members[other]) for other in others
                )
                self.synonym_texts |= zip(added, others, strict=True)
                self.concepts = [
                    concept._replace(synonyms=concept.synonyms + added)
                    if self.terms[concept.whole] in terms
                    else concept
                    for concept in self.concepts
                ]

    def _term(self, term: str, source: str, weight: float = 1.0) -> int:
        if term not in self._positions:
            self._positions[term] = len(self.terms)
            self.terms.append(term)
            self.weights.append(weight)
            self.needles.append(term if term in source else _needle(term, source))
        return self._positions[term]


def _needle(term: str, source: str) -> str:
    """A stem may end otherwise than its word (happi, happy), and a joined identifier lacks its separators."""
    if len(term) > 3 and term[:-1] in source:
        return term[:-1]
    return source


@lru_cache(maxsize=4096)
def _main_terms(analyzer: Analyzer, text: str) -> tuple[str, ...]:
    words = map(analyzer.word, WORD.findall(text))
    return tuple(term for word in words for term in ((word.whole,) if word.whole else word.parts))
