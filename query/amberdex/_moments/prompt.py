"""At a prompt: the answer, if it has a subject and the index has one."""

from dataclasses import replace
from itertools import takewhile
from typing import cast

from amberdex._index import Index
from amberdex._moments.hit_text import MOST_CHARS, Recalled, recalled_text
from amberdex._moments.markers import key_of
from amberdex._moments.occasion import Occasion
from amberdex._moments.subject import query_of
from amberdex._request import MAX_QUERY_CHARS
from amberdex._results import Response
from amberdex._search.show.passage import HitInLines, Passage

# Hits that were added before keep their places, or every prompt on one subject would bring three worse ones.
MOST_HITS = 3
_MOST_IN_A_TURN = 50
# A longer reply shares the room with the other hits.
_SHORT_REPLY_CHARS = 600


def recall(occasion: Occasion) -> str:
    event, index, scopes, told = occasion.event, occasion.index, occasion.scopes, occasion.told
    if not (query := query_of(event.prompt)):
        return ""
    sessions = [event.session] if event.session else []
    request = {
        "query": query[:MAX_QUERY_CHARS],
        "scopes": list(scopes),
        "exclude_session": list(sessions),
        "min_confidence": "strong",
    }
    response = cast(Response, index._call("search", request | {"limit": MOST_HITS}, passages=True))
    occasion.warn(response.warnings)
    new: dict[str, Recalled] = {}
    for hit in cast(list[HitInLines], response.hits):
        for recalled in filter(None, (_with_text(index, hit), _reply_to(index, hit))):
            if recalled.key not in told.keys:
                new.setdefault(recalled.key, recalled)
    return recalled_text(list(new.values()), names_scope=len(response.scopes) > 1)


def _with_text(index: Index, hit: HitInLines) -> Recalled:
    """A short text is taken whole, however many chunks it has. Of code, the passage is the unit."""
    passage, is_whole = hit.passage, False
    if hit.kind != "code":
        document = index.get(hit.id, scopes=[hit.scope], max_chars=MOST_CHARS)
        lines = [line.removesuffix("\r") for line in document.text.rstrip().split("\n")]
        first = document.start_line if passage.is_in_file and document.start_line else 1
        row = passage.first + passage.row - first
        if is_whole := not document.truncated and 0 <= row < len(lines):
            passage = passage._replace(lines=lines, first=first, row=row)
    if not any(map(str.strip, passage.lines)):  # a record may have only properties
        passage = passage._replace(lines=[hit.snippet], row=0, column=0)
    return Recalled(hit, passage, is_whole, key_of("\n".join(passage.lines)))


def _reply_to(index: Index, hit: HitInLines) -> Recalled | None:
    """A prompt is most like an earlier request, which is of little use without the reply that ended its turn."""
    if hit.role != "user" or hit.session is None:
        return None
    later = index.get(hit.id, scopes=[hit.scope], around=_MOST_IN_A_TURN).after
    turn = takewhile(lambda message: message.role != "user", later)
    replies = [message for message in turn if message.role == "assistant" and message.text.strip()]
    if not replies:
        return None
    reply = replies[-1]
    lines = [line.removesuffix("\r") for line in reply.text.strip().split("\n")]
    as_hit = replace(
        hit,
        id=reply.id,
        role=reply.role,
        title=None,
        path=reply.path,
        start_line=reply.start_line,
        updated_at=reply.updated_at,
        updated_local=reply.updated_local,
        stance=None,
        correction=None,
    )
    is_short = not reply.truncated and len(reply.text) <= _SHORT_REPLY_CHARS
    return Recalled(as_hit, Passage(lines, 1, 0, 0, False, None), is_short, key_of("\n".join(lines)))
