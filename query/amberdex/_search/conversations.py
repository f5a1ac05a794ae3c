"""What a conversation is called, how it began and how it ended."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from amberdex._format.array import Array
from amberdex._format.documents import DocumentRow
from amberdex._format.vocabulary import KINDS, Trait
from amberdex._results import Hit
from amberdex._store.cache import Cache
from amberdex._store.corpus import Corpus

TITLE_CHARS = 70
_REQUESTS_TRIED = 3


class Landmarks(NamedTuple):
    """Numbers of documents. A sub-agent's messages count only where no one else speaks, as in a headless session."""

    first: int
    last: int
    first_request: int | None
    last_reply: int | None
    # Those that a title may come from.
    early_requests: list[int]


def with_role(corpus: Corpus, role: str, cache: Cache) -> Array:
    """A mask over the documents."""
    mask: Array | None = cache.get((corpus.key, role))
    if mask is None:
        mask = np.zeros(corpus.document_count, np.bool_)
        mask[corpus.lookup("role", [role])] = True
        cache.put((corpus.key, role), mask, mask.nbytes)
    return mask


def session_messages(corpus: Corpus, wanted: Array | None, cache: Cache) -> Array:
    """Those within a mask, rising. A memory that only names the session that it came from is no part of it."""
    is_message = corpus.layout.kind == KINDS.index("message")
    is_message |= with_role(corpus, "user", cache) | with_role(corpus, "assistant", cache)
    if wanted is not None:
        is_message &= wanted
    in_a_session = corpus.having("session")
    messages: Array = in_a_session[is_message[in_a_session]]
    return messages


def landmarks(corpus: Corpus, messages: Array, cache: Cache) -> Landmarks:
    own = _own_in_order(corpus, messages)
    requests, replies = (own[with_role(corpus, role, cache)[own]].tolist() for role in ("user", "assistant"))
    first_request, last_reply = requests[0] if requests else None, replies[-1] if replies else None
    return Landmarks(own.item(0), own.item(-1), first_request, last_reply, requests[:_REQUESTS_TRIED])


def openings(corpus: Corpus, documents: Iterable[int], most: int) -> dict[int, str]:
    """The start of each document's text, as one line. A further chunk is read only where more text is needed."""
    first_chunk = corpus.layout.first_chunk
    texts = dict.fromkeys(documents, "")
    wanted = {number: first_chunk.item(number) for number in texts}
    while wanted:
        for number, chunk in zip(wanted, corpus.chunks(list(wanted.values())), strict=True):
            texts[number] += chunk.text
        wanted = {
            number: chunk + 1
            for number, chunk in wanted.items()
            if chunk + 1 < first_chunk[number + 1] and len(" ".join(texts[number].split())) <= most
        }
    return {number: cut_at_a_word(text, most) for number, text in texts.items()}


def cut_at_a_word(text: str, most: int) -> str:
    """A word longer than half the room, as in a script without spaces, is cut anywhere."""
    text = " ".join(text.split())
    if len(text) <= most:
        return text
    space = text.rfind(" ", most // 2, most)
    return text[: space if space > 0 else most - 1] + "…"


def title_among(requests: list[str]) -> str:
    """A bare command, such as `/model`, says nothing of what the conversation is about."""
    telling = (text for text in requests if " " in text or not text.startswith("/"))
    return next(telling, requests[0] if requests else "")


def own_title(item: DocumentRow | Hit) -> str | None:
    return None if item.title in (item.session, item.id) else item.title


def add_titles(hits: Sequence[Hit], corpus: Corpus, cache: Cache) -> None:
    """A message of a conversation that has no title gets the start of its first request."""
    untitled = [hit for hit in hits if hit.kind == "message" and hit.session and not own_title(hit)]
    names = {(hit.scope, hit.session or "") for hit in untitled}
    titles: dict[tuple[str, str], str | None] = {name: cache.get((corpus.key, name)) for name in names}
    if missing := [name for name, title in titles.items() if title is None]:
        is_user = with_role(corpus, "user", cache)
        found = corpus.each(lambda name: corpus.lookup("session", [name[1]], name[0]), missing)
        owns = (_own_in_order(corpus, messages) for messages in found)
        requests = [own[is_user[own]][:_REQUESTS_TRIED].tolist() for own in owns]
        texts = openings(corpus, (number for request in requests for number in request), TITLE_CHARS)
        for name, request in zip(missing, requests, strict=True):
            title = titles[name] = title_among([texts[number] for number in request])
            cache.put((corpus.key, name), title, len(title))
    for hit in untitled:
        hit.title = titles[hit.scope, hit.session or ""] or None


def _own_in_order(corpus: Corpus, messages: Array) -> Array:
    """Without the sub-agents', and by time, since a session's several files are stored by name."""
    own = messages[(corpus.layout.traits[messages] & Trait.SUBAGENT) == 0]
    if len(messages) and not len(own):  # the thread that began first started the others
        threads = corpus.layout.thread[messages]
        own = messages[threads == threads[corpus.layout.updated_at[messages].argmin()]]
    in_order: Array = own[corpus.layout.updated_at[own].argsort(kind="stable")]
    return in_order
