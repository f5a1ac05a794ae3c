"""Conversations, newest first, each by the message that says where it ended."""

from typing import NamedTuple

from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import UNDATED
from amberdex._core.store.corpus import Corpus
from amberdex._search.conversations import conversations_of, landmarks


class Ending(NamedTuple):
    document: int
    is_reply: bool
    is_dated: bool
    # No person took part.
    is_delegated: bool

    @property
    def name(self) -> str:
        return "the last reply" if self.is_reply else "the last message"


def endings(corpus: Corpus, messages: Array, start: int, stop: int) -> tuple[list[Ending], int]:
    """A page of the conversations that these rising messages are in, and their number. Delegated ones are last."""
    if not len(messages):
        return [], 0
    firsts, stops, ended, is_delegated = found = conversations_of(corpus, messages)
    page = []
    for n in found.newest_first()[start:stop].tolist():
        marks = landmarks(corpus, messages[firsts[n] : stops[n]])
        document = marks.last if marks.last_reply is None else marks.last_reply
        page.append(Ending(document, marks.last_reply is not None, ended.item(n) != UNDATED, is_delegated.item(n)))
    return page, len(firsts)
