"""Candidates → signals → score → policy: the ordered chunks for a request, not yet shown."""

from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._request import Request
from amberdex._search import policy
from amberdex._search.confidence import judge
from amberdex._search.policy import Judged, Ranked
from amberdex._search.retrieve import Candidates, Wording, retrieve
from amberdex._search.score import blended, reciprocal_ranks
from amberdex._search.signals import gather_signals
from amberdex._search.weights import WEIGHTS


def rank(
    wordings: list[Wording],
    corpus: Corpus,
    allowed: Array | None,
    request: Request,
    wanted: int,
) -> list[Ranked]:
    """The best `wanted` or more, in tiers of growing depth. A tier only adds to those before it, so pages join up."""
    ranked: list[Ranked] = []
    depth = WEIGHTS.depth
    while True:
        retrieved = [(wording, retrieve(wording, corpus, allowed, depth)) for wording in wordings]
        judged = [_judged(wording, found, corpus, request) for wording, found in retrieved if found]
        if not judged:
            return ranked
        in_order = policy.confident_in_order(judged, request)
        tier, documents = policy.spread(in_order, judged, corpus, request, max(wanted, WEIGHTS.fewest_documents))
        is_exhausted = len(in_order) < depth // 2 or not any(each.found.has_more for each in judged)
        if is_exhausted or depth >= WEIGHTS.most_depth:
            return _extended(ranked, tier, corpus, request)
        # Where a few documents fill the candidates, the tier says too little to count. Its tail is never sure.
        if documents >= WEIGHTS.fewest_documents:
            ranked = _extended(ranked, tier[: depth * 2 // 3], corpus, request)
        if len(ranked) >= wanted:
            return ranked
        depth *= 4


def _judged(wording: Wording, found: Candidates, corpus: Corpus, request: Request) -> Judged:
    signals = gather_signals(wording, found, corpus)

    is_rrf = request.fusion == "rrf" and signals.words_share is not None
    score = reciprocal_ranks(found) if is_rrf else blended(signals, found, corpus, is_long=wording.query.is_long)

    total = score.total
    if wording.by_words and corpus.layout.has_dates and not is_rrf:
        total = policy.newer_first(total, signals, found)
    confidence = judge(total, signals, found, corpus, wording)
    if ruling_out := policy.rows_ruling_out(wording.query, found, corpus):
        total = policy.ruling_out_last(total, list(ruling_out), found, confidence)
    if is_rrf:
        signals.prior = signals.prior * 0 + 1  # RRF demotes nothing, so no hit may say that it did
    return Judged(wording, found, signals, score._replace(total=total), confidence, ruling_out)


def _extended(ranked: list[Ranked], tier: list[Ranked], corpus: Corpus, request: Request) -> list[Ranked]:
    if not ranked:
        return tier

    def identity(entry: Ranked) -> tuple[int, int | None]:
        return policy.unit_of(entry, corpus, request), entry.chunk if entry.is_source_file else None

    seen = set(map(identity, ranked))
    added = [entry for entry in tier if identity(entry) not in seen]
    for entry in added:
        entry.score = min(entry.score, ranked[-1].score)
    return ranked + added
