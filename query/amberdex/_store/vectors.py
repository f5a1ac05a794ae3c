"""A segment's FAISS indexes, memory-mapped: exact fp16 vectors, and a sketch of them if they are many."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amberdex._errors import UnusableIndex
from amberdex._format.manifest import DATA_FOLDER, REBUILD
from amberdex._text.encoder import Vector

# Up to this many vectors, an exact scan is as quick as a sketch with rescoring.
EXACT_UP_TO = 1024
_OVERFETCH = 2


def read_faiss(path: Path, rows: int) -> Any:
    import faiss

    try:
        if os.name == "nt" and not str(path).isascii():  # FAISS cannot open such a path there
            index = faiss.deserialize_index(np.fromfile(path, dtype=np.uint8))
        else:
            index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
        if index.ntotal != rows:
            raise ValueError(f"it has {index.ntotal} vectors")
    except (RuntimeError, MemoryError, ValueError, OSError) as error:
        name = f"{DATA_FOLDER}/{path.name}"
        raise UnusableIndex(f"The index is damaged: {name} cannot be read. {REBUILD}") from error
    return index


class Vectors:
    def __init__(self, exact: Path, sketch: Path | None, rows: int) -> None:
        import faiss

        self._faiss = faiss
        self._exact = read_faiss(exact, rows)
        self._sketch: Any = read_faiss(sketch, rows) if sketch else None
        self._rows = rows
        self.dimension: int = self._exact.d
        codes = self._exact.codes
        sizes = (self._exact.sq.d * 2, self._exact.sq.code_size, codes.size() / rows)
        if any(size != 2 * self.dimension for size in sizes) or (self._sketch and self._sketch.d != self.dimension):
            raise UnusableIndex(f"The index is damaged: {DATA_FOLDER}/{exact.name} is wrong. {REBUILD}")
        self.codes: NDArray[np.uint8] = faiss.rev_swig_ptr(codes.data(), codes.size()).reshape(rows, -1)

    def nearest(self, query: Vector, count: int, allowed: NDArray[np.bool_] | None) -> NDArray[np.int64]:
        """Chunks that include the `count` nearest allowed ones, in no order."""
        total = self._rows if allowed is None else int(np.count_nonzero(allowed))
        if total <= count:
            return np.arange(total) if allowed is None else np.flatnonzero(allowed)
        if allowed is not None and total <= EXACT_UP_TO:
            chunks = np.flatnonzero(allowed)
            return chunks[self.cosines(query, chunks).argpartition(-count)[-count:]]
        faiss, parameters = self._faiss, None
        if allowed is not None:
            bits = np.packbits(allowed, bitorder="little")
            parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
        index, count = (self._sketch, count * _OVERFETCH) if self._sketch else (self._exact, count)
        found: NDArray[np.int64] = self._on_one_thread(index.search, query[None], count, params=parameters)[1][0]
        return found[found >= 0]

    def cosines(self, query: Vector, chunks: NDArray[np.int64]) -> Vector:
        vectors = self._on_one_thread(self._exact.sq.decode, self.codes.take(chunks, axis=0))
        cosines: Vector = np.vecdot(vectors, query)
        # fmin and fmax also tame a NaN from a damaged file.
        return np.fmin(np.fmax(cosines, -1), 1)

    def _on_one_thread(self, call: Callable[..., Any], *arguments: object, **options: object) -> Any:
        """Waking OpenMP's threads takes longer than one query's work, and they would then spin against the encoder."""
        threads = self._faiss.omp_get_max_threads()
        self._faiss.omp_set_num_threads(1)
        try:
            return call(*arguments, **options)
        finally:
            self._faiss.omp_set_num_threads(threads)
