"""What a conversation is called, how it began and how it ended."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.vocabulary import KINDS, UNDATED, Trait
from amberdex._core.store.cache import Cache
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.turns import first_chunks
from amberdex._core.text.go_aheads import is_a_bare_command, is_a_go_ahead
from amberdex._quoting import cut_at_a_word
from amberdex._results import Hit

TITLE_CHARS = 70
_REQUESTS_TRIED = 3


class Landmarks(NamedTuple):
    """Numbers of documents. A sub-agent's messages count only where no one else speaks, as in a headless session."""

    first: int
    last: int
    last_reply: int | None
    # The first, and the next few that a title may come from.
    early_requests: list[int]


class Conversations(NamedTuple):
    """Parallel arrays. A session's messages are adjacent, so each conversation is one slice of them."""

    firsts: Array
    stops: Array
    ended: Array
    # No person took part.
    is_delegated: Array

    def newest_first(self) -> Array:
        """A night of scripted runs must not bury where a person left off, so those come last."""
        return np.lexsort((-self.ended, self.is_delegated))


def conversations_of(corpus: Corpus, messages: Array) -> Conversations:
    """Of one or more rising messages."""
    layout = corpus.layout
    firsts = np.diff(layout.conversation[messages], prepend=-1).nonzero()[0]
    ended = np.maximum.reduceat(layout.updated_at[messages], firsts)
    is_delegated = np.logical_and.reduceat((layout.traits[messages] & Trait.SUBAGENT) != 0, firsts)
    return Conversations(firsts, np.append(firsts[1:], len(messages)), ended, is_delegated)


def session_messages(corpus: Corpus, wanted: Array | None) -> Array:
    """Those within a mask, rising. A memory that only names the session that it came from is no part of it."""
    is_message = corpus.layout.kind == KINDS.index("message")
    is_message |= corpus.with_role("user") | corpus.with_role("assistant")
    if wanted is not None:
        is_message &= wanted
    in_a_session = corpus.having("session")
    messages: Array = in_a_session[is_message[in_a_session]]
    return messages


def landmarks(corpus: Corpus, messages: Array) -> Landmarks:
    own = own_in_order(corpus, messages)
    requests, replies = (own[corpus.with_role(role)[own]].tolist() for role in ("user", "assistant"))
    return Landmarks(own.item(0), own.item(-1), replies[-1] if replies else None, requests[:_REQUESTS_TRIED])


def openings(corpus: Corpus, documents: Iterable[int], most: int) -> dict[int, str]:
    """The start of each document's text, as one line."""
    return {number: cut_at_a_word(text, most) for number, text in first_chunks(corpus, documents, most).items()}


def title_among(requests: list[str]) -> str:
    """A bare command, go-ahead or choice, such as `/model`, "continue" or "1", names no subject."""
    telling = (text for text in requests if not (is_a_go_ahead(text) or is_a_bare_command(text) or text.isdigit()))
    return next(telling, requests[0] if requests else "")


def own_title(item: DocumentRow | Hit) -> str | None:
    return None if item.title in (item.session, item.id) else item.title


def add_titles(hits: Sequence[Hit], corpus: Corpus, cache: Cache) -> None:
    """A message of a conversation that has no title gets the start of its first request."""
    untitled = [hit for hit in hits if hit.kind == "message" and hit.session and not own_title(hit)]
    names = {(hit.scope, hit.session or "") for hit in untitled}
    titles: dict[tuple[str, str], str | None] = {name: cache.get((corpus.key, name)) for name in names}
    if missing := [name for name, title in titles.items() if title is None]:
        is_user = corpus.with_role("user")
        found = corpus.each(lambda name: corpus.lookup("session", [name[1]], name[0]), missing)
        owns = (own_in_order(corpus, messages) for messages in found)
        requests = [own[is_user[own]][:_REQUESTS_TRIED].tolist() for own in owns]
        texts = openings(corpus, (number for request in requests for number in request), TITLE_CHARS)
        for name, request in zip(missing, requests, strict=True):
            title = titles[name] = title_among([texts[number] for number in request])
            cache.put((corpus.key, name), title, len(title))
    for hit in untitled:
        hit.title = titles[hit.scope, hit.session or ""] or None


def own_in_order(corpus: Corpus, messages: Array) -> Array:
    """Without the sub-agents', and by time, since a session's several files are stored by name."""
    own = messages[(corpus.layout.traits[messages] & Trait.SUBAGENT) == 0]
    if len(messages) and not len(own):  # the thread that began first started the others
        threads = corpus.layout.thread[messages]
        own = messages[threads == threads[corpus.layout.updated_at[messages].argmin()]]
    in_order: Array = own[corpus.layout.updated_at[own].argsort(kind="stable")]
    return in_order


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
