"""Vectors that need no computing: those in the segments of the last build, and those in logs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amberdex._format.manifest import SegmentEntry
from amberdex._format.vocabulary import DIGEST_BYTES
from amberdex_pipeline.commit.folder import IndexFolder
from amberdex_pipeline.embed.log import VectorLog

_BATCH = 8192


class _Run(NamedTuple):
    """Vectors at regular distances in a file."""

    path: Path
    offset: int
    stride: int
    digests: NDArray[Any]


class StoredVectors:
    """Only the digests are held in memory; vectors are read from where they lie."""

    def __init__(self, folder: IndexFolder, segments: list[SegmentEntry], logs: list[VectorLog], size: int) -> None:
        """`size` is that of one vector, in bytes."""
        self._size = size
        runs = [_Run(log.path, DIGEST_BYTES, log.record.itemsize, log.digests()) for log in logs]
        for segment in segments:
            file = segment.files["vectors"]  # a flat FAISS index ends with its codes
            end = file.guide.offset if file.guide else file.size
            runs.append(
                _Run(folder.path / file.path, end - segment.chunks * size, size, folder.open(segment).vector_names())
            )
        self._paths = [run.path for run in runs]
        digests = np.concatenate([run.digests for run in runs])
        order = digests.argsort()
        self._digests = digests[order]
        self._files = np.repeat(np.arange(len(runs)), [len(run.digests) for run in runs])[order]
        self._offsets = np.concatenate([r.offset + r.stride * np.arange(len(r.digests)) for r in runs])[order]

    def __contains__(self, digest: bytes) -> bool:
        position = self._digests.searchsorted(digest)
        # numpy drops a byte string's trailing zeros.
        return bool(position < len(self._digests) and self._digests[position] == digest.rstrip(b"\0"))

    def others_than(self, digests: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[np.uint8]]]:
        others = np.setdiff1d(self._digests, digests)
        for start in range(0, len(others), _BATCH):
            batch = others[start : start + _BATCH]
            yield batch, next(self.vectors(batch))

    def vectors(self, digests: NDArray[Any]) -> Iterator[NDArray[np.uint8]]:
        for start in range(0, len(digests), _BATCH):
            positions = self._digests.searchsorted(digests[start : start + _BATCH])
            files, offsets = self._files[positions], self._offsets[positions]
            batch = np.empty((len(positions), self._size), dtype=np.uint8)
            for file in np.unique(files):
                with self._paths[file].open("rb", buffering=0) as stream:
                    for row in np.flatnonzero(files == file):
                        stream.seek(offsets[row])
                        stream.readinto(batch[row].data)
            yield batch
