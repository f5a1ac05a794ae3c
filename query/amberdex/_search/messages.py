"""A message is scored with its conversation: who said it, what came just before, and how well the whole fits."""

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus
from amberdex._search.retrieve import Candidates
from amberdex._search.weights import WEIGHTS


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
