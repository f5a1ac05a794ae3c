"""The vocabulary of the parquet tables. `artifacts/format.md` specifies them."""

import zlib
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

GLOBAL_SCOPE = "user:default"
KINDS = ("memory", "note", "code", "message")
STATUSES = ("Unconsolidated", "Working", "Core", "Deprecated")
ROLES = ("user", "assistant", "system", "tool")

# The length of the hashes by which a rebuild recognises a document or a vector.
DIGEST_BYTES = 16

# Documents and chunks are written and read in pieces of this many rows.
PIECE_ROWS = 256


class Mark:
    """Bits of `postings.marks`: what a term is to its chunk."""

    DECLARES = 1
    APPLIES = 2
    FILE_NAME = 4
    FOLDER = 8
    EXCLUDES = 16
    LABEL = 32
    PRESENT = 128


class Trait:
    """Bits of `documents.traits`."""

    TEST = 1
    EXAMPLE = 2
    VENDORED = 4
    SUPERSEDED = 8
    SUBAGENT = 16
    SOURCE_FILE = 32


class DocumentRow(NamedTuple):
    id: str
    kind: str
    title: str | None
    path: str | None
    line: int | None
    tags: list[str]
    status: str | None
    updated_at: int | None
    session: str | None
    role: str | None
    language: str | None
    properties: str | None
    names: list[str]
    references: list[str]
    conflicts: list[str]
    excludes: list[str]
    source_links: list[str]
    verbatim: bool


class ChunkRow(NamedTuple):
    start_line: int | None
    end_line: int | None
    heading: str | None
    text: str


def bucket_of(term: str, buckets: int) -> int:
    return zlib.crc32(term.encode()) % buckets


def follow_bits(term: str) -> int:
    """Two of sixteen bits. A posting ORs these for the words that follow it, to find phrases."""
    digest = zlib.crc32(term.encode())
    return 1 << (digest & 15) | 1 << (digest >> 4 & 15)


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def to_milliseconds(moment: datetime) -> int:
    """A time without a zone is UTC, so that no machine's zone changes an index or an answer."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def to_iso(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    moment = _EPOCH + milliseconds * _MILLISECOND
    return moment.isoformat(timespec="milliseconds" if milliseconds % 1000 else "seconds")[:-6] + "Z"
