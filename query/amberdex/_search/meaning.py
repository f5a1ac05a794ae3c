"""The semantic arm: the chunks whose vectors are nearest to the query's."""

import numpy as np

from amberdex._format.array import Array
from amberdex._format.vectors import EXACT_UP_TO, decode
from amberdex._search.weights import WEIGHTS
from amberdex._store.corpus import Corpus

_DECODED_AT_ONCE = 4096


def nearest(corpus: Corpus, vector: Array, count: int, allowed: Array | None) -> Array:
    """The `count` nearest allowed chunks, in no order. A sketch can miss one now and then."""
    pools = []
    for segment, start in zip(corpus.segments, corpus.chunk_starts, strict=False):
        sketch, size = segment.vectors[1], segment.entry.chunks
        own = None if allowed is None else allowed[start : start + size]
        scanned = count * WEIGHTS.sketch_surplus
        if sketch and (size if own is None else np.count_nonzero(own)) > max(EXACT_UP_TO, scanned):
            pools.append(np.sort(sketch.nearest(vector, scanned, own)) + start)
        else:
            pools.append(np.arange(start, start + size) if own is None else own.nonzero()[0] + start)
    chunks = np.concatenate(pools)
    if len(chunks) <= count:
        return chunks
    return chunks[(-cosines(corpus, vector, chunks)).argsort(kind="stable")[:count]]


def cosines(corpus: Corpus, vector: Array, chunks: Array) -> Array:
    """Exactly, for chunks in rising order."""
    found = np.empty(len(chunks), np.float32)
    for start in range(0, len(chunks), _DECODED_AT_ONCE):
        batch = slice(start, start + _DECODED_AT_ONCE)
        found[batch] = np.vecdot(decode(corpus.vector_codes(chunks[batch])), vector)
    # fmin and fmax also tame a NaN from a damaged file.
    return np.fmin(np.fmax(found, -1), 1)
