"""`search` for a question with no subject, such as "where did we leave off": the newest conversations."""

import time

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.zones import Zone
from amberdex._core.store.corpus import Corpus
from amberdex._operations.context import Context
from amberdex._results import Hit
from amberdex._search.conversations import session_messages
from amberdex._search.endings import endings
from amberdex._search.filters import allowed_documents
from amberdex._search.recap_questions import RecapQuestion, recap_question
from amberdex._search.show import listed_hits
from amberdex._times import Period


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
