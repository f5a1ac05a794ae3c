"""BM25 over chunks and over whole documents, with statistics from the visible segments alone."""

import math
from typing import NamedTuple

import numpy as np

from amberdex._format.tables import Mark
from amberdex._search.query import Query
from amberdex._search.weights import WEIGHTS
from amberdex._store.segment import Array, Postings, Segment


class TermScores(NamedTuple):
    """One term in one segment. An impact is the saturated frequency, still without the idf."""

    chunks: Array
    impacts: Array
    marks: Array
    follows: Array
    documents: Array
    document_impacts: Array
    declaring: Array


class Statistics:
    """The query's terms in each segment (None where absent), and their idf over all of them."""

    def __init__(self, query: Query, segments: list[Segment]) -> None:
        self.chunks = sum(segment.entry.chunks for segment in segments)
        documents = sum(segment.entry.documents for segment in segments)
        length = max(sum(segment.entry.length for segment in segments), 1)
        averages = (length / self.chunks, length / documents)
        self.terms = [_term_scores(segment, query.terms, averages) for segment in segments]
        self.frequencies: list[int] = []
        self.idf: list[float] = []
        self.document_idf: list[float] = []
        for weight, *found in zip(query.weights, *self.terms, strict=True):
            self.frequencies.append(sum(len(term.chunks) for term in found if term))
            self.idf.append(weight * idf(self.chunks, self.frequencies[-1]))
            self.document_idf.append(weight * idf(documents, sum(len(t.documents) for t in found if t)))
        self.rarest_first = sorted(range(len(query.terms)), key=self.frequencies.__getitem__)


def idf(total: int, matching: int) -> float:
    return math.log(1 + (total - matching + 0.5) / (matching + 0.5))


def _term_scores(segment: Segment, terms: list[str], averages: tuple[float, float]) -> list[TermScores | None]:
    table, cache = segment.key("postings"), segment.cache
    # Two segments can share a postings file and still divide their chunks into documents differently.
    keys = [(table, term, segment.entry.input, averages) for term in terms]
    found = [cache.get(key) for key in keys]
    missing = [position for position, scores in enumerate(found) if scores is None]
    if missing:
        for position, postings in zip(missing, segment.postings([terms[p] for p in missing]), strict=True):
            if postings:
                scores = found[position] = _score(segment, postings, averages)
                cache.put(keys[position], scores, 1024 + 27 * len(scores.chunks))
    return found


def _score(segment: Segment, postings: Postings, averages: tuple[float, float]) -> TermScores:
    layout = segment.layout
    chunks = postings.chunk.astype(np.intp)
    frequency = postings.body + np.float32(WEIGHTS.label) * postings.label
    impacts = _saturate(frequency, layout.chunk_length[chunks], averages[0])
    documents, document_impacts = chunks, impacts
    if segment.entry.chunks != segment.entry.documents or averages[0] != averages[1]:
        owners = layout.chunk_document[chunks]
        starts = np.concatenate([[True], owners[1:] != owners[:-1]]).nonzero()[0]
        documents = owners[starts]
        # Every chunk repeats its document's labels, which count once here.
        labels = np.float32(WEIGHTS.label) * np.maximum.reduceat(postings.label, starts)
        frequency = np.add.reduceat(postings.body, starts, dtype=np.float32) + labels
        document_impacts = _saturate(frequency, layout.length[documents], averages[1])
    declaring = chunks[postings.marks & (Mark.DECLARES | Mark.APPLIES) != 0]
    marks = postings.marks | np.uint8(Mark.PRESENT)
    return TermScores(chunks, impacts, marks, postings.follows.copy(), documents, document_impacts, declaring)


def _saturate(frequency: Array, length: Array, average: float) -> Array:
    k1, b = WEIGHTS.k1, WEIGHTS.b
    impacts: Array = frequency * (k1 + 1) / (frequency + (k1 * (1 - b) + (k1 * b / average) * length))
    return impacts
