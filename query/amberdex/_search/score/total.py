"""One number for each candidate, from its signals and from the candidates around it.

A message is scored with its conversation: who said it, what came just before, and how well the whole fits.
"""

from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._search.retrieve.candidates import MESSAGE, Candidates
from amberdex._search.score.signals import Signals, relative
from amberdex._search.weights import WEIGHTS


class Score(NamedTuple):
    total: Array
    # What the other candidates of its file, and the messages around it, added.
    agreement: Array | None = None
    context: Array | None = None


def blended(signals: Signals, found: Candidates, corpus: Corpus, *, is_long: bool) -> Score:
    """(relevance + lifts + bonuses) * prior."""
    total, agreement, context = _relevance(signals), None, None
    if signals.pairs is not None:
        total = total + signals.pairs
    if signals.is_file.any():
        weight = WEIGHTS.agreement_for_long_query if is_long else WEIGHTS.agreement
        agreement = weight * _agreement(total, found) * signals.is_file
        lift = agreement if signals.path is None else agreement + signals.path
        total = _lifted(total, lift, signals.is_file, WEIGHTS.file_edge)
    if corpus.layout.has_messages and (is_message := found.kind == MESSAGE).any():
        context = (in_conversation(total * is_message, found, corpus) - total) * is_message
        total = _lifted(total, context, is_message, 1.0)
    for bonus in (signals.phrase, signals.symbol, signals.named):
        if bonus is not None:
            total = total + bonus
    if signals.timely is not None:
        total = total * (1 + WEIGHTS.timely * signals.timely)
    return Score(total * signals.prior, agreement, context)


def reciprocal_ranks(found: Candidates) -> Score:
    """Plain RRF, with no other signal."""
    total = np.zeros(len(found.chunk))
    for values, counts in ((found.bm25, found.bm25 > 0), (found.cosine, True)):
        ranks = (-values).argsort(kind="stable").argsort() + 1
        total += counts / (WEIGHTS.rrf_k + ranks)
    return Score(total)


def _relevance(signals: Signals) -> Array:
    words, meaning = signals.words, signals.meaning
    if words is None or meaning is None:
        only = meaning if words is None else words
        assert only is not None
        return only
    mixed: Array = meaning + signals.words_share * (words - meaning)
    return mixed


def _lifted(score: Array, lift: Array, members: Array, edge: float) -> Array:
    """A lift reorders one kind of document. Its best stays about where it was, so it cannot bury the others."""
    lifted = score + lift
    scale = edge * float((score * members).max()) / (float((lifted * members).max()) or 1.0)
    return np.where(members, lifted * min(scale, 1.0), score)


def _agreement(score: Array, found: Candidates) -> Array:
    """How much of the best evidence is in the chunk's file. Only the top counts, so paging does not move it."""
    energy = score * score
    if len(score) > WEIGHTS.depth:
        energy *= score >= np.partition(score, -WEIGHTS.depth)[-WEIGHTS.depth]
    first_of_file = found.document.searchsorted(found.document)
    agreement: Array = np.sqrt(relative(np.bincount(first_of_file, energy))).take(first_of_file)
    return agreement


def in_conversation(score: Array, found: Candidates, corpus: Corpus) -> Array:
    """For candidates that are messages; the others' scores are 0. A message's chunks all gain alike."""
    documents, firsts, owner = np.unique(found.document, return_index=True, return_inverse=True)
    best = np.maximum.reduceat(score, firsts)
    layout = corpus.layout
    thread, length = layout.thread.take(documents), layout.document_length.take(documents)

    def score_at(distance: int) -> Array:
        at = documents.searchsorted(documents + distance).clip(max=len(documents) - 1)
        beside: Array = best[at] * ((documents[at] == documents + distance) & (thread[at] == thread))
        return beside

    # "Yes, the second one" says nothing without the question.
    shortness = np.exp(-length / WEIGHTS.short_reply_terms)
    around = WEIGHTS.before_short_reply * shortness * score_at(-1)
    # A speaker goes on with their own last point, and a conversation opens with its subject.
    around += WEIGHTS.two_before * score_at(-2)
    around += WEIGHTS.opening_message * (thread == documents)

    _, thread_firsts, own_thread = np.unique(thread, return_index=True, return_inverse=True)
    of_thread = np.maximum.reduceat(best, thread_firsts).take(own_thread)

    # A long reply has every word of the request that it answers, and many more.
    is_reply = corpus.is_reply.take(documents)
    weight = 1 - WEIGHTS.long_reply * is_reply * np.minimum(length / WEIGHTS.long_reply_terms, 1)
    total: Array = (score + around.take(owner)) * weight.take(owner) + WEIGHTS.conversation * of_thread.take(owner)
    return total
