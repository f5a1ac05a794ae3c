"""Who wrote or cites each file, as rows of an index's cache. A hook reads them at every file, and cannot load numpy.

They follow from the index alone, and hold for the build that their note names.
"""

import _sqlite3 as sqlite3
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from amberdex._core.format.notes import checksum

HISTORY_NOTE = "history"
# The parts of a key: one of these, a scope, a name, and then whatever makes it unique.
EDIT, CITATION, CITED_LINES, TURN = "edit", "citation", "lines", "turn"
# From this worth on, a sentence is a reason.
REASON = 2
# A kind too. Its rows have a standing rule's message, session, day and text.
SAID_RULE = "said"
_SEPARATOR = "\0"


class Edit(NamedTuple):
    """Under its file's path."""

    turn: str
    session: str
    time: int | None
    marks: str


class Citation(NamedTuple):
    """A memory, under each path or file name in it, in lower case."""

    id: str
    path: str | None
    time: int | None
    text: str


class CitedLines(NamedTuple):
    """One of a memory's `cites`, under its file's path."""

    # The fields of a `Citation`, and those of a `Cite`.
    memory: tuple[str, str | None, int | None, str]
    cite: tuple[str, str, str, str]


class Turn(NamedTuple):
    """Under its request's id."""

    asked: str
    # What its conversation is about.
    topic: str
    # What may be the reason for an edit, each with how much it reads like one.
    sentences: list[tuple[float, str]]
    # The start of a later request that objects to it.
    correction: str = ""


def key_of(*parts: str) -> bytes:
    return _SEPARATOR.join(parts).encode(errors="replace")


def rows_under(cache: sqlite3.Connection, *parts: str) -> Iterator[list[Any]]:
    start = key_of(*parts)
    sql = "SELECT key, value, checksum FROM history WHERE key > ? AND key < ?"
    for key, value, own in cache.execute(sql, [start + b"\0", start + b"\1"]):
        if checksum(key, value) != own:
            raise sqlite3.DatabaseError("a row is damaged")
        yield json.loads(value)


def names_under(cache: sqlite3.Connection, kind: str, scope: str, ending: str) -> set[str]:
    start = key_of(kind, scope)
    sql = "SELECT key FROM history WHERE key > ? AND key < ? AND instr(key, ?)"
    keys = cache.execute(sql, [start + b"\0", start + b"\1", key_of(ending, "")])
    return {key.decode().split(_SEPARATOR)[2] for (key,) in keys}
