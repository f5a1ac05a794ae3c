"""The semantic arm: the chunks whose vectors are nearest to the query's."""

from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.manifest import Calibration
from amberdex._core.store.corpus import Corpus
from amberdex._search.weights import WEIGHTS

_DECODED_AT_ONCE = 4096


class Meaning(NamedTuple):
    """The query in the model's space, and in that of drafts. Each is there only if some chunk is in that space."""

    final: Array | None
    draft: Array | None
    calibration: Calibration
    # Whether the query ran past the model's window
    was_cut: bool = False

    def nearest(self, corpus: Corpus, count: int, allowed: Array | None) -> Array:
        """Cosines of two spaces do not compare, so each space proposes its own."""
        if self.final is None or self.draft is None:
            only = self.draft if self.final is None else self.final
            assert only is not None
            return nearest(corpus, only, count, allowed)
        spaces = ((self.final, ~corpus.is_draft), (self.draft, corpus.is_draft))
        return np.concatenate(
            [nearest(corpus, v, count, own if allowed is None else own & allowed) for v, own in spaces]
        )

    def cosines(self, corpus: Corpus, chunks: Array) -> Array:
        """For chunks in rising order, on the model's scale."""
        if self.draft is None:
            assert self.final is not None
            return cosines(corpus, self.final, chunks)
        # Whitening puts unrelated drafts at a cosine of 0, whatever the model.
        closeness, model = WEIGHTS.draft_closeness * cosines(corpus, self.draft, chunks), self.calibration
        rescaled: Array = np.minimum(model.unrelated + closeness * (model.related - model.unrelated), 1)
        if self.final is None:
            return rescaled
        return np.where(corpus.is_draft[chunks], rescaled, cosines(corpus, self.final, chunks))


def nearest(corpus: Corpus, vector: Array, count: int, allowed: Array | None) -> Array:
    """The `count` nearest allowed chunks, in no order. A sketch can miss one now and then."""
    pools = []
    for segment, start in zip(corpus.segments, corpus.chunk_starts, strict=False):
        own = None if allowed is None else allowed[start : start + segment.entry.chunks]
        pools.append(segment.near(vector, count * WEIGHTS.sketch_surplus, own) + start)
    chunks = np.concatenate(pools)
    if len(chunks) <= count:
        return chunks
    return chunks[(-cosines(corpus, vector, chunks)).argsort(kind="stable")[:count]]


def cosines(corpus: Corpus, vector: Array, chunks: Array) -> Array:
    """Exactly, for chunks in rising order."""
    from amberdex._core.format.vectors import decode  # a lexical search does without FAISS

    found = np.empty(len(chunks), np.float32)
    for start in range(0, len(chunks), _DECODED_AT_ONCE):
        batch = slice(start, start + _DECODED_AT_ONCE)
        found[batch] = np.vecdot(decode(corpus.vector_codes(chunks[batch])), vector)
    # fmin and fmax also tame a NaN from a damaged file.
    return np.fmin(np.fmax(found, -1), 1)
