"""Chunks with the query's words in a row: found by each posting's following words, and checked in the text."""

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.postings import FOLLOWS_SHIFT
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.analyzer import WORD, fold
from amberdex._search.parse import Query
from amberdex._search.weights import WEIGHTS
from amberdex._search.words import Matches, best_of

_NOTHING = np.empty(0, dtype=np.intp)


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
