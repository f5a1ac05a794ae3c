"""A second look at the best hits, by a cross-encoder that reads the query and the text together."""

import numpy as np

from amberdex._core.errors import NoReranker
from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentRow
from amberdex._core.store.corpus import Corpus
from amberdex._core.text.encoder import CrossEncoder
from amberdex._search.parts import parts_of
from amberdex._search.policy import Ranked
from amberdex._search.weights import WEIGHTS

_START_CHARS = 400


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
