"""How much of the query each candidate accounts for."""

import math
from typing import NamedTuple

import numpy as np

from amberdex._format.tables import Mark
from amberdex._search.candidates import Candidates, Probe
from amberdex._store.segment import Array

# Rarity is judged as if there were this many more chunks, or a tiny index would find every word common.
_IMAGINED_CHUNKS = 100
# A bigram that no text has most likely straddles two words.
_UNSEEN_BIGRAM = 0.3


class Evidence(NamedTuple):
    """`shares` weighs each term as a part of the query; `rare_words` is its rarity, counted in unique words."""

    coverage: Array
    shares: Array
    rare_words: float


def evidence(probe: Probe, candidates: Candidates) -> Evidence:
    query, statistics = probe.query, probe.statistics
    total = statistics.chunks + _IMAGINED_CHUNKS
    rarities = [math.log(total / (frequency + 1)) for frequency in statistics.frequencies]
    present = (candidates.marks >= Mark.PRESENT).astype(np.float32)
    shares = np.zeros(len(query.terms), dtype=np.float32)
    covered = present if len(query.concepts) == len(query.terms) else present.copy()
    for concept in query.concepts:
        shares[concept.whole] = rarities[concept.whole]
        if concept.is_bigram and not statistics.frequencies[concept.whole]:
            shares[concept.whole] *= _UNSEEN_BIGRAM
        row = covered[concept.whole]
        for terms in filter(None, (concept.parts, *concept.synonyms)):
            weights = np.array([rarities[term] for term in terms], dtype=np.float32)
            np.maximum(row, (weights / weights.sum()) @ present[list(terms)], out=row)
    rarity = float(shares.sum())
    shares /= rarity or 1
    return Evidence(shares @ covered, shares, rarity / math.log(total))
