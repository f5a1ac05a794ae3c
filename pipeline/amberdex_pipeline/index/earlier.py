"""The chunks that the last build made of a document, which spare parsing it again if it has not changed."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from amberdex._format.manifest import SegmentEntry
from amberdex_pipeline.chunk.fitting import Chunk
from amberdex_pipeline.document import Document


class EarlierChunks:
    """Of an intact segment, whose vectors are therefore known too. Holds one row group at a time."""

    def __init__(self, index: Path, segment: SegmentEntry | None) -> None:
        self._numbers: dict[bytes, int] = {}
        if not segment:
            return
        self._path = index / segment.files["chunks"].path
        digests = _read(index / segment.files["documents"].path, "digest")
        self._numbers = {digest: number for number, digest in enumerate(digests)}
        self._first_chunks = np.searchsorted(_read(self._path, "document"), np.arange(segment.documents + 1))
        with self._path.open("rb") as stream:
            self._metadata = metadata = pq.read_metadata(stream)
        self._group_starts = [0, *accumulate(metadata.row_group(n).num_rows for n in range(metadata.num_row_groups))]
        self._group = lru_cache(maxsize=1)(self._read_group)

    def of(self, document: Document, digest: bytes) -> list[Chunk]:
        """Empty if the last build did not have this very document."""
        if (number := self._numbers.get(digest)) is None:
            return []
        chunks, line = [], document.line or 0
        for position in range(*self._first_chunks[number : number + 2]):
            group = bisect_right(self._group_starts, position) - 1
            row = self._group(group)[position - self._group_starts[group]]
            first, last = (row["start_line"] or 0) - line, (row["end_line"] or 0) - line
            chunk = Chunk(row["text"], first, last, row["heading"], row["declares"], row["applies"], "", row["digest"])
            chunks.append(chunk)
        return chunks

    def _read_group(self, number: int) -> Any:
        with self._path.open("rb") as stream:
            return pq.ParquetFile(stream, metadata=self._metadata).read_row_group(number).to_pylist()


def _read(path: Path, column: str) -> list[Any]:
    """Nothing if the table lacks the column, as the format allows for those that only the builder reads."""
    with path.open("rb") as stream:
        table = pq.ParquetFile(stream).read([column])
    return list(table[0].to_pylist()) if table.num_columns else []
