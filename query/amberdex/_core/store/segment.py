"""One segment, as the search sees it: arrays and rows, read in place from its files."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from amberdex._core.errors import REBUILD, NoSemantics, UnusableIndex
from amberdex._core.format.array import Array
from amberdex._core.format.chunks import ChunkRow, Chunks, read_drafts
from amberdex._core.format.documents import DocumentFacts, DocumentRow, Documents
from amberdex._core.format.lookups import Lookups
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.postings import Postings, PostingsTable
from amberdex._core.format.terms import Terms
from amberdex._core.format.vocabulary import EXACT_UP_TO
from amberdex._core.store.local import Files
from amberdex._core.store.threads import lazy

if TYPE_CHECKING:
    from amberdex._core.format.vectors import ExactVectors, Sketch

_ATTRIBUTES = {
    "documents": "document_table",
    "chunks": "chunk_table",
    "terms": "_terms",
    "postings": "_postings",
    "lookups": "_lookups",
}


class Segment:
    def __init__(self, entry: SegmentEntry, store: Files, dimension: int) -> None:
        self.entry = entry
        self._store = store
        self._dimension = dimension

    def facts(self) -> tuple[DocumentFacts, Array]:
        """Of every document, and the length of every chunk."""
        return self.document_table.facts(), self.chunk_table.lengths()

    def postings(self, terms: Sequence[str]) -> list[Postings]:
        return self._postings.read(self._terms.find(terms))

    def words_starting(self, prefix: str) -> list[str]:
        return self._terms.words_starting(prefix)

    def words_among(self, wanted: Collection[str]) -> list[str]:
        return self._terms.words_among(wanted)

    def among_the_removed(self, terms: Sequence[str]) -> set[str]:
        """The terms that a document had whose words the dictionary still lists."""
        return set()

    def documents(self, numbers: Sequence[int]) -> list[DocumentRow]:
        return self.document_table.read(numbers)

    def chunks(self, numbers: Sequence[int]) -> list[ChunkRow]:
        return self.chunk_table.read(numbers)

    def texts(self, numbers: Sequence[int]) -> list[str]:
        return self.chunk_table.read_texts(numbers)

    def declared(self, numbers: Sequence[int]) -> list[list[str]]:
        return self.chunk_table.declared(numbers)

    def lookup(self, field: str, value: str) -> Array:
        return self._lookups.find(field, value)

    def every(self, field: str, start: str = "", among: Array | None = None) -> tuple[list[str], Array]:
        return self._lookups.every(field, start, among)

    def having(self, field: str) -> Array:
        return self._lookups.having(field)

    def ids(self) -> list[str]:
        return self.document_table.ids()

    def digests(self) -> Array:
        """A row for each document."""
        return self.document_table.digests().view(np.uint64).reshape(self.entry.documents, -1)

    def vector_names(self) -> Array:
        return self.chunk_table.digests()

    def count_rows(self, table: str) -> int:
        rows: int = getattr(self, _ATTRIBUTES[table]).rows
        return rows

    def open_for_search(self) -> None:
        """From an origin, the tables' directories arrive in one round and not in four."""
        self._store.each(self.count_rows, ("documents", "chunks", "terms", "postings"))

    def drafts(self) -> Array:
        """The chunks whose vectors are drafts."""
        file = self.entry.files.get("drafts")
        return read_drafts(self._store.open(file)) if file else np.empty(0, np.int32)

    def open_vectors(self) -> None:
        _ = self.vectors

    def vector_codes(self, chunks: Array) -> Array:
        exact = self.vectors[0]
        try:
            return exact.codes(chunks)
        except UnusableIndex as error:
            raise NoSemantics(str(error)) from error

    def near(self, vector: Array, count: int, allowed: Array | None) -> Array:
        """Allowed chunks in rising order: the sketch's `count` nearest, or all where there are few."""
        sketch, size = self.vectors[1], self.entry.chunks
        if sketch and (size if allowed is None else np.count_nonzero(allowed)) > max(EXACT_UP_TO, count):
            return np.sort(sketch.nearest(vector, count, allowed))
        return np.arange(size) if allowed is None else allowed.nonzero()[0]

    @lazy
    def vectors(self) -> tuple["ExactVectors", "Sketch | None"]:
        from amberdex._core.format.vectors import ExactVectors, Sketch  # a lexical search does without FAISS

        if "vectors" not in self.entry.files:
            raise NoSemantics(f"Scope {self.entry.scope} has no vectors. {REBUILD}")
        files = [self.entry.files[role] for role in ("vectors", "sketch") if role in self.entry.files]
        shape = (self.entry.chunks, self._dimension)
        try:
            exact, *sketch = self._store.each(self._store.open, files)
            return ExactVectors(exact, *shape), Sketch(sketch[0], *shape) if sketch else None
        except UnusableIndex as error:
            raise NoSemantics(str(error)) from error

    @lazy
    def document_table(self) -> Documents:
        return Documents(self._store.open(self.entry.files["documents"]))

    @lazy
    def chunk_table(self) -> Chunks:
        return Chunks(self._store.open(self.entry.files["chunks"]))

    @lazy
    def _terms(self) -> Terms:
        return Terms(self._store.open(self.entry.files["terms"]))

    @lazy
    def _postings(self) -> PostingsTable:
        return PostingsTable(self._store.open(self.entry.files["postings"]))

    @lazy
    def _lookups(self) -> Lookups:
        return Lookups(self._store.open(self.entry.files["lookups"]))
