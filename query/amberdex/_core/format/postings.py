"""The postings table: for each term, the chunks that have it, and what it is to each of them."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.guide import Blob
from amberdex._core.format.parquet import INT32, UINT32, Column, Schema, Storage, Table, TableWriter

SCHEMA = Schema(
    (
        Column("term_number", INT32, Storage.FOR_SQL),
        Column("chunk", INT32, Storage.BARE),
        Column("facts", UINT32, Storage.BARE),
    ),
    page_bytes=8 << 20,
    group_rows=1 << 20,
)

# The bits of `facts`: occurrences in the text, occurrences in labels, marks, and the words that follow.
BODY, LABEL, MARKS = 0x7F, 0x380, 0xFC00
LABEL_SHIFT, MARKS_SHIFT, FOLLOWS_SHIFT = 7, 10, 16


class Mark:
    """What a term is to its chunk. `PRESENT` is not stored: every posting has it."""

    DECLARES = 1
    APPLIES = 2
    FILE_NAME = 4
    FOLDER = 8
    EXCLUDES = 16
    LABEL = 32
    PRESENT = 128


class Postings(NamedTuple):
    """One term's: parallel arrays in chunk order."""

    chunks: Array
    facts: Array


NO_POSTINGS = Postings(np.empty(0, np.int32), np.empty(0, np.uint32))


def follow_bits(term: str) -> int:
    """Two of sixteen bits. A posting ORs these for the words that follow it, to find phrases."""
    digest = zlib.crc32(term.encode())
    return 1 << (digest & 15) | 1 << (digest >> 4 & 15)


def pack_facts(body: Array, label: Array, marks: Array, follows: Array) -> Array:
    """Counts are cut to their bits, well past where BM25 stops telling them apart."""
    counts = np.minimum(body, BODY) | np.minimum(label, LABEL >> LABEL_SHIFT) << LABEL_SHIFT
    facts: Array = counts.astype(np.uint32) | marks.astype(np.uint32) << MARKS_SHIFT
    facts |= follows.astype(np.uint32) << FOLLOWS_SHIFT
    return facts


def write_postings(writer: TableWriter, term_numbers: Any, chunks: Any, facts: Any) -> None:
    writer.add(term_numbers, chunks, facts)


class PostingsTable(Table):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob, SCHEMA)

    def read(self, spans: Sequence[tuple[int, int]]) -> list[Postings]:
        chunks, facts = self.columns["chunk"], self.columns["facts"]
        self.need([chunks, facts], (span for span in spans if span[0] < span[1]))
        return [Postings(chunks.numbers(*s), facts.numbers(*s)) if s[0] < s[1] else NO_POSTINGS for s in spans]
