"""One number for each candidate, from its signals and from the candidates around it.

A message is scored with its conversation: who said it, what came just before, and how well the whole fits.
"""

from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array, starts_of_runs
from amberdex._core.store.corpus import Corpus
from amberdex._search.parse.query import Query
from amberdex._search.retrieve.candidates import MESSAGE, Candidates
from amberdex._search.score.answering import answer_likeness
from amberdex._search.score.signals import Signals, relative
from amberdex._search.weights import WEIGHTS


class Score(NamedTuple):
    total: Array
    # What the other candidates of its file, and the messages around it, added.
    agreement: Array | None = None
    context: Array | None = None


def blended(signals: Signals, found: Candidates, corpus: Corpus, query: Query) -> Score:
    """(relevance + lifts + bonuses) * prior."""
    total, agreement, context = _relevance(signals), None, None
    if signals.pairs is not None:
        total = total + signals.pairs
    if signals.is_file.any():
        agreement = WEIGHTS.hint * _agreement(total, found) * signals.is_file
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
    total = total * signals.prior
    if context is not None and query.asks:
        talk = total * is_message
        lift = talk * np.expm1(WEIGHTS.answer * answer_likeness(query.text, talk, found, corpus))
        total = _lifted(total, lift, is_message, WEIGHTS.file_edge)
    if context is not None and not is_message.all():
        total = _leaving_room(total, found, is_message)
    return Score(total, agreement, context)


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


def _leaving_room(score: Array, found: Candidates, is_message: Array) -> Array:
    """Talk is most of a history's text. After the first few, each message counts less. They keep their order."""
    _, firsts, owner = _by_document(found)
    best = np.maximum.reduceat(score * is_message, firsts)
    better = np.lexsort((-found.updated_at.take(firsts), -best)).argsort()
    further = np.maximum(better - WEIGHTS.first_messages, 0)
    return np.where(is_message, score * (WEIGHTS.further_message**further).take(owner), score)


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
    documents, firsts, owner = _by_document(found)
    best = np.maximum.reduceat(score, firsts)
    layout, contexts = corpus.layout, corpus.contexts
    thread, turn = layout.thread.take(documents), contexts.of_document.take(documents)
    request = contexts.first_document.take(turn)
    is_request, opens_thread = request == documents, thread == documents

    # A question is most like the same question, and an error like its paste. What is wanted is what followed.
    around = WEIGHTS.request * _best_with(documents, best, request) * ~is_request
    # What the user made of a turn seldom repeats its words.
    reacts = corpus.with_role("user").take(documents) & ~opens_thread
    around += WEIGHTS.turn_before * _best_with(turn, best, turn - 1) * reacts
    # A speaker goes on with their own last point, and a conversation opens with its subject.
    around += WEIGHTS.two_before * _best_with(documents, best, documents - 2) * (documents - 2 >= thread)
    around += WEIGHTS.opening_message * opens_thread

    # Commands and reports have many of the words, and few of the reasons.
    is_work = corpus.with_role("tool").take(documents) | layout.is_report.take(documents)
    own = (score + around.take(owner)) * np.where(is_work, WEIGHTS.work, 1).take(owner)
    total: Array = own + WEIGHTS.conversation * _best_with(thread, best, thread).take(owner)
    return total


def _by_document(found: Candidates) -> tuple[Array, Array, Array]:
    """The distinct documents, the first row of each, and each row's position among them."""
    firsts = starts_of_runs(found.document)
    documents = found.document.take(firsts)
    return documents, firsts, documents.searchsorted(found.document)


def _best_with(keys: Array, scores: Array, wanted: Array) -> Array:
    """For each wanted key, the best of the scores that have it, or 0. The keys rise."""
    firsts = starts_of_runs(keys)
    distinct = keys.take(firsts)
    at = distinct[:-1].searchsorted(wanted)
    best: Array = np.maximum.reduceat(scores, firsts)[at] * (distinct[at] == wanted)
    return best
