"""A segment's FAISS files: fp16 vectors, and for a large segment a 2-bit sketch that is scanned first."""

from collections.abc import Iterable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from amberdex._format.manifest import File
from amberdex._store.vectors import EXACT_UP_TO
from amberdex_pipeline.commit.folder import IndexFolder

# The best four levels for a normal variable (Max, 1960). Unlike k-means, they are the same on every run.
_LEVELS = np.array([-1.510, -0.4528, 0.4528, 1.510], dtype=np.float32)
_SAMPLE = 4096
_BATCH = 16_384


def write_vectors(
    batches: Iterable[NDArray[np.uint8]], rows: int, dimension: int, folder: IndexFolder
) -> dict[str, File]:
    exact = faiss.IndexScalarQuantizer(dimension, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
    # Sized once and filled in place: growing it would need twice the memory.
    exact.codes.resize(rows * exact.code_size)
    exact.ntotal = rows
    codes = faiss.rev_swig_ptr(exact.codes.data(), exact.codes.size()).reshape(rows, -1)
    filled = 0
    for batch in batches:
        codes[filled : filled + len(batch)] = batch
        filled += len(batch)
    files = {"vectors": _write(exact, "vectors.faiss", folder)}
    if rows > EXACT_UP_TO and dimension % 4 == 0:
        files["sketch"] = _write(_sketch(exact, codes), "sketch.faiss", folder)
    return files


def _sketch(exact: Any, codes: NDArray[np.uint8]) -> Any:
    sample = exact.sq.decode(np.ascontiguousarray(codes[:: len(codes) // _SAMPLE + 1]))
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    levels = mean[:, None] + spread[:, None] * _LEVELS
    # Each 4-bit code covers two dimensions, with a 4 x 4 grid as its centroids.
    centroids = np.stack([np.tile(levels[0::2], 4), np.repeat(levels[1::2], 4, axis=1)], axis=-1)
    plain = faiss.IndexPQ(exact.d, exact.d // 2, 4, faiss.METRIC_INNER_PRODUCT)
    faiss.copy_array_to_vector(centroids.ravel(), plain.pq.centroids)
    plain.is_trained = True
    borders = (levels[:, :-1] + levels[:, 1:]).T / 2
    for start in range(0, len(codes), _BATCH):
        vectors = exact.sq.decode(codes[start : start + _BATCH])
        level: Any = np.sum([vectors > border for border in borders], axis=0, dtype=np.uint8)
        plain.add_sa_codes(level[:, 0::4] | level[:, 1::4] << 2 | level[:, 2::4] << 4 | level[:, 3::4] << 6)
    sketch = faiss.IndexPQFastScan(plain)
    sketch.referenced_objects = [plain]
    return sketch


def _write(index: Any, name: str, folder: IndexFolder) -> File:
    # Through Python's I/O, which reports a full disk and takes any path on Windows.
    failures: list[OSError] = []

    def write(data: bytes) -> int:
        try:
            stream.write(data)
        except OSError as error:
            failures.append(error)
        return len(data)

    with (folder.scratch / name).open("wb") as stream:
        faiss.write_index(index, faiss.PyCallbackIOWriter(write))
    if failures:
        raise failures[0]
    return folder.adopt(folder.scratch / name, name)
