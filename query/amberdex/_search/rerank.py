"""A second look at the best hits, by a cross-encoder that reads the query and the text together."""

import numpy as np

from amberdex._errors import NoReranker
from amberdex._search.ranking import Ranked
from amberdex._search.weights import WEIGHTS
from amberdex._store.segment import Segment
from amberdex._text.encoder import CrossEncoder


def rerank(ranked: list[Ranked], segments: list[Segment], model: CrossEncoder) -> list[Ranked]:
    head, tail = ranked[: WEIGHTS.rerank_depth], ranked[WEIGHTS.rerank_depth :]
    texts = [_text(segments[entry.segment], entry) for entry in head]
    try:
        logits = np.array([model.logit(e.scored.probe.query.text, text) for e, text in zip(head, texts, strict=True)])
    except Exception as error:  # onnxruntime raises bare Exception subclasses
        raise NoReranker(f"The reranker failed ({type(error).__name__}). Run `amberdex verify`.") from error
    if not head:
        return ranked
    judged = (logits - logits.min()) / (np.ptp(logits) or 1)
    best, floor = head[0].score or 1, tail[0].score if tail else 0
    for entry, logit, share in zip(head, logits.tolist(), judged.tolist(), strict=True):
        # What demoted a hit is not in its text, so the cross-encoder cannot know of it.
        prior = entry.scored.signals.get("prior")
        share *= 0 if entry.excludes else 1 if prior is None else prior[entry.row]
        entry.rerank = logit
        entry.score = floor + WEIGHTS.rerank_share * share + (1 - WEIGHTS.rerank_share) * entry.score / best
    return sorted(head, key=lambda entry: -entry.score) + tail


def _text(segment: Segment, entry: Ranked) -> str:
    (document,), (chunk,) = segment.documents([entry.document]), segment.chunks([entry.chunk])
    title = None if document.kind == "message" else document.title
    return "\n".join(filter(None, (title, chunk.heading, chunk.text)))
