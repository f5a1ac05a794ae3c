"""Recall of the vector search, against an exact scan."""

import numpy as np

import internals
from checkout import OURS
from workspace import label

_CANDIDATES = 48  # what a search hands to ranking


def exact_cosines(vectors, queries):
    return np.hstack([queries @ block.astype(np.float32).T for block in np.array_split(vectors, 50)])


def recall(work, results):
    """Vector recall@10 under random filters"""
    for size in work.plan.sizes:
        index, chance = work.index(size), np.random.default_rng(0)
        nearest = internals.vector_search(index)
        queries = np.array(list(map(internals.query_encoder(index), work.queries(work.plan.small, 100))))
        exact, recalls = exact_cosines(internals.vectors(index), queries), []
        chunks = exact.shape[1]
        for kept in (1, 0.5, 0.01, 0.0001):
            allowed = chance.permutation(chunks) < max(kept * chunks, 1)
            wanted, found = min(10, int(allowed.sum())), 0
            for query, cosines in zip(queries, exact, strict=True):
                candidates = np.unique(nearest(query, _CANDIDATES, None if kept == 1 else allowed))
                threshold = np.partition(cosines[allowed], -wanted)[-wanted] - 1e-6
                found += min(wanted, int((allowed[candidates] & (cosines[candidates] >= threshold)).sum()))
            recalls.append(found / (wanted * len(queries)))
            results.figure(f"{label(size)}, a filter that keeps {100 * kept:g}%", OURS, recalls[-1])
        results.check(f"{label(size)}: the worst", min(recalls), at_least=0.98)
