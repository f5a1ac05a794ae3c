"""Retrieve, score, confidence and policy in a row, and a cross-encoder's second look at the best hits."""

import numpy as np

from amberdex._core.errors import NoReranker
from amberdex._core.format.array import Array
from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentRow
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.encoder import CrossEncoder
from amberdex._request import Request
from amberdex._search import memories, policy
from amberdex._search.confidence import judge
from amberdex._search.parse.long_query import parts_of
from amberdex._search.policy import Judged, Ranked
from amberdex._search.retrieve.candidates import Candidates, Wording, retrieve
from amberdex._search.score.signals import gather_signals
from amberdex._search.score.total import blended, reciprocal_ranks
from amberdex._search.weights import WEIGHTS

_START_CHARS = 400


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
    score = reciprocal_ranks(found) if is_rrf else blended(signals, found, corpus, wording.query)

    total = score.total
    if wording.by_words and corpus.layout.has_dates and not is_rrf:
        total = policy.newer_first(total, signals, found)
    confidence = judge(total, signals, found, corpus, wording)
    if signals.linked is not None:  # afterwards, so that one hit's link makes no other less sure
        total = total + signals.linked
        sure = [document for document, lead in wording.leads.items() if lead.is_sure]
        np.maximum(confidence.level, np.isin(found.document, sure), out=confidence.level)
    answering: set[int] = set()
    if corpus.layout.has_messages and wording.query.asks and not is_rrf:
        answering = policy.answers_first(total, confidence.level, found, corpus)
        if wording.query.words[:1] == ["why"]:
            policy.cause_first(total, confidence.level, found, corpus)
        policy.written_rule_early(total, confidence.level, found)
    passed = memories.before_their_talk(total, confidence.level, signals, found, corpus)
    if ruling_out := policy.rows_ruling_out(wording.query, found, corpus):
        total = policy.ruling_out_last(total, list(ruling_out), found, confidence)
        passed = {row: talk for row, talk in passed.items() if row not in ruling_out}
    if is_rrf:
        signals.prior = signals.prior * 0 + 1  # RRF demotes nothing, so no hit may say that it did
    return Judged(wording, found, signals, score._replace(total=total), confidence, ruling_out, answering, passed)


def _extended(ranked: list[Ranked], tier: list[Ranked], corpus: Corpus, request: Request) -> list[Ranked]:
    if not ranked:
        return tier

    def identities(entries: list[Ranked]) -> list[tuple[int, int | None]]:
        units = policy.units_of(np.array([entry.document for entry in entries], np.intp), corpus, request).tolist()
        return [(unit, e.chunk if e.is_source_file else None) for unit, e in zip(units, entries, strict=True)]

    seen = set(identities(ranked))
    added = [entry for entry, identity in zip(tier, identities(tier), strict=True) if identity not in seen]
    for entry in added:
        entry.score = min(entry.score, ranked[-1].score)
    return ranked + added


def rerank(ranked: list[Ranked], corpus: Corpus, model: CrossEncoder) -> list[Ranked]:
    head, tail = ranked[: WEIGHTS.rerank_depth], ranked[WEIGHTS.rerank_depth :]
    if not head:
        return ranked
    texts = list(map(_text, *corpus.both([entry.document for entry in head], [entry.chunk for entry in head])))
    queries = [entry.judged.wording.query.text for entry in head]
    gists = {query: _gist(query) for query in set(queries)}
    try:
        logits = np.array([model.logit(gists[query], text) for query, text in zip(queries, texts, strict=True)])
    except Exception as error:  # onnxruntime raises bare Exception subclasses
        raise NoReranker(f"The reranker failed ({type(error).__name__}). Run `amberdex verify`.") from error
    shares = (logits - logits.min()) / (np.ptp(logits) or 1)
    best, floor = head[0].score or 1, tail[0].score if tail else 0
    for entry, logit, share in zip(head, logits.tolist(), shares.tolist(), strict=True):
        # What demoted a hit is not in its text, so the cross-encoder cannot know of it.
        share *= 0 if entry.rules_out else entry.judged.signals.prior.item(entry.row)
        entry.rerank = logit
        entry.score = floor + WEIGHTS.rerank_share * share + (1 - WEIGHTS.rerank_share) * entry.score / best
    return sorted(head, key=lambda entry: -entry.score) + tail


def _gist(query: str) -> str:
    """The query and the text share one window, so a long query gives its opening line and its errors, or its start."""
    parts = parts_of(query)
    if parts is None:
        return query
    if not parts.errors:  # the opening line may be only a greeting
        return parts.passages[0][:_START_CHARS]
    return "\n".join([parts.opening, *parts.errors])


def _text(document: DocumentRow, chunk: ChunkRow) -> str:
    title = None if document.kind == "message" else document.title
    return "\n".join(filter(None, (title, chunk.heading, chunk.text)))
