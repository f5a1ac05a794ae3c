"""The terms and postings of a single batch. Sorting them takes far less time than starting DuckDB."""

import numpy as np
import pyarrow as pa

from amberdex._core.format.array import Array
from amberdex._core.format.parquet import TableWriter
from amberdex._core.format.postings import write_postings
from amberdex._core.format.terms import write_terms
from amberdex_pipeline.index.counting import Counted


class OneBatch:
    """Used as a `FullText` is."""

    def add(self, counted: Counted, chunk_numbers: Array) -> None:
        self._counted, self._chunks = counted, chunk_numbers.take(counted.chunk)

    def merge(self, segments: int) -> None:
        """There is nothing to merge."""

    def write(self, segment: int, terms: TableWriter, postings: TableWriter) -> None:
        counted, entries = self._counted, self._counted.entries
        first, stop = entries.segment.searchsorted([segment, segment + 1]).tolist()
        # Code points sort as their UTF-8 does.
        order = np.array(sorted(range(first, stop), key=entries.term.__getitem__), np.intp)
        texts = pa.array([entries.term[entry] for entry in order.tolist()], pa.string())
        write_terms(terms, texts, entries.chunks.take(order), entries.is_word.take(order))
        own = np.arange(*counted.entry.searchsorted([first, stop]))
        if len(own):
            numbers = order.argsort().astype(np.int32).take(counted.entry.take(own) - first)
            rows = numbers.argsort(kind="stable")
            write_postings(postings, numbers.take(rows), self._chunks[own[rows]], counted.facts[own[rows]])
