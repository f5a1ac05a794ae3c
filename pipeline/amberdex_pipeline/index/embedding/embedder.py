"""Gives written segments their vectors: stored ones where there are any, and new final vectors or drafts."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from amberdex._core.errors import AmberdexError
from amberdex._core.format.array import Array
from amberdex._core.format.chunks import Chunks, write_drafts
from amberdex._core.format.manifest import Drafting, ModelEntry, SegmentEntry
from amberdex._core.format.notes import read_note
from amberdex._core.format.vocabulary import DIGEST_BYTES
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.common.cache import ERASURE_NOTE, Cache
from amberdex_pipeline.common.lock import Overtaken
from amberdex_pipeline.index.embedding.local import Executor, Texts
from amberdex_pipeline.index.embedding.stored import (
    BATCH,
    DIGEST,
    CachedVectors,
    Shelf,
    StoredVectors,
    as_bytes,
    as_rows,
)
from amberdex_pipeline.index.folder import IndexFolder

if TYPE_CHECKING:
    from amberdex_pipeline.index.embedding.drafter import Drafter

_BATCH_TEXTS = 8
_TEXTS_READ_AT_ONCE = 512


class Missing(NamedTuple):
    """Each table with the chunks to embed. The tables are open, so another writer may prune their files."""

    tables: list[tuple[Chunks, Array]]
    chunks: int
    # Chunks of one text are embedded once.
    texts: int


class Embedder:
    def __init__(self, model: LocalModel, entry: ModelEntry, folder: IndexFolder) -> None:
        self._model = model
        self._folder = folder
        self._identity = identity_of(entry)
        self._size = _vector_bytes(entry)
        self._cache = Cache.of(folder.path)

    def missing(self, segments: list[SegmentEntry], other_indexes: list[Path]) -> Missing:
        """The chunks that have no final vector, after taking what the project's other indexes have."""
        names = np.concatenate([np.empty(0, DIGEST), *map(self._names, segments)])
        lacking = self._without_finals(names)
        for index in other_indexes if len(lacking) else ():
            with suppress(AmberdexError, OSError):  # its own builder may be pruning it
                self._borrow(names[lacking], IndexFolder(index))
            del self._finals
            lacking = lacking[self._without_finals(names[lacking])]
        firsts = np.sort(lacking[np.unique(names[lacking], return_index=True)[1]])
        starts = np.cumsum([0, *(segment.chunks for segment in segments)])
        edges = firsts.searchsorted(starts)
        shares = [(segment, firsts[edges[n] : edges[n + 1]] - starts[n]) for n, segment in enumerate(segments)]
        tables = [(self._folder.open(segment).chunk_table, chunks) for segment, chunks in shares if len(chunks)]
        return Missing(tables, len(lacking), len(firsts))

    def embed(self, missing: Missing, executor: Executor) -> Iterator[int]:
        """Into the cache, where the next build finds them. It needs no lock, and yields the size of each batch."""
        batches = (batch for table, chunks in missing.tables for batch in _batches(table, chunks))
        erasure = read_note(self._folder.path, ERASURE_NOTE).get("begun")
        for names, vectors in executor(self._model, batches):
            if read_note(self._folder.path, ERASURE_NOTE).get("begun") != erasure:  # these may be of removed text
                raise Overtaken(self._folder.path)
            self._cache.put("vectors", dict(zip(names, vectors, strict=True)))
            vars(self).pop("_finals", None)
            yield len(names)

    def with_vectors(self, segment: SegmentEntry, advance: Callable[[int], object]) -> SegmentEntry:
        """A chunk without a stored final vector gets a draft."""
        from amberdex._core.format.vectors import write_vectors

        names = self._names(segment)
        draft_chunks = self._without_finals(names)
        if "vectors" in segment.files and len(draft_chunks) == segment.drafts:
            return segment
        batches = (self._vectors(segment, names[at : at + BATCH], at, advance) for at in range(0, len(names), BATCH))
        written = write_vectors(batches, segment.chunks, self._model.settings.dimension, self._folder.scratch)
        if len(draft_chunks):
            written["drafts"] = write_drafts(draft_chunks, self._folder.scratch)
        files = {role: file for role, file in segment.files.items() if role != "drafts"}
        files |= {role: self._folder.adopt(*file) for role, file in written.items()}
        return segment._replace(files=files, drafts=len(draft_chunks))

    def drafting(self) -> Drafting:
        from amberdex._core.format.vectors import write_matrix

        if self._earlier_drafting:
            return self._earlier_drafting
        whitening = self._folder.adopt(*write_matrix(self._drafter.whitening, self._folder.scratch / "whitening.faiss"))
        return Drafting(whitening)

    def _without_finals(self, names: Array) -> Array:
        lacking = np.arange(len(names))
        for stored in self._finals:
            lacking = lacking[~stored.has(names[lacking])]
        return lacking

    def _borrow(self, names: Array, other: IndexFolder) -> None:
        parts = (
            _with_intact_vectors(other.previous.stored, other) if self._is_model_of(other) and other.previous else []
        )
        stored = StoredVectors([Shelf.of_segment(other, part, self._size, drafts=False) for part in parts], self._size)
        found = np.unique(names[stored.has(names)])
        for start in range(0, len(found), BATCH):
            self._cache.put("vectors", as_rows(found[start : start + BATCH], stored.read(found[start : start + BATCH])))

    def _is_model_of(self, folder: IndexFolder) -> bool:
        return bool(folder.previous and folder.previous.model and identity_of(folder.previous.model) == self._identity)

    def _vectors(
        self, segment: SegmentEntry, names: Array, first_chunk: int, advance: Callable[[int], object]
    ) -> Array:
        vectors = np.empty((len(names), self._size), np.uint8)
        lacking = np.arange(len(names))
        for stored in (*self._finals, self._drafts):
            found = stored.has(names[lacking])
            if found.any():
                vectors[lacking[found]] = stored.read(names[lacking[found]])
            lacking = lacking[~found]
        if len(lacking):
            rows = self._folder.open(segment).chunk_table.read_whole((lacking + first_chunk).tolist())
            vectors[lacking] = self._drafter.drafts([row.embedded_text for row in rows])
        advance(len(names))
        return vectors

    def _names(self, segment: SegmentEntry) -> Array:
        return self._folder.open(segment).vector_names()

    @cached_property
    def _drafter(self) -> "Drafter":
        from amberdex_pipeline.index.embedding.drafter import Drafter

        return Drafter(self._model, self._identity)

    @cached_property
    def _finals(self) -> list[StoredVectors | CachedVectors]:
        return [self._in_the_index, CachedVectors(self._cache, "vectors"), CachedVectors(self._cache, "retired")]

    @cached_property
    def _in_the_index(self) -> StoredVectors:
        shelves = [Shelf.of_segment(self._folder, part, self._size, drafts=False) for part in self._reusable]
        return StoredVectors(shelves, self._size)

    @cached_property
    def _drafts(self) -> StoredVectors:
        parts = [part for part in self._reusable if part.drafts] if self._earlier_drafting else []
        return StoredVectors(
            [Shelf.of_segment(self._folder, part, self._size, drafts=True) for part in parts], self._size
        )

    @cached_property
    def _earlier_drafting(self) -> Drafting | None:
        drafting = self._folder.previous.drafting if self._folder.previous and self._reusable else None
        return drafting if drafting and self._folder.has_intact(drafting.whitening) else None

    @cached_property
    def _reusable(self) -> list[SegmentEntry]:
        previous = self._folder.previous
        return (
            _with_intact_vectors(previous.stored, self._folder) if previous and self._is_model_of(self._folder) else []
        )


def retire_unused(folder: IndexFolder, stored: list[SegmentEntry]) -> None:
    """The cache gains the final vectors that the new segments drop from the index."""
    cache, previous = Cache.of(folder.path), folder.previous
    if previous and previous.model and (replaced := _with_intact_vectors(_not_among(previous.stored, stored), folder)):
        size = _vector_bytes(previous.model)
        finals = StoredVectors([Shelf.of_segment(folder, segment, size, drafts=False) for segment in replaced], size)
        for names, vectors in finals.others_than(_new_names(folder, stored)):
            cache.put("retired", as_rows(names, vectors))
    cache.forget_old_vectors()


def forget_used(folder: IndexFolder, stored: list[SegmentEntry]) -> None:
    """Once the new segments are committed, the cache need not have their final vectors too."""
    cache = Cache.of(folder.path)
    if waiting := cache.keys("vectors"):
        before = {part.files.get("vectors") for part in folder.previous.stored} if folder.previous else set()
        for segment in (folder.open(part) for part in stored if part.files.get("vectors") not in {None, *before}):
            finals = np.delete(segment.vector_names(), segment.drafts())
            cache.put("vectors", {}, without=waiting.intersection(as_bytes(finals)))


def _new_names(folder: IndexFolder, stored: list[SegmentEntry]) -> Array:
    written = [s for s in _not_among(stored, folder.previous.stored if folder.previous else []) if "vectors" in s.files]
    return np.concatenate([np.empty(0, DIGEST), *(folder.open(segment).vector_names() for segment in written)])


def _batches(table: Chunks, chunks: Array) -> Iterator[Texts]:
    for start in range(0, len(chunks), _TEXTS_READ_AT_ONCE):
        rows = table.read_whole(chunks[start : start + _TEXTS_READ_AT_ONCE].tolist())
        for at in range(0, len(rows), _BATCH_TEXTS):
            batch = rows[at : at + _BATCH_TEXTS]
            yield [row.digest or b"" for row in batch], [row.embedded_text for row in batch]


def identity_of(entry: ModelEntry) -> bytes:
    """Everything that decides a document's vector."""
    settings, files = entry.settings, entry.files
    parts = (files["onnx"].sha256, files["tokenizer"].sha256, settings.pooling, settings.document_prefix)
    return hashlib.sha256(repr(parts).encode()).digest()[:DIGEST_BYTES]


def _not_among(segments: list[SegmentEntry], others: list[SegmentEntry]) -> list[SegmentEntry]:
    tables = {other.files["chunks"] for other in others}
    return [segment for segment in segments if segment.files["chunks"] not in tables]


def _with_intact_vectors(segments: list[SegmentEntry], folder: IndexFolder) -> list[SegmentEntry]:
    roles = ("chunks", "vectors", "drafts")
    return [s for s in segments if all(folder.has_intact(s.files[role]) for role in roles if role in s.files)]


def _vector_bytes(entry: ModelEntry) -> int:
    return 2 * entry.settings.dimension
