"""Vectors that need no computing: those of the previous build, and those in this build's journal."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from amberdex._format.manifest import SegmentEntry
from amberdex_pipeline.index.parquet import DIGEST_BYTES

DIGEST = np.dtype(f"S{DIGEST_BYTES}")
_BATCH = 8192


class _Run(NamedTuple):
    """Vectors at regular distances in a file."""

    path: Path
    offset: int
    stride: int
    digests: NDArray[Any]


def digests_of(index: Path, segment: SegmentEntry) -> NDArray[Any]:
    with (index / segment.files["chunks"].path).open("rb") as stream:
        batches = pq.ParquetFile(stream).iter_batches(columns=["digest"])
        return np.frombuffer(b"".join(b"".join(batch[0].to_pylist()) for batch in batches), dtype=DIGEST)


class Journal:
    """Digests and vectors, appended as they are finished, so that an interrupted build loses almost none."""

    def __init__(self, path: Path, vector_bytes: int) -> None:
        self.path = path
        self.record = np.dtype([("digest", DIGEST), ("vector", np.uint8, vector_bytes)])

    def append(self, digests: list[bytes], vectors: list[bytes]) -> None:
        with self.path.open("ab") as stream:
            size = stream.tell()
            if torn := size % self.record.itemsize:
                stream.truncate(size - torn)
            stream.write(b"".join(digest + vector for digest, vector in zip(digests, vectors, strict=True)))

    def digests(self) -> NDArray[Any]:
        found = [np.empty(0, DIGEST)]
        if self.path.exists():
            with self.path.open("rb") as stream:
                while data := stream.read(_BATCH * self.record.itemsize):
                    found.append(np.frombuffer(data, self.record, len(data) // self.record.itemsize)["digest"].copy())
        return np.concatenate(found)


class KnownVectors:
    """Only the digests are held in memory; vectors are read from where they lie."""

    def __init__(self, index: Path, segments: list[SegmentEntry], journal: Journal) -> None:
        self._size = size = journal.record.itemsize - DIGEST_BYTES
        runs = [_Run(journal.path, DIGEST_BYTES, journal.record.itemsize, journal.digests())]
        for segment in segments:
            file = segment.files["vectors"]  # a flat FAISS index ends with its codes
            runs.append(_Run(index / file.path, file.size - segment.chunks * size, size, digests_of(index, segment)))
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
