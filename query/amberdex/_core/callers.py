"""What a live server learns of the agent that calls it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class ToolCall(NamedTuple):
    # The name that the client gives itself.
    client: str
    meta: Mapping[str, Any]
    query: str


class InContext(NamedTuple):
    """The messages that an agent still has before it."""

    session: str
    # The session that it was forked from.
    parent: str | None
    # Of each message: `entry_of` its key, its time, and `mark_of` its text.
    entries: frozenset[str]
    times: frozenset[int]
    marks: frozenset[int]


# None if the caller's conversation is not known.
ContextOf = Callable[[ToolCall], InContext | None]


def entry_of(key: str) -> str:
    """A key is an id without its session. One entry of a transcript may give several, such as `7` and `7:error`."""
    return key.partition(":")[0].partition("@")[0]


def mark_of(text: str) -> int:
    """It holds within this process."""
    return hash(text.strip())
