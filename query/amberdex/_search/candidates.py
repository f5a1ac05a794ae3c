"""The best chunks of both arms, each with the evidence of both."""

from dataclasses import dataclass, fields

import numpy as np

from amberdex._format.tables import KINDS, Trait
from amberdex._search.bm25 import Statistics, TermScores
from amberdex._search.query import Query
from amberdex._search.weights import WEIGHTS
from amberdex._store.segment import Array, Segment
from amberdex._text.analyzer import WORD, fold
from amberdex._text.encoder import Vector

MESSAGE = KINDS.index("message")
_MAX_PHRASE_CHECKS = 24
_NEARBY = np.array([-2, -1, 1, 2])
_NOTHING = np.empty(0, dtype=np.intp)


@dataclass(slots=True)
class Candidates:
    """Parallel arrays, in order of segment and chunk. `marks` has a row for each term of the query."""

    segment: Array
    chunk: Array
    document: Array
    length: Array
    document_length: Array
    kind: Array
    traits: Array
    updated_at: Array
    thread: Array
    bm25: Array
    document_bm25: Array
    cosine: Array
    phrase: Array
    marks: Array

    @classmethod
    def joined(cls, parts: list["Candidates"]) -> "Candidates":
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts], axis=-1) for f in fields(cls)))


@dataclass(slots=True)
class Probe:
    """One wording of the request, ready to run against any visible segment."""

    query: Query
    statistics: Statistics
    vector: Vector | None
    by_words: bool
    is_variant: bool


def gather(probe: Probe, number: int, segment: Segment, allowed: Array | None, depth: int) -> tuple[Candidates, bool]:
    """The segment's candidates, and whether a deeper search could find more."""
    layout, statistics = segment.layout, probe.statistics
    terms = statistics.terms[number]
    found = [(position, term) for position, term in enumerate(terms) if term]
    bm25 = np.zeros(segment.entry.chunks, dtype=np.float32)
    for position, term in found:
        np.add.at(bm25, term.chunks, term.impacts * statistics.idf[position])
    if allowed is not None:
        bm25 *= allowed

    pools, more, phrases = [_NOTHING], False, _NOTHING
    if probe.by_words and found:
        pools.append(_best(bm25, depth, [term for _, term in found]))
        more = len(pools[-1]) >= depth
        if more and segment.has_dates:
            pools.append(_newest_equals(bm25, pools[-1], segment))
        if segment.has_subagents:  # their number must not crowd a person's words out
            people = bm25 * (layout.traits & Trait.SUBAGENT == 0)[layout.chunk_document]
            pools.append(_best(people, depth, []))
        phrases = _phrases(probe.query, terms, segment, bm25)
        pools.append(phrases)
        pools += [_best_of(t.declaring, bm25, depth) for p, t in found if p in probe.query.symbols]
    if probe.vector is not None:
        pools.append(segment.vectors.nearest(probe.vector, depth, allowed))
        more = more or len(pools[-1]) >= depth
    chunks = np.concatenate(pools)
    if segment.has_messages:
        chunks = _with_neighbours(chunks, segment, bm25 if probe.vector is None else allowed)
    chunks = _distinct(chunks)

    documents = layout.chunk_document[chunks]
    marks = _marks(terms, chunks)
    phrase = np.zeros(len(chunks), dtype=np.bool_)
    phrase[chunks.searchsorted(phrases)] = True
    candidates = Candidates(
        segment=np.full(len(chunks), number),
        chunk=chunks,
        document=documents,
        length=layout.chunk_length[chunks],
        document_length=layout.length[documents],
        kind=layout.kind[documents],
        traits=layout.traits[documents],
        updated_at=layout.updated_at[documents],
        thread=layout.thread[documents],
        bm25=bm25[chunks],
        document_bm25=_document_bm25(found, statistics, segment)[documents],
        cosine=np.zeros(len(chunks), np.float32)
        if probe.vector is None
        else segment.vectors.cosines(probe.vector, chunks),
        phrase=phrase,
        marks=marks,
    )
    return candidates, more


def _marks(terms: list[TermScores | None], chunks: Array) -> Array:
    marks = np.zeros((len(terms), len(chunks)), dtype=np.uint8)
    for row, term in zip(marks, terms, strict=True):
        if term:
            at = term.chunks[:-1].searchsorted(chunks)
            np.multiply(term.marks[at], term.chunks[at] == chunks, out=row)
    return marks


def _document_bm25(found: list[tuple[int, TermScores]], statistics: Statistics, segment: Segment) -> Array:
    scores = np.zeros(segment.entry.documents, dtype=np.float32)
    for position, term in found:
        np.add.at(scores, term.documents, term.document_impacts * statistics.document_idf[position])
    return scores


def _best(scores: Array, count: int, terms: list[TermScores]) -> Array:
    """The top `count` positive scores. Any term's own top gives a floor that spares a pass over them all."""
    floor = 0.0
    if enough := [term.chunks for term in terms if len(term.chunks) >= count]:
        sample = scores[min(enough, key=len)]
        sample.partition(-count)
        floor = sample[-count]
    return _best_of((scores >= floor if floor else scores > 0).nonzero()[0], scores, count)


def _best_of(chunks: Array, scores: Array, count: int) -> Array:
    values = scores[chunks]
    if len(chunks) > count:
        # Ties at the cut are settled by position, so that a deeper search only adds to a shallower one.
        kept = values >= np.partition(values, -count)[-count]
        chunks, values = chunks[kept], values[kept]
        if len(chunks) > count:
            best = (-values).argsort(kind="stable")[:count]
            chunks, values = chunks[best], values[best]
    return chunks[values > 0]


def _newest_equals(bm25: Array, best: Array, segment: Segment) -> Array:
    """Among equals the newer wins, even where there are more equals than candidates."""
    scores = bm25[best]
    floor = WEIGHTS.equal_words * scores.max()
    if scores.min() < floor:
        return _NOTHING
    equals, layout = (bm25 >= floor).nonzero()[0], segment.layout
    by_time: Array = equals[layout.updated_at[layout.chunk_document[equals]].argsort(kind="stable")]
    return by_time[-len(best) :]


def _phrases(query: Query, terms: list[TermScores | None], segment: Segment, bm25: Array) -> Array:
    """Chunks with the query's words in a row: found by each posting's following words, checked in the text."""
    steps = [(term, bits) for position, bits in query.follows if (term := terms[position])]
    if len(query.words) < 2 or not steps or len(steps) < len(query.follows):
        return _NOTHING
    steps.sort(key=lambda step: len(step[0].chunks))
    term, bits = steps[0]
    chunks = term.chunks[term.follows & bits == bits]
    for term, bits in steps[1:]:
        if not len(chunks):
            return _NOTHING
        at = term.chunks.searchsorted(chunks)
        present = term.chunks.take(at, mode="clip") == chunks
        chunks = chunks[present & (term.follows.take(at, mode="clip") & bits == bits)]
    if not len(chunks):
        return _NOTHING
    chunks = _best_of(chunks, bm25, _MAX_PHRASE_CHECKS)
    wanted = f" {' '.join(query.words)} "
    rows = segment.chunks(chunks.tolist())
    titles = [row.title for row in segment.documents(segment.layout.chunk_document[chunks].tolist())]
    has_phrase = [
        any(wanted in f" {' '.join(WORD.findall(fold(text)))} " for text in (title, row.heading, row.text) if text)
        for title, row in zip(titles, rows, strict=True)
    ]
    return chunks[np.array(has_phrase, dtype=np.bool_)]


def _with_neighbours(chunks: Array, segment: Segment, eligible: Array | None) -> Array:
    """A message next to a good one may be the answer."""
    layout = segment.layout
    messages = chunks[layout.kind[layout.chunk_document[chunks]] == MESSAGE]
    nearby = (messages[:, None] + _NEARBY).ravel().clip(0, segment.entry.chunks - 1)
    return np.concatenate([chunks, nearby if eligible is None else nearby[eligible[nearby] > 0]])


def _distinct(chunks: Array) -> Array:
    chunks.sort()
    first = np.ones(len(chunks), dtype=np.bool_)
    np.not_equal(chunks[1:], chunks[:-1], first[1:])
    return chunks[first]
