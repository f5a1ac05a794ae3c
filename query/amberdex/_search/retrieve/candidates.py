"""The best chunks of both arms and those that a later step favours, each with the evidence of both arms."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array, distinct
from amberdex._core.format.postings import FOLLOWS_SHIFT, MARKS, MARKS_SHIFT, Mark
from amberdex._core.format.vocabulary import KINDS, Trait
from amberdex._core.store.corpus import Corpus, Layout
from amberdex._search.parse.query import Query
from amberdex._search.retrieve.hints import TimeHint
from amberdex._search.retrieve.meaning import Meaning
from amberdex._search.retrieve.words import Matches, best_of
from amberdex._search.weights import WEIGHTS

MESSAGE = KINDS.index("message")
_FOLLOWING = np.array([1, 2])
_NOTHING = np.empty(0, dtype=np.intp)
_SYMBOL = (Mark.DECLARES | Mark.APPLIES) << MARKS_SHIFT


class Lead(NamedTuple):
    """What the project's history says for a document, beside its text."""

    # Added to its score, of which a perfect match has about 1.
    gain: float
    reason: str
    # Whether that alone makes it a hit.
    is_sure: bool
    # A chunk that is a candidate even if it has none of the words.
    chunk: int | None = None


class Wording(NamedTuple):
    """The query, a variant or a guess at its spelling. Without a `meaning` it runs on words alone."""

    query: Query
    matches: Matches
    meaning: Meaning | None
    by_words: bool
    # The chunks that have its words in a row.
    phrases: Array
    is_variant: bool
    # The documents that it names by their path, each with how surely.
    named: dict[int, float]
    time: TimeHint | None
    # In a guess at the spelling, each word as typed and what stands in for it.
    replaced: dict[str, str]
    leads: Mapping[int, Lead] = MappingProxyType({})


class Candidates(NamedTuple):
    """Parallel arrays, in chunk order. `marks` and `follows` have a row for each term of the query."""

    chunk: Array
    document: Array
    kind: Array
    traits: Array
    updated_at: Array
    bm25: Array
    document_bm25: Array
    cosine: Array
    phrase: Array
    marks: Array
    follows: Array
    # Whether a deeper search could find more.
    has_more: bool


def retrieve(wording: Wording, corpus: Corpus, allowed: Array | None, depth: int) -> Candidates | None:
    layout, matches, meaning = corpus.layout, wording.matches, wording.meaning
    pools = _by_words(wording, layout, depth) if wording.by_words else [_NOTHING]
    has_more = len(pools[0]) >= depth
    if meaning:
        pools.append(meaning.nearest(corpus, depth, allowed))
        has_more = has_more or len(pools[-1]) >= depth
    if wording.time:
        pools += best_among(wording.time.fit.take(layout.chunk_document) > 0, wording, corpus, allowed, depth)
    if layout.has_messages and has_more and layout.is_beside_talk.any():
        pools += best_among(layout.is_beside_talk, wording, corpus, allowed, depth // 2)
    chunks = np.concatenate([*pools, wording.phrases])
    if layout.has_messages:
        chunks = _with_neighbours(chunks, layout, allowed if meaning else matches.bm25)
        if wording.query.asks:
            chunks = np.concatenate([chunks, _answers_to(chunks, corpus, allowed), _openings(chunks, layout)])
    chunks = distinct(chunks)
    if not len(chunks):
        return None

    documents, bm25 = layout.chunk_document.take(chunks), matches.bm25.take(chunks)
    phrase = np.zeros(len(chunks), dtype=np.bool_)
    if len(wording.phrases):
        phrase[chunks.searchsorted(wording.phrases)] = True
    facts = matches.facts(chunks)
    return Candidates(
        chunk=chunks,
        document=documents,
        kind=layout.kind.take(documents),
        traits=layout.traits.take(documents),
        updated_at=layout.updated_at.take(documents),
        bm25=bm25,
        document_bm25=matches.document_bm25.take(corpus.contexts.of_document.take(documents)),
        cosine=meaning.cosines(corpus, chunks) if meaning else np.zeros(len(chunks), np.float32),
        phrase=phrase,
        marks=((facts & MARKS) >> MARKS_SHIFT).astype(np.uint8) | (facts != 0) * np.uint8(Mark.PRESENT),
        follows=facts >> FOLLOWS_SHIFT,
        has_more=has_more,
    )


def _by_words(wording: Wording, layout: Layout, depth: int) -> list[Array]:
    """The best by BM25, then those that a later step favours and that the best could crowd out."""
    matches, bm25 = wording.matches, wording.matches.bm25
    pools = [matches.leading if depth == WEIGHTS.depth else matches.best(depth)]
    if len(pools[0]) >= depth and layout.has_dates:
        pools.append(_newest_equals(bm25, pools[0], layout))
    if len(pools[0]) >= depth and layout.has_subagents:
        matching = bm25.nonzero()[0]
        of_people = layout.traits[layout.chunk_document[matching]] & Trait.SUBAGENT == 0
        pools.append(best_of(matching[of_people], bm25, depth))
    for term in wording.query.symbols:
        chunks, facts, *_ = matches.terms[term]
        pools.append(best_of(chunks[facts & _SYMBOL != 0], bm25, depth))
    for document in (*wording.named, *wording.leads):
        own = np.arange(*layout.first_chunk[document : document + 2])
        pools.append(best_of(own, bm25, 1))
    pools += [np.array([lead.chunk]) for lead in wording.leads.values() if lead.chunk is not None]
    return pools


def best_among(mask: Array, wording: Wording, corpus: Corpus, allowed: Array | None, depth: int) -> list[Array]:
    if allowed is not None:
        mask = mask & allowed
    pools = [best_of(mask.nonzero()[0], wording.matches.bm25, depth)] if wording.by_words else []
    if wording.meaning and mask.any():
        pools.append(wording.meaning.nearest(corpus, depth, mask))
    return pools


def _newest_equals(bm25: Array, best: Array, layout: Layout) -> Array:
    """Among equals the newer wins, even where there are more equals than candidates."""
    scores = bm25[best]
    floor = WEIGHTS.equal_words * scores.max()
    if scores.min() < floor:
        return _NOTHING
    equals = (bm25 >= floor).nonzero()[0]
    by_time: Array = equals[layout.updated_at[layout.chunk_document[equals]].argsort(kind="stable")]
    return by_time[-len(best) :]


def _with_neighbours(chunks: Array, layout: Layout, eligible: Array | None) -> Array:
    """A message that follows a good one may be the answer."""
    messages = chunks[layout.kind[layout.chunk_document[chunks]] == MESSAGE]
    nearby = (messages[:, None] + _FOLLOWING).ravel().clip(0, len(layout.chunk_document) - 1)
    return np.concatenate([chunks, nearby if eligible is None else nearby[eligible[nearby] > 0]])


def _openings(chunks: Array, layout: Layout) -> Array:
    """A reply's conclusion comes first, and may have fewer of the words than its details."""
    documents = layout.chunk_document[chunks]
    firsts: Array = layout.first_chunk[documents[layout.kind[documents] == MESSAGE]]
    return firsts


def _answers_to(chunks: Array, corpus: Corpus, allowed: Array | None) -> Array:
    """The start of the last reply to each question or paste, which may have none of its words."""
    layout, contexts = corpus.layout, corpus.contexts
    documents = distinct(layout.chunk_document[chunks])
    starts = []
    for request in documents[layout.asks[documents]].tolist():
        stop = contexts.first_document[contexts.of_document[request] + 1]
        starts += layout.first_chunk[request + corpus.is_answer[request:stop].nonzero()[0][-1:]].tolist()
    return np.array([start for start in starts if allowed is None or allowed[start]], np.intp)
