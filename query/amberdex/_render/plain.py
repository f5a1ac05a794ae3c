"""What both renderings share."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from amberdex._results import Document, Hit, PackEntry

_ECHOED_CHARS = 2000
_LONG_WORD = re.compile(r"(?<!\S)(\S{128})\S{3,}")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Without the characters that a terminal would obey, one for one, so that offsets hold."""
    return _CONTROLS.sub(lambda match: " " if match[0] == "\r" else "\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(inert(text).split())


def echoed(query: str) -> str:
    """As much of a query as is worth repeating in a log, or to the agent that sent it."""
    return query if len(query) <= _ECHOED_CHARS else f"{query[:_ECHOED_CHARS]}…"


def with_long_words_cut(reason: str) -> str:
    """A reason names the query's words, and one of them may be all of a long query."""
    return _LONG_WORD.sub(r"\1…", reason)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def place(item: Hit | Document | PackEntry) -> str:
    return f"{item.path}:{item.start_line}" if item.path and item.start_line else item.path or item.id


def local_time(item: Hit | Document | PackEntry) -> str | None:
    return item.updated_local or item.updated_at


def facts(item: Hit | Document | PackEntry) -> list[str]:
    found = (
        item.scope,
        item.role or item.kind,
        item.status,
        local_time(item),
        "archived" if item.archived else None,
    )
    return [fact for fact in found if fact]
