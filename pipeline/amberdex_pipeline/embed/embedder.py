"""Queues the texts that have no vector yet, embeds them, and gives each segment its FAISS files."""

import hashlib
import marshal
import sys
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from amberdex._format.manifest import ModelEntry, SegmentEntry
from amberdex._format.vocabulary import DIGEST_BYTES
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.commit.folder import IndexFolder
from amberdex_pipeline.embed.local import Embedded, Texts
from amberdex_pipeline.embed.log import DIGEST, VectorLog
from amberdex_pipeline.embed.retired import Retired, forget_oldest
from amberdex_pipeline.embed.stored import StoredVectors

Executor = Callable[[LocalModel, Iterator[Texts]], Iterator[Embedded]]

_BATCH_TEXTS = 8
_LOG_SECONDS = 30


class Embedder:
    def __init__(self, model: LocalModel, entry: ModelEntry, folder: IndexFolder) -> None:
        self.chunks_to_embed = 0
        self._model = model
        self._folder = folder
        self._identity = _identity(entry)
        self._vector_bytes = _vector_bytes(entry)
        self._journal = VectorLog(folder.work / f"{self._identity.hex()}.vectors", self._vector_bytes)
        self._queue = folder.scratch / "queue"
        self._queued: set[bytes] = set()
        self._batch: Texts = ([], [])

    def order(self, text: str) -> bytes:
        """Queue the text unless its vector is stored, and return the vector's name."""
        name = hashlib.sha256(self._identity + text.encode()).digest()[:DIGEST_BYTES]
        if name not in self._stored:
            self._enqueue(name, text)
        return name

    def _enqueue(self, name: bytes, text: str) -> None:
        self.chunks_to_embed += 1
        if name not in self._queued:
            self._queued.add(name)
            self._batch[0].append(name)
            self._batch[1].append(text)
            if len(self._batch[0]) == _BATCH_TEXTS:
                self._spool()

    def embed_queue(self, executor: Executor, *, progress: bool) -> None:
        total, self._queued = len(self._queued), set()
        if not total:
            return
        from tqdm import tqdm

        self._spool()
        pace = {} if sys.stderr.isatty() else {"delay": _LOG_SECONDS, "mininterval": _LOG_SECONDS}
        with tqdm(total=total, desc="Embedding", unit=" chunks", leave=False, disable=not progress, **pace) as bar:
            for digests, vectors in executor(self._model, self._batches()):
                rows = np.frombuffer(b"".join(vectors), np.uint8).reshape(-1, self._vector_bytes)
                self._journal.append(np.array(digests, DIGEST), rows)
                bar.update(len(digests))
        del self._stored

    def with_vectors(self, segment: SegmentEntry) -> SegmentEntry:
        from amberdex._format.vectors import write_vectors

        vectors = self._stored.vectors(self._folder.open(segment).vector_names())
        written = write_vectors(vectors, segment.chunks, self._model.settings.dimension, self._folder.scratch)
        return segment._replace(
            files=segment.files | {role: self._folder.adopt(*file) for role, file in written.items()}
        )

    @cached_property
    def _stored(self) -> StoredVectors:
        retired = Retired(self._folder.path, self._identity, self._vector_bytes)
        return StoredVectors(self._folder, self._reusable, [self._journal, *retired.logs()], self._vector_bytes)

    @cached_property
    def _reusable(self) -> list[SegmentEntry]:
        previous = self._folder.previous
        if not previous or not previous.model or _identity(previous.model) != self._identity:
            return []
        return _with_intact_vectors(previous.segments, self._folder)

    def _spool(self) -> None:
        with self._queue.open("ab") as stream:
            marshal.dump(self._batch, stream)
        self._batch = ([], [])

    def _batches(self) -> Iterator[Texts]:
        with self._queue.open("rb") as stream:
            while stream.peek(1):
                yield marshal.load(stream)


def retire_unused(folder: IndexFolder, segments: list[SegmentEntry]) -> None:
    """Keep those vectors of the last build that the new segments do not have."""
    forget_oldest(folder.path)
    previous = folder.previous
    if not previous or not previous.model:
        return
    replaced = _with_intact_vectors(_not_among(previous.segments, segments), folder)
    if not replaced:
        return
    size = _vector_bytes(previous.model)
    retired = Retired(folder.path, _identity(previous.model), size)
    written = [segment for segment in _not_among(segments, previous.segments) if "vectors" in segment.files]
    elsewhere = [*(folder.open(segment).vector_names() for segment in written), np.empty(0, DIGEST)]
    retired.add(StoredVectors(folder, replaced, [], size).others_than(np.concatenate(elsewhere)))


def _not_among(segments: list[SegmentEntry], others: list[SegmentEntry]) -> list[SegmentEntry]:
    tables = {other.files["chunks"] for other in others}
    return [segment for segment in segments if segment.files["chunks"] not in tables]


def _with_intact_vectors(segments: list[SegmentEntry], folder: IndexFolder) -> list[SegmentEntry]:
    return [s for s in segments if all(folder.has_intact(s.files[role]) for role in ("chunks", "vectors"))]


def _vector_bytes(entry: ModelEntry) -> int:
    return 2 * entry.settings.dimension


def _identity(entry: ModelEntry) -> bytes:
    """Everything that decides a document's vector."""
    settings, files = entry.settings, entry.files
    parts = (files["onnx"].sha256, files["tokenizer"].sha256, settings.pooling, settings.document_prefix)
    return hashlib.sha256(repr(parts).encode()).digest()[:DIGEST_BYTES]
