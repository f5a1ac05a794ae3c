"""The documents that the calling agent still has before it, and so need not be told."""

import numpy as np

from amberdex._core.callers import InContext, entry_of, mark_of
from amberdex._core.format.array import Array
from amberdex._core.store.corpus import Corpus


def documents_in(context: InContext, corpus: Corpus) -> Array:
    """A mask. What a fork has replayed is stored once, in the conversation that had it first, so texts count too."""
    mask = np.zeros(corpus.document_count, np.bool_)
    own = corpus.lookup("session", [context.session]).tolist()
    for number, row in zip(own, corpus.documents(own), strict=True):
        mask[number] = entry_of(row.id.removeprefix(f"{context.session}:")) in context.entries
    in_a_session = corpus.having("session")
    of_the_same_time = in_a_session[np.isin(corpus.layout.updated_at[in_a_session], list(context.times))]
    of_the_parent = corpus.lookup("session", [context.parent] if context.parent else [])
    for number in {*own, *of_the_same_time.tolist(), *of_the_parent.tolist()}:
        if not mask[number]:
            text = corpus.text_of(number)
            mask[number] = mark_of(text) in context.marks
    mask &= corpus.is_talk
    return mask
