"""One segment's tables, loaded in pieces on demand. A warm query touches only arrays and tuples."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from amberdex._errors import NoSemantics, UnusableIndex
from amberdex._format.manifest import REBUILD, SegmentEntry
from amberdex._format.tables import KINDS, PIECE_ROWS, ChunkRow, DocumentRow, Trait, bucket_of
from amberdex._store.cache import Cache
from amberdex._store.local import Store
from amberdex._store.parquet import ParquetReader
from amberdex._store.vectors import Vectors

Array = NDArray[Any]
Row = TypeVar("Row", DocumentRow, ChunkRow)

UNDATED = -(1 << 62)
_ROW_OVERHEAD = {"documents": 900, "chunks": 300}
_TERM_OVERHEAD = 200
_NUMBERED_BY = {"documents": "document", "chunks": "chunk"}
_PIECES_A_QUERY = 32


class Postings(NamedTuple):
    """Parallel arrays, in chunk order."""

    chunk: Array
    body: Array
    label: Array
    marks: Array
    follows: Array


class Layout(NamedTuple):
    """The numbers that ranking needs for every chunk, then for every document."""

    chunk_document: Array
    chunk_length: Array
    first_chunk: Array
    length: Array
    kind: Array
    traits: Array
    updated_at: Array
    conversation: Array
    thread: Array


class Segment:
    def __init__(self, entry: SegmentEntry, store: Store, parquet: ParquetReader, cache: Cache) -> None:
        self.entry = entry
        self.cache = cache
        self._store = store
        self._parquet = parquet

    def key(self, table: str) -> str:
        return self.entry.files[table].path

    @cached_property
    def layout(self) -> Layout:
        chunks = self._parquet.arrays(self._path("chunks"), "SELECT document, length FROM {table}")
        kinds = " ".join(f"WHEN '{kind}' THEN {code}" for code, kind in enumerate(KINDS))
        documents = self._parquet.arrays(
            self._path("documents"),
            f"SELECT (CASE kind {kinds} ELSE 0 END)::UTINYINT AS kind, traits, "
            f"coalesce(updated_at, {UNDATED}) AS updated_at, conversation, thread FROM {{table}}",
        )
        owner, length = chunks["document"], chunks["length"].astype(np.float32)
        first = np.concatenate([[0], np.flatnonzero(owner[1:] != owner[:-1]) + 1, [len(owner)]])
        whole = len(owner) == self.entry.chunks and len(documents["kind"]) == self.entry.documents
        if not (whole and np.array_equal(owner[first[:-1]], np.arange(self.entry.documents))):
            raise self.damaged("chunks")
        return Layout(owner.astype(np.intp), length, first, np.add.reduceat(length, first[:-1]), **documents)

    @cached_property
    def has_messages(self) -> bool:
        return bool((self.layout.kind == KINDS.index("message")).any())

    @cached_property
    def has_dates(self) -> bool:
        return bool((self.layout.updated_at != UNDATED).any())

    @cached_property
    def has_subagents(self) -> bool:
        return bool((self.layout.traits & Trait.SUBAGENT).any())

    @cached_property
    def vectors(self) -> Vectors:
        files = self.entry.files
        if "vectors" not in files:
            raise NoSemantics(f"Scope {self.entry.scope} has no vectors. {REBUILD}")
        try:
            sketch = self._path("sketch") if "sketch" in files else None
            return Vectors(self._path("vectors"), sketch, self.entry.chunks)
        except UnusableIndex as error:
            raise NoSemantics(str(error)) from error

    def postings(self, terms: Sequence[str]) -> list[Postings | None]:
        numbers = [bucket_of(term, self.entry.buckets) for term in terms]
        key = self.key("postings")
        buckets = {number: self.cache.get((key, number)) for number in numbers}
        for number in [number for number, bucket in buckets.items() if bucket is None]:
            buckets[number] = self._load_bucket(number)
        found: list[Postings | None] = []
        for term, number in zip(terms, numbers, strict=True):
            positions, ends, columns = buckets[number]
            position = positions.get(term)
            if position is None:
                found.append(None)
            else:
                rows = slice(ends[position], ends[position + 1])
                found.append(Postings._make([column[rows] for column in columns]))
        return found

    def documents(self, numbers: Iterable[int]) -> list[DocumentRow]:
        return self._rows("documents", DocumentRow, numbers)

    def chunks(self, numbers: Iterable[int]) -> list[ChunkRow]:
        return self._rows("chunks", ChunkRow, numbers)

    def documents_where(self, condition: str, parameters: Sequence[object]) -> Array:
        """The numbers of the documents that meet a SQL condition."""
        key = (self.key("documents"), condition, repr(parameters))
        numbers: Array | None = self.cache.get(key)
        if numbers is None:
            sql = f"SELECT document FROM {{table}} WHERE {condition}"
            numbers = self._parquet.arrays(self._path("documents"), sql, parameters)["document"]
            self.cache.put(key, numbers, numbers.nbytes + len(key[2]))
        return numbers

    def ids(self) -> list[str]:
        return [id for (id,) in self._parquet.rows(self._path("documents"), "SELECT id FROM {table}")]

    def chunks_by_term(self) -> dict[str, int]:
        return dict(self._parquet.rows(self._path("terms"), "SELECT term, chunks FROM {table}"))

    def count_rows(self, table: str) -> int:
        return int(self._parquet.rows(self._path(table), "SELECT count(*) FROM {table}")[0][0])

    def damaged(self, table: str) -> UnusableIndex:
        return UnusableIndex(f"The index is damaged: {self.key(table)} has wrong rows. {REBUILD}")

    def _path(self, role: str) -> Path:
        return self._store.path(self.entry.files[role])

    def _load_bucket(self, number: int) -> tuple[dict[str, int], Array, Postings]:
        where = f"FROM {{table}} WHERE bucket = {number}"
        terms = self._parquet.arrays(self._path("terms"), f"SELECT term, chunks {where}")
        arrays = self._parquet.arrays(self._path("postings"), f"SELECT {', '.join(Postings._fields)} {where}")
        columns = Postings(**arrays)
        ends = np.concatenate([[0], terms["chunks"].cumsum()])
        in_range = not len(columns.chunk) or 0 <= columns.chunk.min() <= columns.chunk.max() < self.entry.chunks
        if ends[-1] != len(columns.chunk) or not in_range:
            raise self.damaged("postings")
        bucket = (dict(zip(terms["term"].tolist(), range(len(ends)), strict=False)), ends, columns)
        size = sum(column.nbytes for column in columns) + _TERM_OVERHEAD * len(ends)
        self.cache.put((self.key("postings"), number), bucket, size)
        return bucket

    def _rows(self, table: str, row_type: type[Row], numbers: Iterable[int]) -> list[Row]:
        key = self.key(table)
        places = [divmod(number, PIECE_ROWS) for number in numbers]
        pieces = {piece: self.cache.get((key, piece)) for piece, _ in places}
        missing = sorted(piece for piece, rows in pieces.items() if rows is None)
        for start in range(0, len(missing), _PIECES_A_QUERY):
            pieces |= self._load_pieces(table, row_type._fields, missing[start : start + _PIECES_A_QUERY])
        return [row_type._make(pieces[piece][row]) for piece, row in places]

    def _load_pieces(self, table: str, fields: Sequence[str], pieces: list[int]) -> dict[int, list[tuple[Any, ...]]]:
        """In one query, since each costs a pass over the file's metadata."""
        firsts, columns = [piece * PIECE_ROWS for piece in pieces], ", ".join(f'"{name}"' for name in fields)
        where = " OR ".join(f"{_NUMBERED_BY[table]} BETWEEN {first} AND {first + PIECE_ROWS - 1}" for first in firsts)
        rows = self._parquet.rows(self._path(table), f"SELECT {columns} FROM {{table}} WHERE {where}")
        if len(rows) != sum(min(PIECE_ROWS, getattr(self.entry, table) - first) for first in firsts):
            raise self.damaged(table)
        loaded = {piece: rows[n * PIECE_ROWS : (n + 1) * PIECE_ROWS] for n, piece in enumerate(pieces)}
        for piece, own in loaded.items():
            text = sum(value.__sizeof__() for row in own for value in row if type(value) is str)
            self.cache.put((self.key(table), piece), own, text + _ROW_OVERHEAD[table] * len(own))
        return loaded
