"""`search` answered with conversations: the newest, for "where did we leave off", or the one that an id names."""

import copy
import re
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.zones import Zone
from amberdex._core.store.corpus import Corpus
from amberdex._operations.context import Context
from amberdex._request import MAX_RANKED_OFFSET
from amberdex._results import Hit
from amberdex._search.parse.recap_questions import RecapQuestion, recap_question
from amberdex._search.retrieve.filters import allowed_documents, sessions_named
from amberdex._search.show.conversations import endings, session_messages
from amberdex._search.show.hits import listed_hits
from amberdex._times import Period

_LEAST_CHARS = 8
# A start that more ids share, such as `session-0`, names none of them.
_MOST_SESSIONS = 5
_UNLIKE_A_WORD = re.compile(r"[0-9]|\A[a-f]+\Z")


def recap(context: Context, corpus: Corpus) -> tuple[list[Hit], bool] | None:
    """The hits and whether there are more, or None if the query is for ordinary ranking."""
    request, cache, times = context.request, context.snapshot.cache, corpus.layout.updated_at
    zone = request.zone
    question = recap_question(request.query, time.time_ns() // 1_000_000, corpus.layout.newest(zone), zone)
    if question is None or request.stance == "excludes":
        return None
    allowed = allowed_documents(corpus, request, cache)
    if allowed is None:
        allowed = np.ones(corpus.document_count, np.bool_)
    if period := question.period:
        allowed = allowed & zone.is_since(times, period.start) & zone.is_until(times, period.end)
    messages = session_messages(corpus, allowed)
    if len(messages):
        hits, has_more = _conversations(context, corpus, messages, question)
    elif period:
        hits, has_more = _dated_documents(context, corpus, allowed.nonzero()[0], period)
    else:
        return None
    if request.min_confidence == "strong":
        return [hit for hit in hits if hit.confidence == "strong"], False
    return hits, has_more


def _conversations(
    context: Context, corpus: Corpus, messages: Array, question: RecapQuestion
) -> tuple[list[Hit], bool]:
    start, stop = context.request.offset, context.request.offset + context.request.limit
    page, count = endings(corpus, messages, start, stop)
    hits = listed_hits([ending.document for ending in page], corpus, context.request)
    during = f" {_days(question.period, context.request.zone)}" if question.period else ""
    for position, (hit, ending) in enumerate(zip(hits, page, strict=True), start):
        if ending.is_delegated:
            which = "a sub-agent's or a headless run"
        elif not ending.is_dated:
            which = "an undated conversation"
        elif position:
            which = "an earlier conversation"
        else:
            which = "the newest conversation"
            hit.confidence = "strong" if question.is_explicit else "moderate"
        hit.reason = f"recap: {ending.name} of {which}{during}"
    return hits, count > stop


def _dated_documents(context: Context, corpus: Corpus, documents: Array, period: Period) -> tuple[list[Hit], bool]:
    start, stop = context.request.offset, context.request.offset + context.request.limit
    newest_first = documents[(-corpus.layout.updated_at[documents]).argsort(kind="stable")]
    hits = listed_hits(newest_first[start:stop].tolist(), corpus, context.request)
    for hit in hits:
        hit.reason = f"recap: dated {_days(period, context.request.zone)}; no conversation of that time fits"
    return hits, len(documents) > stop


def _days(period: Period, zone: Zone) -> str:
    first, last = zone.day(period.start), zone.day(period.end)
    if period.start <= 0:
        return f"up to {last}"
    return f"on {first}" if first == last else f"from {first} to {last}"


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
