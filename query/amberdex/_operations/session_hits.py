"""`search` answered with the newest conversations, for a question such as "where did we leave off"."""

import re
import time
from itertools import chain, zip_longest

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.vocabulary import KINDS, UNDATED
from amberdex._core.format.zones import Zone
from amberdex._core.store.corpus import Corpus
from amberdex._operations.context import Context
from amberdex._operations.named_hits import Match, altered
from amberdex._results import Hit
from amberdex._search.parse.recap_questions import RecapQuestion, recap_question
from amberdex._search.retrieve.filters import allowed_documents
from amberdex._search.show.conversations import endings, session_messages
from amberdex._search.show.hits import listed_hits
from amberdex._times import Period, span_named

_NAMESAKES_TRIED = 20


def recap(context: Context, corpus: Corpus, match: Match, warnings: list[str]) -> tuple[list[Hit], bool] | None:
    """The hits and whether there are more, or None if the query is for ordinary ranking."""
    request, zone = context.request, context.request.zone
    question = recap_question(request.query, time.time_ns() // 1_000_000, corpus.layout.newest(zone), zone)
    if question is None or request.stance == "excludes":
        return None
    allowed = allowed_documents(corpus, request, context.snapshot.cache)
    if allowed is None:
        allowed = np.ones(corpus.document_count, np.bool_)
    if not (question.is_explicit and question.period) and not len(session_messages(corpus, allowed)):
        return None
    if request.min_confidence == "strong":
        hits, _ = _account(context, corpus, allowed, question)
        return [hit for hit in hits if hit.confidence == "strong"], False
    if (asked := question.period) and (day := _last_active_day(corpus, allowed, asked, zone)):
        question = RecapQuestion(day, is_explicit=False)
    namesakes = _namesakes(context, corpus, match, question)
    start, stop = context.request.offset, context.request.offset + context.request.limit
    hits, has_more = _account(
        altered(context, offset=0, limit=stop) if namesakes else context, corpus, allowed, question
    )
    if asked and question.period and question.period != asked:
        instead = f"the last active day before that is {zone.day(question.period.start)}"
        warnings.append(f"Nothing is dated {_days(asked, zone)}; {instead}.")
        for hit in hits:
            hit.reason += f", the last active day, as nothing is dated {_days(asked, zone)}"
    if not namesakes:
        return hits, has_more
    pairs = zip_longest(hits, namesakes) if question.is_explicit else zip_longest(namesakes, hits)
    in_turn = list({(hit.scope, hit.id, hit.start_line): hit for hit in chain(*pairs) if hit}.values())
    return in_turn[start:stop], has_more or len(in_turn) > stop


def _account(context: Context, corpus: Corpus, allowed: Array, question: RecapQuestion) -> tuple[list[Hit], bool]:
    if period := question.period:
        allowed = allowed & _within(corpus, period, context.request.zone)
    messages = session_messages(corpus, allowed)
    if period and not len(messages):
        return _dated_documents(context, corpus, allowed.nonzero()[0], period)
    return _conversations(context, corpus, messages, question)


def _within(corpus: Corpus, period: Period, zone: Zone) -> Array:
    times = corpus.layout.updated_at
    mask: Array = zone.is_since(times, period.start) & zone.is_until(times, period.end)
    return mask


def _last_active_day(corpus: Corpus, allowed: Array, period: Period, zone: Zone) -> Period | None:
    """Before a period in which nothing happened. On a Monday, "yesterday" means Friday."""
    times = corpus.layout.updated_at
    earlier = allowed & (times != UNDATED) & zone.is_until(times, period.end)
    if not earlier.any() or (earlier & zone.is_since(times, period.start)).any():
        return None
    last = int(zone.aligned(times[earlier], period.start).max())
    day = span_named(zone.day(last), period.end, zone)
    return period._replace(start=day.start, end=day.end) if day else None


def _namesakes(context: Context, corpus: Corpus, match: Match, question: RecapQuestion) -> list[Hit]:
    """The code and notes that have the query's very words, such as a function `last_session`."""
    words = re.findall(r"[^\W_]+", context.request.query)
    kinds = tuple(kind for kind in vars(context.request)["kinds"] or KINDS if kind != "message")
    name = "_".join(words)
    is_a_name = len(corpus.postings([context.snapshot.analyzer.word(name).whole or name])[0].chunks) > 0
    if not kinds or (question.is_explicit and not is_a_name):
        return []
    variants = (name,) if is_a_name else ()
    hits, _ = match(altered(context, kinds=kinds, variants=variants, offset=0, limit=_NAMESAKES_TRIED))
    very_words = re.compile(r"[\W_]{0,2}".join(words), re.IGNORECASE)
    hits = [hit for hit in hits if very_words.search(f"{hit.title}\n{hit.snippet}")]
    for hit in hits:
        hit.score = 0.0  # as the conversations have, since the order is not by score
        hit.confidence = "moderate" if hit.confidence == "strong" else hit.confidence
    return hits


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
