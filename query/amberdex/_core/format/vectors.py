"""A segment's FAISS files: fp16 vectors, and for a large segment a 2-bit sketch of them that is scanned first."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from amberdex._core.errors import damaged
from amberdex._core.format.array import Array
from amberdex._core.format.guide import Blob, append_guide
from amberdex._core.format.manifest import Guide
from amberdex._core.format.vocabulary import EXACT_UP_TO

# The best four levels for a normal variable (Max, 1960). Unlike k-means, they are the same on every run.
_LEVELS = np.array([-1.510, -0.4528, 0.4528, 1.510], dtype=np.float32)
_SAMPLE = 4096
_BATCH = 16_384


def write_vectors(batches: Iterable[Array], rows: int, dimension: int, folder: Path) -> dict[str, tuple[Path, Guide]]:
    """`batches` are fp16 vectors as bytes. Returns the written files by their role."""
    exact = faiss.IndexScalarQuantizer(dimension, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
    # Sized once and filled in place: growing it would need twice the memory.
    exact.codes.resize(rows * exact.code_size)
    exact.ntotal = rows
    codes = faiss.rev_swig_ptr(exact.codes.data(), exact.codes.size()).reshape(rows, -1)
    filled = 0
    for batch in batches:
        codes[filled : filled + len(batch)] = batch
        filled += len(batch)
    files = {"vectors": _write(exact, folder / "vectors.faiss")}
    if rows > EXACT_UP_TO and dimension % 4 == 0:
        files["sketch"] = _write(_sketch(codes), folder / "sketch.faiss")
    return files


def _sketch(codes: Array) -> Any:
    sample = decode(np.ascontiguousarray(codes[:: len(codes) // _SAMPLE + 1]))
    mean, spread, dimension = sample.mean(axis=0), sample.std(axis=0), sample.shape[1]
    levels = mean[:, None] + spread[:, None] * _LEVELS
    # Each 4-bit code covers two dimensions, with a 4 x 4 grid as its centroids.
    centroids = np.stack([np.tile(levels[0::2], 4), np.repeat(levels[1::2], 4, axis=1)], axis=-1)
    plain = faiss.IndexPQ(dimension, dimension // 2, 4, faiss.METRIC_INNER_PRODUCT)
    faiss.copy_array_to_vector(centroids.ravel(), plain.pq.centroids)
    plain.is_trained = True
    borders = (levels[:, :-1] + levels[:, 1:]).T / 2
    for start in range(0, len(codes), _BATCH):
        vectors = decode(codes[start : start + _BATCH])
        level: Any = np.sum([vectors > border for border in borders], axis=0, dtype=np.uint8)
        plain.add_sa_codes(level[:, 0::4] | level[:, 1::4] << 2 | level[:, 2::4] << 4 | level[:, 3::4] << 6)
    sketch = faiss.IndexPQFastScan(plain)
    sketch.referenced_objects = [plain]
    return sketch


def _write(index: Any, path: Path) -> tuple[Path, Guide]:
    # Through Python's I/O, which reports a full disk and takes any path on Windows.
    failures: list[OSError] = []

    def write(data: bytes) -> int:
        try:
            stream.write(data)
        except OSError as error:
            failures.append(error)
        return len(data)

    with path.open("w+b") as stream:
        faiss.write_index(index, faiss.PyCallbackIOWriter(write))
        if failures:
            raise failures[0]
        return path, append_guide(stream)


class ExactVectors:
    """A flat FAISS index ends with its codes, so they are read where they lie."""

    def __init__(self, blob: Blob, rows: int, dimension: int) -> None:
        self._blob = blob
        self._size = 2 * dimension
        self._start = blob.body_size - rows * self._size
        if not 0 < self._start < 256:
            raise damaged(f"{blob.file.path} does not have {rows} vectors of the model's size")
        self._codes = np.frombuffer(blob.data, np.uint8, rows * self._size, self._start).reshape(rows, -1)

    def codes(self, chunks: Array) -> Array:
        if self._blob.is_partial:
            self._blob.need_rows(self._start + self._size * chunks.astype(np.int64), self._size)
        return self._codes.take(chunks, axis=0)


class Sketch:
    def __init__(self, blob: Blob, rows: int, dimension: int) -> None:
        blob.need([(0, blob.body_size)])
        self._data = np.frombuffer(blob.data, np.uint8, blob.body_size)  # FAISS may go on pointing into it
        try:
            self._index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self._data), len(self._data)))
            if (self._index.ntotal, self._index.d) != (rows, dimension):
                raise ValueError("it has other vectors")
        except (RuntimeError, MemoryError, ValueError) as error:
            raise damaged(f"{blob.file.path} cannot be read") from error

    def nearest(self, query: Array, count: int, allowed: Array | None) -> Array:
        """About the nearest allowed chunks."""
        parameters = None
        if allowed is not None:
            bits = np.packbits(allowed, bitorder="little")
            parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
        found: Array = _on_one_thread(self._index.search, query[None], count, params=parameters)[1][0]
        return found[found >= 0]


def write_matrix(matrix: Array, path: Path) -> tuple[Path, Guide]:
    """A small fp16 matrix, as the vectors of a flat index."""
    index = faiss.IndexScalarQuantizer(matrix.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
    index.add_sa_codes(matrix.view(np.uint8))
    return _write(index, path)


def read_matrix(blob: Blob, rows: int, dimension: int) -> Array:
    return ExactVectors(blob, rows, dimension).codes(np.arange(rows)).view("<f2")


def decode(codes: Array) -> Array:
    """FAISS widens fp16 several times as fast as numpy."""
    vectors: Array = _on_one_thread(_quantizer(codes.shape[1] // 2).decode, codes)
    return vectors


@cache
def _quantizer(dimension: int) -> Any:
    return faiss.ScalarQuantizer(dimension, faiss.ScalarQuantizer.QT_fp16)


def _on_one_thread(call: Callable[..., Any], *arguments: object, **options: object) -> Any:
    """Waking OpenMP's threads takes longer than one query's work, and they would then spin against the encoder."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        return call(*arguments, **options)
    finally:
        faiss.omp_set_num_threads(threads)
