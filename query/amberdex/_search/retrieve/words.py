"""The lexical arm: BM25 over chunks and over whole documents or turns, with statistics from the visible corpus alone.

A phrase is found by each posting's following words, and checked in the text.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array, starts_of_runs
from amberdex._core.format.postings import BODY, FOLLOWS_SHIFT, LABEL, LABEL_SHIFT, Postings
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import WORD, fold
from amberdex._search.parse.query import Query
from amberdex._search.weights import WEIGHTS

# glibc gives freed memory back at once until it has seen a large block go, and each query would fault it in anew.
np.empty(16 << 20, np.uint8)

_NOTHING = np.empty(0, dtype=np.intp)


class TermScores(NamedTuple):
    """One term's postings, with what it adds to the BM25 of each of its chunks and documents."""

    chunks: Array
    facts: Array
    scores: Array
    documents: Array
    document_scores: Array


class Matches:
    """A query's terms in a corpus."""

    def __init__(self, query: Query, corpus: Corpus, allowed: Array | None) -> None:
        self.terms = _term_scores(query.terms, corpus)
        self.frequencies = [len(term.chunks) for term in self.terms]
        self.rarest_first = sorted(range(len(self.terms)), key=self.frequencies.__getitem__)
        self.bm25 = self.document_bm25 = np.zeros(corpus.chunk_count, dtype=np.float32)
        for term, weight in zip(self.terms, query.weights, strict=True):
            np.add.at(self.bm25, term.chunks, _weighted(term.scores, weight))
        if (contexts := len(corpus.contexts.length)) < corpus.chunk_count:
            self.document_bm25 = np.zeros(contexts, dtype=np.float32)
            for term, weight in zip(self.terms, query.weights, strict=True):
                np.add.at(self.document_bm25, term.documents, _weighted(term.document_scores, weight))
        if allowed is not None:
            self.bm25 *= allowed
        # The first tier's, which can be found while the model runs.
        self.leading = self.best(WEIGHTS.depth)

    def best(self, count: int) -> Array:
        """Any one term's best chunks give a floor, which spares sorting all the others."""
        floor = 0.0
        common = next((term for term in self.rarest_first if self.frequencies[term] >= count), None)
        if common is not None:
            sample = self.bm25.take(self.terms[common].chunks)
            sample.partition(-count)
            floor = sample[-count]
        return best_of((self.bm25 >= floor if floor else self.bm25 > 0).nonzero()[0], self.bm25, count)

    def facts(self, chunks: Array) -> Array:
        """A row for each term and a column for each chunk, 0 where the chunk lacks the term."""
        wanted = chunks.astype(np.int32)
        nearest = np.full((2, len(self.terms), len(chunks)), -1, np.int32)
        for row, term in enumerate(self.terms):
            if len(term.chunks):
                at = term.chunks[:-1].searchsorted(wanted)
                nearest[0, row], nearest[1, row] = term.chunks[at], term.facts[at]
        facts: Array = (nearest[1] * (nearest[0] == wanted)).view(np.uint32)
        return facts


def _weighted(scores: Array, weight: float) -> Array:
    return scores if weight == 1 else weight * scores


def _term_scores(terms: list[str], corpus: Corpus) -> list[TermScores]:
    """Common words recur from query to query and are most of the work, so the latest are kept."""
    found = {term: corpus.term_cache.get((corpus.key, term)) for term in terms}
    missing = [term for term, scores in found.items() if scores is None]
    for term, postings in zip(missing, corpus.postings(missing) if missing else [], strict=True):
        scores = found[term] = _scored(postings, corpus)
        corpus.term_cache.put((corpus.key, term), scores, 8 * (len(scores.chunks) + len(scores.documents)) + 600)
    return [found[term] for term in terms]


def _scored(postings: Postings, corpus: Corpus) -> TermScores:
    layout, positions, counts = corpus.layout, postings.chunks.astype(np.intp), postings.facts & (BODY | LABEL)
    chunks = postings.chunks.copy()  # a view of the file may be unaligned, and numpy would copy it at every use
    frequency = _frequency_by_counts(WEIGHTS.label).take(counts)
    scores = _bm25(frequency, layout.chunk_length.take(positions), corpus.chunk_count, corpus.length)
    contexts = corpus.contexts
    if len(contexts.length) == corpus.chunk_count or not len(chunks):
        return TermScores(chunks, postings.facts, scores, chunks[:0], scores[:0])
    owners = contexts.of_chunk.take(positions)
    starts = starts_of_runs(owners)
    documents = owners.take(starts)
    # Every chunk repeats its document's labels, which count once here.
    labels = np.maximum.reduceat(counts, starts) >> LABEL_SHIFT
    frequency = (np.add.reduceat(counts & BODY, starts, dtype=np.uint32) + WEIGHTS.label * labels).astype(np.float32)
    of_documents = _bm25(frequency, contexts.length.take(documents), len(contexts.length), corpus.length)
    return TermScores(chunks, postings.facts, scores, documents, of_documents)


def best_of(chunks: Array, scores: Array, count: int) -> Array:
    """Those with the top `count` positive scores."""
    values = scores.take(chunks)
    if len(chunks) > count:
        kept = values >= np.partition(values, -count)[-count]
        chunks, values = chunks[kept], values[kept]
    if len(chunks) > count:
        # Ties at the cut are settled by position, so that a deeper search only adds to a shallower one.
        best = (-values).argsort(kind="stable")[:count]
        chunks, values = chunks[best], values[best]
    return chunks[values > 0]


def _bm25(frequency: Array, length: Array, texts: int, total_length: int) -> Array:
    """One term's, in each of the texts that have it. Both arrays are overwritten."""
    k1, b = WEIGHTS.k1, WEIGHTS.b
    idf = math.log(1 + (texts - len(frequency) + 0.5) / (len(frequency) + 0.5))
    length *= k1 * b * texts / (total_length or 1)
    length += k1 * (1 - b)
    length += frequency
    frequency *= idf * (k1 + 1)
    frequency /= length
    return frequency


@lru_cache(maxsize=4)
def _frequency_by_counts(label_weight: float) -> Array:
    counts = np.arange((BODY | LABEL) + 1)
    frequencies: Array = (counts & BODY) + label_weight * (counts >> LABEL_SHIFT)
    return frequencies.astype(np.float32)


def with_phrase(query: Query, matches: Matches, corpus: Corpus) -> Array:
    chunks = _likely(query, matches) if len(query.words) > 1 and query.follows else _NOTHING
    if not len(chunks):
        return _NOTHING
    chunks = best_of(chunks, matches.bm25, WEIGHTS.phrase_checks)
    wanted = f" {' '.join(query.words)} "
    rows = corpus.chunks(chunks.tolist())
    titles = [row.title for row in corpus.documents(corpus.layout.chunk_document[chunks].tolist())]
    has_phrase = [
        any(wanted in f" {' '.join(WORD.findall(fold(text)))} " for text in (title, row.heading, row.text) if text)
        for title, row in zip(titles, rows, strict=True)
    ]
    return chunks[np.array(has_phrase, dtype=np.bool_)]


def _likely(query: Query, matches: Matches) -> Array:
    """Where every term may be followed by the word that follows it in the query."""
    likely = None
    for term, bits in sorted(query.follows, key=lambda step: matches.frequencies[step[0]]):
        chunks, facts, *_ = matches.terms[term]
        mask = bits << FOLLOWS_SHIFT
        if likely is None:
            likely = chunks[facts & mask == mask]
        else:
            at = chunks[:-1].searchsorted(likely)
            likely = likely[(chunks[at] == likely) & (facts[at] & mask == mask)]
        if not len(likely):
            break
    return _NOTHING if likely is None else likely
