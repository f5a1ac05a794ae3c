"""Vectors that need no computing: those in the segments of the last build, and those in the cache."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.vocabulary import DIGEST_BYTES
from amberdex_pipeline.common.cache import Cache, Table
from amberdex_pipeline.index.folder import IndexFolder

BATCH = 8192
DIGEST = np.dtype(f"S{DIGEST_BYTES}")


class Shelf(NamedTuple):
    """Vectors in one file: their names, and in parallel where each starts."""

    path: Path
    names: Array
    offsets: Array

    @classmethod
    def of_segment(cls, folder: IndexFolder, entry: SegmentEntry, size: int, *, drafts: bool) -> "Shelf":
        """Its drafts, or its final vectors. A flat FAISS index ends with its codes."""
        segment, file = folder.open(entry), entry.files["vectors"]
        is_wanted = np.full(entry.chunks, not drafts)
        is_wanted[segment.drafts()] = drafts
        assert file.guide
        first = file.guide.offset - entry.chunks * size
        return cls(folder.path / file.path, segment.vector_names()[is_wanted], first + size * is_wanted.nonzero()[0])


class StoredVectors:
    """Only the names are held in memory; vectors of `size` bytes are read from where they lie."""

    def __init__(self, shelves: list[Shelf], size: int) -> None:
        self._shelves = shelves
        self._size = size
        self._names = np.concatenate([np.empty(0, DIGEST), *(shelf.names for shelf in shelves)])
        self._offsets = np.concatenate([np.empty(0, np.int64), *(shelf.offsets for shelf in shelves)])
        self._files = np.repeat(np.arange(len(shelves)), [len(shelf.names) for shelf in shelves])
        # Numbers sort many times as fast as byte strings, and 64 bits of a hash tell a billion names apart.
        self._order = _keys(self._names).argsort()
        self._keys = _keys(self._names)[self._order]

    def has(self, names: Array) -> Array:
        found: Array = (
            self._names[self._positions(names)] == names if len(self._names) else np.zeros(len(names), np.bool_)
        )
        return found

    def read(self, names: Array) -> Array:
        positions = self._positions(names)
        files, offsets = self._files[positions], self._offsets[positions]
        vectors = np.empty((len(names), self._size), dtype=np.uint8)
        # Vectors that lie in a row, as most of a segment's do, are read at once.
        breaks = ((np.diff(files) != 0) | (np.diff(offsets) != self._size)).nonzero()[0] + 1
        starts, stops = np.concatenate([[0], breaks]), np.concatenate([breaks, [len(names)]])
        for file in np.unique(files).tolist():
            own = files[starts] == file
            with self._shelves[file].path.open("rb") as stream:
                for start, stop in zip(starts[own].tolist(), stops[own].tolist(), strict=True):
                    stream.seek(offsets[start])
                    stream.readinto(vectors[start:stop].data)
        return vectors

    def others_than(self, names: Array) -> Iterator[tuple[Array, Array]]:
        others = np.unique(self._names[~np.isin(_keys(self._names), _keys(names))])
        for start in range(0, len(others), BATCH):
            yield others[start : start + BATCH], self.read(others[start : start + BATCH])

    def _positions(self, names: Array) -> Array:
        positions: Array = self._order[self._keys[:-1].searchsorted(_keys(names))]
        return positions


class CachedVectors:
    """The same for a table of the cache, as it was when this was made."""

    def __init__(self, cache: Cache, table: Table) -> None:
        self._cache, self._table = cache, table
        self._names = cache.keys(table)

    def has(self, names: Array) -> Array:
        if not self._names:
            return np.zeros(len(names), np.bool_)
        listed = as_bytes(names)
        there = [name for name in listed if name in self._names]
        batches = (self._cache.get(self._table, there[start : start + BATCH]) for start in range(0, len(there), BATCH))
        intact = {name for batch in batches for name in batch}
        return np.array([name in intact for name in listed], np.bool_)

    def read(self, names: Array) -> Array:
        rows = self._cache.get(self._table, listed := as_bytes(names))
        return np.frombuffer(b"".join(rows[name] for name in listed), np.uint8).reshape(len(names), -1)


def as_bytes(names: Array) -> list[bytes]:
    """`tolist` alone would drop their last zeros."""
    listed: list[bytes] = np.ascontiguousarray(names).view(f"V{DIGEST_BYTES}").tolist()
    return listed


def as_rows(names: Array, vectors: Array) -> dict[bytes, bytes]:
    return {name: vector.tobytes() for name, vector in zip(as_bytes(names), vectors, strict=True)}


def _keys(names: Array) -> Array:
    return np.ascontiguousarray(np.ascontiguousarray(names).view("<u8")[::2])
