"""`search` for a session's id: that conversation, and then the ordinary hits."""

import copy
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from amberdex._core.store.corpus import Corpus
from amberdex._operations.context import Context
from amberdex._request import MAX_RANKED_OFFSET
from amberdex._results import Hit
from amberdex._search.conversations import session_messages
from amberdex._search.endings import endings
from amberdex._search.filters import allowed_documents
from amberdex._search.session_ids import sessions_named
from amberdex._search.show import listed_hits

_LEAST_CHARS = 8
# A start that more ids share, such as `session-0`, names none of them.
_MOST_SESSIONS = 5
_UNLIKE_A_WORD = re.compile(r"[0-9]|\A[a-f]+\Z")


def named_sessions_first(
    context: Context, corpus: Corpus, match: Callable[[Context], tuple[list[Hit], bool]]
) -> tuple[list[Hit], bool]:
    """`match` gives a request's ordinary hits, and whether there are more."""
    request = context.request
    named = _named(context, corpus) if request.offset <= MAX_RANKED_OFFSET else []
    if not named:
        return match(context)
    end = request.offset + request.limit
    from_the_start = copy.copy(request)
    from_the_start.offset, from_the_start.limit = 0, end
    ordinary, has_more = match(replace(context, request=from_the_start))

    def unit(hit: Hit) -> tuple[str, str | None]:
        return hit.scope, hit.session if request.group == "session" else hit.id

    for hit in named:
        hit.score = ordinary[0].score if ordinary else 1.0
    shown = set(map(unit, named))
    hits = named + [hit for hit in ordinary if unit(hit) not in shown]
    return hits[request.offset : end], has_more or len(hits) > end


def _named(context: Context, corpus: Corpus) -> list[Hit]:
    request, cache, text = context.request, context.snapshot.cache, context.request.query.strip()
    if not corpus.layout.has_messages or len(text.split()) != 1 or request.stance == "excludes":
        return []
    # An id may be a file's name, such as `refactor-auth`. A mere word must be all of it, and may mean something else.
    is_like_an_id = len(text) >= _LEAST_CHARS and bool(_UNLIKE_A_WORD.search(text))
    numbers = corpus.lookup("session", sessions_named(corpus, text) if is_like_an_id else [text])
    if not len(numbers):
        return []
    wanted = np.zeros(corpus.document_count, np.bool_)
    wanted[numbers] = True
    if (allowed := allowed_documents(corpus, request, cache)) is not None:
        wanted &= allowed
    page, count = endings(corpus, session_messages(corpus, wanted), 0, _MOST_SESSIONS)
    if count > _MOST_SESSIONS:
        return []
    hits = listed_hits([ending.document for ending in page], corpus, request)
    is_sure = is_like_an_id and len({hit.session for hit in hits}) == 1
    for hit, ending in zip(hits, page, strict=True):
        hit.confidence = "strong" if is_sure else "moderate"
        hit.reason = f"{ending.name} of the session whose id {'is' if hit.session == text else 'starts with'} the query"
    return hits if is_sure or request.min_confidence != "strong" else []
