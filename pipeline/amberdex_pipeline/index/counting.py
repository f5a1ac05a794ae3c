"""A batch of chunks' words, counted into postings."""

from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.postings import Mark, follow_bits, pack_facts
from amberdex._core.text.analyzer import WORD, Analyzer


class Field(IntEnum):
    """Where in a chunk a word stands. The value is the word's marks."""

    BODY = 0
    LABEL = Mark.LABEL
    SYMBOL = Mark.LABEL | Mark.DECLARES
    DECORATOR = Mark.LABEL | Mark.APPLIES
    FILE_NAME = Mark.FILE_NAME
    FOLDER = Mark.FOLDER
    EXCLUDED = Mark.LABEL | Mark.EXCLUDES


class Entries(NamedTuple):
    """Parallel columns, with a row for each term or written word of each segment in the batch."""

    segment: Array
    term: list[str]
    chunks: Array
    is_word: Array


class Counted(NamedTuple):
    """`entry`, `chunk` and `facts` are the postings, and `lengths` has each chunk's number of terms."""

    entries: Entries
    entry: Array
    chunk: Array
    facts: Array
    lengths: Array


class _Numbering(dict[str, int]):
    def __init__(self, first: int) -> None:
        self._first = first

    def __missing__(self, text: str) -> int:
        number = self[text] = self._first + len(self)
        return number


class WordCounter:
    """Chunks are numbered from 0, and come in order of segment."""

    def __init__(self, stemmer: str) -> None:
        self._analyze = _word_analysis(stemmer)
        self._vocabularies: dict[int, _Numbering] = {}
        self._vocabulary = _Numbering(0)
        self._occurrences: list[int] = []
        self._runs: list[tuple[int, int, int]] = []

    def enter(self, segment: int) -> None:
        if segment not in self._vocabularies:
            self._vocabulary = _Numbering(sum(map(len, self._vocabularies.values())))
            self._vocabularies[segment] = self._vocabulary

    def add(self, chunk: int, field: Field, text: str) -> None:
        if words := WORD.findall(text):
            self._occurrences += map(self._vocabulary.__getitem__, words)
            self._runs.append((chunk, field, len(words)))

    def count(self, chunks: int) -> Counted:
        words = self._analyzed()
        occurrences = np.array(self._occurrences, np.intp)
        chunk, field, run_lengths = np.array(self._runs, np.intp).reshape(-1, 3).T
        follows = np.roll(words.follow_bits.take(occurrences), -1)
        follows[run_lengths.cumsum() - 1] = 0

        # From one row for each occurrence of a word to one for each of its terms.
        sizes = words.term_counts.take(occurrences)
        first_terms = words.term_counts.cumsum() - words.term_counts
        terms = np.repeat(first_terms.take(occurrences) - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        chunk, field = (values.repeat(run_lengths).repeat(sizes) for values in (chunk, field))
        # load_prefs declares load_prefs, not load.
        marks = np.where(words.is_whole.take(terms), field, field & ~(Mark.DECLARES | Mark.APPLIES))

        keys = words.entries.take(terms) * chunks + chunk
        order = keys.argsort()
        starts = _starts_of_runs(keys.take(order))
        body = np.add.reduceat((field == Field.BODY).take(order), starts, dtype=np.intp)
        label = np.diff(starts, append=len(keys)) - body
        ored = (np.bitwise_or.reduceat(values.take(order), starts) for values in (marks, follows.repeat(sizes)))
        entry, posting_chunk = np.divmod(keys.take(order.take(starts)), chunks)

        chunks_with_term = np.bincount(entry, minlength=len(words.texts))
        return Counted(
            Entries(words.segments, words.texts, chunks_with_term, words.is_word),
            entry.astype(np.int32),
            posting_chunk.astype(np.int32),
            pack_facts(body, label, *ored),
            np.bincount(chunk, minlength=chunks).astype(np.int32),
        )

    def _analyzed(self) -> "_Words":
        words: list[_Analyzed] = []
        texts: list[str] = []
        entries: list[int] = []
        written: list[int] = []
        segments: list[int] = []
        for segment, vocabulary in self._vocabularies.items():
            own, numbering = list(map(self._analyze, vocabulary)), _Numbering(len(texts))
            entries += map(numbering.__getitem__, chain.from_iterable([word.terms for word in own]))
            written += map(numbering.__getitem__, chain.from_iterable([word.spellings for word in own]))
            words += own
            texts += numbering
            segments += [segment] * len(numbering)
        is_word = np.zeros(len(texts), np.int32)
        is_word[written] = 1
        return _Words(
            np.array([len(word.terms) for word in words], np.intp),
            np.array([word.follow_bits for word in words], np.uint16),
            np.array(entries, np.intp),
            np.frombuffer(b"".join([word.is_whole for word in words]), np.bool_),
            texts,
            np.array(segments, np.int32),
            is_word,
        )


class _Analyzed(NamedTuple):
    terms: tuple[str, ...]
    # A byte for each term: whether it stands for the whole word.
    is_whole: bytes
    spellings: tuple[str, ...]
    follow_bits: int


@lru_cache(maxsize=1)
def _word_analysis(stemmer: str) -> Callable[[str], _Analyzed]:
    """It remembers words from batch to batch."""
    analyzer = Analyzer(stemmer)

    @lru_cache(maxsize=1 << 17)
    def analyze(raw: str) -> _Analyzed:
        word = analyzer.analyze(raw)
        terms, whole = word.terms, word.whole
        return _Analyzed(
            terms, bytes([term == whole for term in terms]), word.spellings, follow_bits(whole) if whole else 0
        )

    return analyze


class _Words(NamedTuple):
    # For each distinct word.
    term_counts: Array
    follow_bits: Array
    # For each term of each of those words.
    entries: Array
    is_whole: Array
    # For each entry.
    texts: list[str]
    segments: Array
    is_word: Array


def _starts_of_runs(values: Array) -> Array:
    return np.diff(values, prepend=-1).nonzero()[0]
