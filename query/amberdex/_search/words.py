"""The lexical arm: BM25 over chunks and over whole documents, with statistics from the visible corpus alone."""

import math
from functools import lru_cache
from itertools import accumulate

import numpy as np

from amberdex._format.array import Array
from amberdex._format.postings import BODY, LABEL, LABEL_SHIFT, MARKS, MARKS_SHIFT, Mark
from amberdex._search.parse import Query
from amberdex._search.weights import WEIGHTS
from amberdex._store.corpus import Corpus

# Ends the postings, so that a search among them always lands on one.
_LAST_KEY, _NO_FACTS = np.array([np.iinfo(np.int64).max]), np.zeros(1, np.uint32)
_THIS_AND_NEXT: Array = np.array([0, 1])


class Matches:
    """The postings of all the query's terms, end to end, so that one numpy call serves them all."""

    def __init__(self, query: Query, corpus: Corpus, allowed: Array | None) -> None:
        self._corpus = corpus
        found = corpus.postings(query.terms)
        self.frequencies = [len(postings.chunks) for postings in found]
        self.rarest_first = sorted(range(len(found)), key=self.frequencies.__getitem__)
        self._document_idf = [
            w * idf(corpus.document_count, p.documents) for w, p in zip(query.weights, found, strict=True)
        ]
        self._bounds = [0, *accumulate(self.frequencies)]
        self._chunks = np.concatenate([postings.chunks for postings in found], dtype=np.intp)
        self._facts = np.concatenate([*(postings.facts for postings in found), _NO_FACTS])
        # A key is a term's position and a chunk in one number, which rises through all the postings.
        self._offsets: Array = np.arange(0, len(found) * corpus.chunk_count, corpus.chunk_count)[:, None]
        self._keys = np.concatenate([self._chunks, _LAST_KEY])

        frequency = _frequency_by_counts(WEIGHTS.label).take(self._facts[:-1] & (BODY | LABEL))
        scores = _saturated(
            frequency, corpus.layout.chunk_length.take(self._chunks), corpus.length / corpus.chunk_count
        )
        for term, weight in enumerate(query.weights):
            own = slice(*self._bounds[term : term + 2])
            scores[own] *= weight * idf(corpus.chunk_count, self.frequencies[term]) * (WEIGHTS.k1 + 1)
            self._keys[own] += term * corpus.chunk_count
        self.bm25 = np.zeros(corpus.chunk_count, dtype=np.float32)
        np.add.at(self.bm25, self._chunks, scores)
        if allowed is not None:
            self.bm25 *= allowed

    def of_term(self, term: int) -> tuple[Array, Array]:
        """Its chunks and their facts."""
        start, stop = self._bounds[term : term + 2]
        return self._chunks[start:stop], self._facts[start:stop]

    def best(self, count: int) -> Array:
        """Any one term's best chunks give a floor, which spares sorting all the others."""
        floor = 0.0
        common = next((term for term in self.rarest_first if self.frequencies[term] >= count), None)
        if common is not None:
            sample = self.bm25.take(self.of_term(common)[0])
            sample.partition(-count)
            floor = sample[-count]
        return best_of((self.bm25 >= floor if floor else self.bm25 > 0).nonzero()[0], self.bm25, count)

    def marks(self, chunks: Array) -> Array:
        """A row for each term and a column for each chunk, 0 where the chunk lacks the term."""
        wanted = self._offsets + chunks
        at = self._keys.searchsorted(wanted)
        marks = (self._facts.take(at) & MARKS) >> MARKS_SHIFT | Mark.PRESENT
        present: Array = (marks * (self._keys.take(at) == wanted)).astype(np.uint8)
        return present

    def document_bm25(self, documents: Array) -> Array:
        layout, corpus = self._corpus.layout, self._corpus
        # For each term, where the postings of each document start and end, by turns.
        bounds = layout.first_chunk.take(documents[:, None] + _THIS_AND_NEXT).ravel()
        edges: Array = self._keys.searchsorted(self._offsets + bounds)
        body = np.add.reduceat(self._facts & BODY, edges.ravel(), dtype=np.uint32)[::2]
        # Every chunk repeats its document's labels, which count once here.
        label = np.maximum.reduceat(self._facts & LABEL, edges.ravel())[::2] >> LABEL_SHIFT
        frequency = (body + WEIGHTS.label * label).reshape(len(edges), -1) * (edges[:, ::2] < edges[:, 1::2])
        scores = _saturated(frequency, layout.document_length.take(documents), corpus.length / corpus.document_count)
        summed: Array = np.dot(self._document_idf, scores) * (WEIGHTS.k1 + 1)
        return summed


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


def idf(total: int, matching: int) -> float:
    return math.log(1 + (total - matching + 0.5) / (matching + 0.5))


def _saturated(frequency: Array, length: Array, average: float) -> Array:
    """BM25's share of a term's idf, but for the factor k1 + 1. `length` is overwritten."""
    length *= WEIGHTS.k1 * WEIGHTS.b / (average or 1)
    length += WEIGHTS.k1 * (1 - WEIGHTS.b)
    saturated: Array = frequency / (frequency + length)
    return saturated


@lru_cache(maxsize=4)
def _frequency_by_counts(label_weight: float) -> Array:
    counts = np.arange((BODY | LABEL) + 1)
    frequencies: Array = (counts & BODY) + label_weight * (counts >> LABEL_SHIFT)
    return frequencies.astype(np.float32)
