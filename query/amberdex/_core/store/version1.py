"""A segment of format 1, which cannot be read in place: DuckDB makes the same arrays and rows from it."""

import zlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from amberdex._core.errors import damaged
from amberdex._core.format.array import Array
from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentFacts, DocumentRow
from amberdex._core.format.lookups import EXACT_FIELDS, FILE_FIELDS, LIST_FIELDS
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.postings import NO_POSTINGS, Postings, pack_facts
from amberdex._core.format.vocabulary import DIGEST_BYTES, KINDS, UNDATED, Trait
from amberdex._core.store.cache import Cache
from amberdex._core.store.local import Files
from amberdex._core.store.segment import Segment
from amberdex._core.store.sql import ParquetReader

# A query costs milliseconds, so rows are loaded and cached this many at a time.
PIECE_ROWS = 256
_PIECES_A_QUERY = 32
_ROW_OVERHEAD = 600
_DOCUMENT_COLUMNS = DocumentRow._fields[: DocumentRow._fields.index("verbatim") + 1]
_TERM_OVERHEAD = 300
_FACTS = f"""
    SELECT list_position({list(KINDS)}, kind) - 1 AS kind, coalesce(updated_at, {UNDATED}) AS updated_at,
           traits + {Trait.OPENS_CONVERSATION} * (conversation = document)::INT
                  + {Trait.OPENS_THREAD} * (thread = document)::INT AS traits
    FROM {{table}}
"""


class Version1Segment(Segment):
    def __init__(self, entry: SegmentEntry, store: Files, dimension: int, sql: ParquetReader, cache: Cache) -> None:
        super().__init__(entry, store, dimension)
        self._sql = sql
        self._cache = cache

    def facts(self) -> tuple[DocumentFacts, Array]:
        owners, lengths = self._arrays("chunks", "SELECT document, length FROM {table}").values()
        return DocumentFacts(np.bincount(owners), **self._arrays("documents", _FACTS)), lengths

    def postings(self, terms: Sequence[str]) -> list[Postings]:
        found = []
        for term in terms:
            rows, chunks, facts = self._bucket(zlib.crc32(term.encode()) % self.entry.buckets)
            own = rows.get(term)
            found.append(Postings(chunks[own], facts[own]) if own else NO_POSTINGS)
        return found

    def words_starting(self, prefix: str) -> list[str]:
        """Format 1 has only the stems."""
        sql = "SELECT term FROM {table} WHERE starts_with(term, ?) ORDER BY term"
        return [term for (term,) in self._rows("terms", sql, [prefix])]

    def words_among(self, wanted: Collection[str]) -> list[str]:
        sql = "SELECT term FROM {table} WHERE term IN (SELECT unnest(string_split(?, ' '))) ORDER BY term"
        return [term for (term,) in self._rows("terms", sql, [" ".join(wanted)])]

    def documents(self, numbers: Sequence[int]) -> list[DocumentRow]:
        return [DocumentRow(*row) for row in self._numbered("documents", _DOCUMENT_COLUMNS, numbers)]

    def chunks(self, numbers: Sequence[int]) -> list[ChunkRow]:
        return list(map(ChunkRow._make, self._numbered("chunks", ChunkRow._fields, numbers)))

    def declared(self, numbers: Sequence[int]) -> list[list[str]]:
        """Format 1 has only the heading, such as `Routes.handle`."""
        return [[row.heading.rpartition(".")[2]] if row.heading else [] for row in self.chunks(numbers)]

    def lookup(self, field: str, value: str) -> Array:
        if field in ("location", *FILE_FIELDS):
            return NO_POSTINGS.chunks
        if field in EXACT_FIELDS:
            condition = f"{field} = ?"
        elif field == "id":
            condition = "lower(id) = lower(?)"
        else:
            condition = f'list_contains([lower(item) FOR item IN "{field}"], lower(?))'
        key = (self.entry.files["documents"].path, field, value)
        numbers: Array | None = self._cache.get(key)
        if numbers is None:
            numbers = self._arrays("documents", f"SELECT document FROM {{table}} WHERE {condition}", [value])[
                "document"
            ]
            self._cache.put(key, numbers, numbers.nbytes + len(value))
        return numbers

    def every(self, field: str, start: str = "") -> tuple[list[str], Array]:
        if field == "supersedes":
            return [], NO_POSTINGS.chunks
        sql = f"SELECT {field} AS value, document FROM {{table}} WHERE starts_with({field}, ?)"
        if field in LIST_FIELDS:
            items = f'SELECT lower(unnest("{field}")) AS value, document FROM {{table}}'
            sql = f"SELECT value, document FROM ({items}) WHERE starts_with(value, lower(?))"
        found = self._arrays("documents", sql, [start])
        return found["value"].tolist(), found["document"]

    def having(self, field: str) -> Array:
        if field in FILE_FIELDS:
            return NO_POSTINGS.chunks
        return self._arrays("documents", f"SELECT document FROM {{table}} WHERE {field} <> ''")["document"]

    def ids(self) -> list[str]:
        return [id for (id,) in self._rows("documents", "SELECT id FROM {table}")]

    def vector_names(self) -> Array:
        digests = (digest for (digest,) in self._rows("chunks", "SELECT digest FROM {table}"))
        return np.frombuffer(b"".join(digests), f"S{DIGEST_BYTES}")

    def chunks_by_term(self) -> dict[str, int]:
        return dict(self._rows("terms", "SELECT term, chunks FROM {table}"))

    def count_rows(self, table: str) -> int:
        return int(self._rows(table, "SELECT count(*) FROM {table}")[0][0])

    def open_for_search(self) -> None:
        self._store.each(self._store.path, [self.entry.files[t] for t in ("documents", "chunks", "terms", "postings")])

    def _bucket(self, number: int) -> tuple[dict[str, slice], Array, Array]:
        """The postings of the terms with this hash, and each term's rows of them."""
        key = (self.entry.files["postings"].path, number)
        bucket: tuple[dict[str, slice], Array, Array] | None = self._cache.get(key)
        if bucket is None:
            terms = self._arrays("terms", f"SELECT term, chunks FROM {{table}} WHERE bucket = {number}")
            sql = f"SELECT chunk, body, label, marks, follows FROM {{table}} WHERE bucket = {number}"
            chunks, *facts = self._arrays("postings", sql).values()
            ends = terms["chunks"].cumsum()
            rows = dict(zip(terms["term"], map(slice, (ends - terms["chunks"]).tolist(), ends.tolist()), strict=True))
            bucket = (rows, chunks, pack_facts(*facts))
            self._cache.put(key, bucket, 2 * chunks.nbytes + _TERM_OVERHEAD * len(rows))
        return bucket

    def _numbered(self, table: str, fields: Sequence[str], numbers: Sequence[int]) -> list[tuple[Any, ...]]:
        path, columns = self.entry.files[table].path, ", ".join(f'"{name}"' for name in fields)
        places = [divmod(number, PIECE_ROWS) for number in numbers]
        pieces = {piece: self._cache.get((path, piece)) for piece, _ in places}
        missing = sorted(piece for piece, rows in pieces.items() if rows is None)
        for start in range(0, len(missing), _PIECES_A_QUERY):
            firsts = [piece * PIECE_ROWS for piece in missing[start : start + _PIECES_A_QUERY]]
            where = " OR ".join(f"{table[:-1]} BETWEEN {first} AND {first + PIECE_ROWS - 1}" for first in firsts)
            rows = self._rows(table, f"SELECT {columns} FROM {{table}} WHERE {where}")
            if len(rows) != sum(min(PIECE_ROWS, getattr(self.entry, table) - first) for first in firsts):
                raise damaged(f"{path} has wrong rows")
            for position, first in enumerate(firsts):
                own = pieces[first // PIECE_ROWS] = rows[position * PIECE_ROWS : (position + 1) * PIECE_ROWS]
                text = sum(value.__sizeof__() for row in own for value in row if type(value) is str)
                self._cache.put((path, first // PIECE_ROWS), own, text + _ROW_OVERHEAD * len(own))
        return [pieces[piece][row] for piece, row in places]

    def _rows(self, table: str, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self._sql.rows(self._store.path(self.entry.files[table]), sql, parameters)

    def _arrays(self, table: str, sql: str, parameters: Sequence[object] = ()) -> dict[str, Array]:
        return self._sql.arrays(self._store.path(self.entry.files[table]), sql, parameters)
