"""Conversations, newest first, each by the message that says where it ended."""

from typing import NamedTuple

import numpy as np

from amberdex._format.array import Array
from amberdex._format.vocabulary import UNDATED, Trait
from amberdex._search.conversations import landmarks
from amberdex._store.cache import Cache
from amberdex._store.corpus import Corpus


class Ending(NamedTuple):
    document: int
    is_reply: bool
    is_dated: bool
    # No person took part.
    is_delegated: bool

    @property
    def name(self) -> str:
        return "the last reply" if self.is_reply else "the last message"


def endings(corpus: Corpus, messages: Array, cache: Cache, start: int, stop: int) -> tuple[list[Ending], int]:
    """A page of the conversations that these rising messages are in, and their number. Delegated ones are last."""
    if not len(messages):
        return [], 0
    layout = corpus.layout
    firsts = np.diff(layout.conversation[messages], prepend=-1).nonzero()[0]
    stops = np.append(firsts[1:], len(messages))
    ended = np.maximum.reduceat(layout.updated_at[messages], firsts)
    is_delegated = np.logical_and.reduceat((layout.traits[messages] & Trait.SUBAGENT) != 0, firsts)
    page = []
    for n in np.lexsort((-ended, is_delegated))[start:stop].tolist():
        marks = landmarks(corpus, messages[firsts[n] : stops[n]], cache)
        document = marks.last if marks.last_reply is None else marks.last_reply
        page.append(Ending(document, marks.last_reply is not None, ended.item(n) != UNDATED, is_delegated.item(n)))
    return page, len(firsts)
