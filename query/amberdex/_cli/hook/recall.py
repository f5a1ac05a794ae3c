"""Chooses what to add to a prompt. Claude Code also sends the hook prompts that nobody typed, which get nothing."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import cast

from amberdex._cli.hook.markers import key_of
from amberdex._cli.hook.text import MOST_CHARS, Recalled, recalled_text
from amberdex._cli.search import worth_saying
from amberdex._index import Index
from amberdex._request import MAX_QUERY_CHARS
from amberdex._results import Response
from amberdex._search.show.passage import HitInLines, Passage

# Hits that were added before keep their places, or every prompt on one subject would bring three worse ones.
MOST_HITS = 3
_MOST_IN_A_TURN = 50
# A longer reply shares the room with the other hits.
_SHORT_REPLY_CHARS = 600

_NOTIFICATIONS = (
    "<task-notification",
    "<cross-session-message",
    "<agent-message",
    "<teammate-message",
    "<<autonomous-loop",
    "<command-",
    "<local-command-",
    "<bash-",
    "[SYSTEM NOTIFICATION",
    "[Request interrupted",
    "Another Claude session sent a message",
    "This session is being continued",
)
_PREAMBLE = re.compile(r"\s*<(system-reminder|ide_opened_file|ide_selection)>.*?(?:</\1>|\Z)", re.DOTALL)
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s+|\Z)")
# "Yes", "next" and "done" answer the agent, even where a function has that name.
_ONE_PLAIN_WORD = re.compile(r"[A-Za-z]?[a-z]*[.!]*")
# A command's text with fewer words and fewer characters is a setting, as in `/deploy staging`.
_LEAST_WORDS = 3
_LEAST_CHARS = 16


def recall(
    index: Index,
    prompt: str,
    *,
    scopes: Sequence[str] = (),
    sessions: Sequence[str] = (),
    added: Collection[str] = (),
    warn: Callable[[list[str]], None] = lambda warnings: None,
) -> str:
    """The text to add, or none. It has nothing of these `sessions`, nor anything whose key is among the `added`."""
    if not (query := query_of(prompt)):
        return ""
    request = {"query": query, "scopes": list(scopes), "exclude_session": list(sessions), "min_confidence": "strong"}
    response = cast(Response, index._call("search", request | {"limit": MOST_HITS}, passages=True))
    warn(worth_saying(response.warnings, response.requested_mode))
    new: dict[str, Recalled] = {}
    for hit in cast(list[HitInLines], response.hits):
        for recalled in filter(None, (_with_text(index, hit), _reply_to(index, hit))):
            if recalled.key not in added:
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


def query_of(prompt: str) -> str:
    """Empty if there is nothing to search for."""
    start = 0
    while preamble := _PREAMBLE.match(prompt, start):
        start = preamble.end()
    text = prompt[start:].strip()[:MAX_QUERY_CHARS]
    if text.startswith(_NOTIFICATIONS):
        return ""
    if command := _SLASH_COMMAND.match(text):
        text = text[command.end() :]
        if len(text.split()) < _LEAST_WORDS and len(text) < _LEAST_CHARS:
            return ""
    if _ONE_PLAIN_WORD.fullmatch(text):
        return ""
    return text if any(map(str.isalnum, text)) else ""
