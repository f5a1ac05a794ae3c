"""What both renderings share."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from amberdex._results import Document, Hit, PackEntry

_ECHOED_CHARS = 2000
_LONG_WORD = re.compile(r"(?<!\S)(\S{128})\S{3,}")


def echoed(query: str) -> str:
    """As much of a query as is worth repeating in a log, or to the agent that sent it."""
    return query if len(query) <= _ECHOED_CHARS else f"{query[:_ECHOED_CHARS]}…"


def with_long_words_cut(reason: str) -> str:
    """A reason names the query's words, and one of them may be all of a long query."""
    return _LONG_WORD.sub(r"\1…", reason)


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
