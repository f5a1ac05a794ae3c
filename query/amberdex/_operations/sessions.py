"""`sessions`: the conversations, newest first. They are ordered from arrays, and only the rows shown are read."""

from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array, among
from amberdex._core.format.vocabulary import UNDATED, to_iso
from amberdex._core.store.corpus import Corpus
from amberdex._links.history import files_edited
from amberdex._links.written import file_at
from amberdex._operations.context import Context
from amberdex._quoting import cut_at_a_word
from amberdex._results import Session, Sessions
from amberdex._search.retrieve.filters import allowed_documents
from amberdex._search.show.conversations import (
    TITLE_CHARS,
    conversations_of,
    landmarks,
    openings,
    own_title,
    session_messages,
    title_among,
)

REQUEST_CHARS = 300
REPLY_CHARS = 600


class _Conversation(NamedTuple):
    messages: Array
    is_headless: bool
    started: int | None
    ended: int | None


def sessions(context: Context) -> Sessions:
    request, corpus = context.request, context.corpus()
    build_id = context.snapshot.manifest.build_id
    result = Sessions(scopes=context.visible.scopes, build_id=build_id, warnings=[], next_offset=None, sessions=[])
    if corpus.segments:
        page, has_more = _page(context, corpus)
        result.sessions = _described(page, corpus)
        result.next_offset = request.offset + request.limit if has_more else None
    return result


def _page(context: Context, corpus: Corpus) -> tuple[list[_Conversation], bool]:
    request = context.request
    allowed = allowed_documents(corpus, request, context.snapshot.cache, only=("session", "exclude_session"))
    messages = session_messages(corpus, allowed)
    if not len(messages):
        return [], False
    firsts, stops, ended, is_headless = found = conversations_of(corpus, messages)
    times = corpus.layout.updated_at[messages]
    # An undated conversation starts after every time and ends before it, so it is in no range.
    started = np.minimum.reduceat(np.where(times == UNDATED, -UNDATED, times), firsts)
    order = found.newest_first()
    if request.since is not None:
        order = order[request.zone.is_since(ended[order], request.since)]
    if request.until is not None:
        order = order[request.zone.is_until(started[order], request.until)]
    end = request.offset + request.limit
    page = []
    for n in order[request.offset : end].tolist():
        span = (None, None) if ended[n] == UNDATED else (started.item(n), ended.item(n))
        page.append(_Conversation(messages[firsts[n] : stops[n]], is_headless.item(n), *span))
    return page, len(order) > end


def _described(page: list[_Conversation], corpus: Corpus) -> list[Session]:
    marks = [landmarks(corpus, conversation.messages) for conversation in page]
    ends = [number for mark in marks for number in (mark.first, mark.last)]
    rows = dict(zip(ends, corpus.documents(ends), strict=True))
    requests = openings(corpus, (number for mark in marks for number in mark.early_requests), REQUEST_CHARS)
    replies = openings(corpus, (m.last_reply for m in marks if m.last_reply is not None), REPLY_CHARS)
    editing, described = corpus.having("edits"), []
    for conversation, mark in zip(page, marks, strict=True):
        first, last, segment = rows[mark.first], rows[mark.last], corpus.entry_of(mark.first)
        early = [requests[number] for number in mark.early_requests]
        files = files_edited(corpus, among(conversation.messages, editing))
        indexed = {path: file for path in files if (file := file_at(corpus, segment.scope, path)) is not None}
        described.append(
            Session(
                session=first.session or "",
                scope=segment.scope,
                archived=segment.archived,
                title=own_title(last) or own_title(first) or cut_at_a_word(title_among(early), TITLE_CHARS) or None,
                started_at=to_iso(conversation.started),
                ended_at=to_iso(conversation.ended),
                messages=len(conversation.messages),
                first_request=early[0] if early else None,
                last_reply=None if mark.last_reply is None else replies[mark.last_reply],
                first_id=first.id,
                last_id=last.id,
                files=files,
                file_ids={path: corpus.documents([file])[0].id for path, file in indexed.items()},
                headless=conversation.is_headless,
            )
        )
    return described
