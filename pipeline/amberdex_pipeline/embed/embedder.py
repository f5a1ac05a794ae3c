"""Queues the texts that have no vector yet, embeds them, and gives each segment its FAISS files."""

import hashlib
import marshal
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from tqdm import tqdm

from amberdex._format.manifest import ModelEntry, SegmentEntry
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.commit.folder import IndexFolder
from amberdex_pipeline.embed.known import Journal, KnownVectors, digests_of
from amberdex_pipeline.embed.local import Embedded, Texts
from amberdex_pipeline.index.parquet import DIGEST_BYTES

Executor = Callable[[LocalModel, Iterator[Texts]], Iterator[Embedded]]

_BATCH_TEXTS = 8
_LOG_SECONDS = 30


class Embedder:
    def __init__(self, model: LocalModel, entry: ModelEntry, folder: IndexFolder) -> None:
        self.chunks_to_embed = 0
        self._model = model
        self._folder = folder
        self._identity = _identity(entry)
        self._journal = Journal(folder.work / f"{self._identity.hex()}.journal", 2 * model.settings.dimension)
        self._queue = folder.scratch / "queue"
        self._queued: set[bytes] = set()
        self._batch: Texts = ([], [])

    def digest_of(self, text: str) -> bytes:
        """The name of the text's vector under this model. A new text is queued."""
        digest = hashlib.sha256(self._identity + text.encode()).digest()[:DIGEST_BYTES]
        if digest not in self._known:
            self.chunks_to_embed += 1
            if digest not in self._queued:
                self._queued.add(digest)
                self._batch[0].append(digest)
                self._batch[1].append(text)
                if len(self._batch[0]) == _BATCH_TEXTS:
                    self._spool()
        return digest

    def embed_queue(self, executor: Executor, *, progress: bool) -> None:
        total, self._queued = len(self._queued), set()
        if not total:
            return
        self._spool()
        pace = {} if sys.stderr.isatty() else {"delay": _LOG_SECONDS, "mininterval": _LOG_SECONDS}
        with tqdm(total=total, desc="Embedding", unit=" chunks", leave=False, disable=not progress, **pace) as bar:
            for digests, vectors in executor(self._model, self._batches()):
                self._journal.append(digests, vectors)
                bar.update(len(digests))
        del self._known

    def with_vectors(self, segment: SegmentEntry) -> SegmentEntry:
        from amberdex_pipeline.index.vectors import write_vectors

        vectors = self._known.vectors(digests_of(self._folder.path, segment))
        files = write_vectors(vectors, segment.chunks, self._model.settings.dimension, self._folder)
        return replace(segment, files=segment.files | files)

    @cached_property
    def _known(self) -> KnownVectors:
        return KnownVectors(self._folder.path, self._reusable, self._journal)

    @cached_property
    def _reusable(self) -> list[SegmentEntry]:
        previous = self._folder.previous
        if not previous or not previous.model or _identity(previous.model) != self._identity:
            return []
        return [
            segment
            for segment in previous.segments
            if all(self._folder.has_intact(segment.files[role]) for role in ("chunks", "vectors"))
        ]

    def _spool(self) -> None:
        with self._queue.open("ab") as stream:
            marshal.dump(self._batch, stream)
        self._batch = ([], [])

    def _batches(self) -> Iterator[Texts]:
        with self._queue.open("rb") as stream:
            while stream.peek(1):
                yield marshal.load(stream)


def _identity(entry: ModelEntry) -> bytes:
    """Everything that decides a document's vector."""
    settings, files = entry.settings, entry.files
    parts = (files["onnx"].sha256, files["tokenizer"].sha256, settings.pooling, settings.document_prefix)
    return hashlib.sha256(repr(parts).encode()).digest()[:DIGEST_BYTES]
