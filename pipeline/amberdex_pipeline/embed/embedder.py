"""Gives written segments their vectors: stored ones where there are any, and new final vectors or drafts."""

import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from amberdex._format import drafts
from amberdex._format.array import Array
from amberdex._format.manifest import Drafting, ModelEntry, SegmentEntry
from amberdex._format.parquet import TableWriter
from amberdex._format.vocabulary import DIGEST_BYTES
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.commit.folder import IndexFolder
from amberdex_pipeline.embed.local import Executor, Texts
from amberdex_pipeline.embed.log import DIGEST, VectorLog
from amberdex_pipeline.embed.retired import Retired, forget_oldest
from amberdex_pipeline.embed.stored import BATCH, Shelf, StoredVectors
from amberdex_pipeline.progress import Progress

if TYPE_CHECKING:
    from amberdex_pipeline.embed.drafter import Drafter

_BATCH_TEXTS = 8
_TEXTS_READ_AT_ONCE = 512


class Embedder:
    def __init__(self, model: LocalModel, entry: ModelEntry, folder: IndexFolder) -> None:
        self._model = model
        self._folder = folder
        self._identity = identity_of(entry)
        self._size = _vector_bytes(entry)
        self._journal = VectorLog(folder.work / f"{self._identity.hex()}.vectors", self._size)

    def unfinished(self, segments: list[SegmentEntry]) -> int:
        """How many of their chunks have no final vector yet."""
        return sum(int((~self._finals.has(self._names(segment))).sum()) for segment in segments)

    def embed(self, segments: list[SegmentEntry], executor: Executor, progress: Progress) -> None:
        """Each vector goes to the journal at once, from which an interrupted build resumes."""
        missing = self.missing(segments)
        if total := sum(len(chunks) for _, chunks in missing):
            with progress.counting("Embedding", total, "chunks") as advance:
                for names, vectors in self.embedded(missing, executor):
                    self._journal.append(names, vectors)
                    advance(len(names))
            del self._finals

    def embedded(self, missing: list[tuple[SegmentEntry, Array]], executor: Executor) -> Iterator[tuple[Array, Array]]:
        batches = (batch for segment, chunks in missing for batch in self._batches(segment, chunks))
        for names, vectors in executor(self._model, batches):
            yield np.array(names, DIGEST), np.frombuffer(b"".join(vectors), np.uint8).reshape(-1, self._size)

    def set_aside(self, batches: Iterator[tuple[Array, Array]]) -> None:
        """Where the next build finds them. This needs no lock."""
        Retired(self._folder.path, self._identity, self._size).add(batches)

    def with_vectors(self, segment: SegmentEntry, advance: Callable[[int], object]) -> SegmentEntry:
        """A chunk without a stored final vector gets a draft."""
        from amberdex._format.vectors import write_vectors

        names = self._names(segment)
        draft_chunks = (~self._finals.has(names)).nonzero()[0]
        if "vectors" in segment.files and len(draft_chunks) == segment.drafts:
            return segment
        batches = (self._vectors(segment, names[at : at + BATCH], at, advance) for at in range(0, len(names), BATCH))
        written = write_vectors(batches, segment.chunks, self._model.settings.dimension, self._folder.scratch)
        if len(draft_chunks):
            table = TableWriter(drafts.SCHEMA, self._folder.scratch / "drafts.parquet")
            drafts.write_drafts(table, draft_chunks)
            written["drafts"] = (table.path, table.finish())
        files = {role: file for role, file in segment.files.items() if role != "drafts"}
        files |= {role: self._folder.adopt(*file) for role, file in written.items()}
        return segment._replace(files=files, drafts=len(draft_chunks))

    def drafting(self) -> Drafting:
        from amberdex._format.vectors import write_matrix

        if self._earlier_drafting:
            return self._earlier_drafting
        whitening = self._folder.adopt(*write_matrix(self._drafter.whitening, self._folder.scratch / "whitening.faiss"))
        return Drafting(whitening)

    def missing(self, segments: list[SegmentEntry]) -> list[tuple[SegmentEntry, Array]]:
        """For each segment, the chunks whose text has no final vector and has not come before."""
        names = np.concatenate([np.empty(0, DIGEST), *map(self._names, segments)])
        lacking = (~self._finals.has(names)).nonzero()[0]
        firsts = np.sort(lacking[np.unique(names[lacking], return_index=True)[1]])
        starts = np.cumsum([0, *(segment.chunks for segment in segments)])
        edges = firsts.searchsorted(starts)
        return [(segment, firsts[edges[n] : edges[n + 1]] - starts[n]) for n, segment in enumerate(segments)]

    def _batches(self, segment: SegmentEntry, chunks: Array) -> Iterator[Texts]:
        for start in range(0, len(chunks), _TEXTS_READ_AT_ONCE):
            rows = self._folder.open(segment).chunk_table.read_whole(
                chunks[start : start + _TEXTS_READ_AT_ONCE].tolist()
            )
            for at in range(0, len(rows), _BATCH_TEXTS):
                batch = rows[at : at + _BATCH_TEXTS]
                yield [row.digest or b"" for row in batch], [row.embedded_text for row in batch]

    def _vectors(
        self, segment: SegmentEntry, names: Array, first_chunk: int, advance: Callable[[int], object]
    ) -> Array:
        vectors = np.empty((len(names), self._size), np.uint8)
        lacking = np.arange(len(names))
        for stored in (self._finals, self._drafts):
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
        from amberdex_pipeline.embed.drafter import Drafter

        return Drafter(self._model, self._identity)

    @cached_property
    def _finals(self) -> StoredVectors:
        logs = [self._journal, *Retired(self._folder.path, self._identity, self._size).logs()]
        shelves = [Shelf.of_segment(self._folder, part, self._size, drafts=False) for part in self._reusable]
        return StoredVectors([*shelves, *map(Shelf.of_log, logs)], self._size)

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
        if not previous or not previous.model or identity_of(previous.model) != self._identity:
            return []
        return _with_intact_vectors(previous.stored, self._folder)


def retire_unused(folder: IndexFolder, stored: list[SegmentEntry]) -> None:
    """Keep those final vectors of the last build that the new segments' files do not have."""
    forget_oldest(folder.path)
    previous = folder.previous
    if not previous or not previous.model:
        return
    replaced = _with_intact_vectors(_not_among(previous.stored, stored), folder)
    if not replaced:
        return
    size = _vector_bytes(previous.model)
    written = [segment for segment in _not_among(stored, previous.stored) if "vectors" in segment.files]
    staying = np.concatenate([np.empty(0, DIGEST), *(folder.open(segment).vector_names() for segment in written)])
    finals = StoredVectors([Shelf.of_segment(folder, segment, size, drafts=False) for segment in replaced], size)
    Retired(folder.path, identity_of(previous.model), size).add(finals.others_than(staying))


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
