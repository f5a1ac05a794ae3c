"""The terms table: every term and every word as it was written, in one sorted dictionary."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from amberdex._format.array import Array
from amberdex._format.guide import Blob
from amberdex._format.parquet import INT32, INT64, TEXT, Column, Schema, Storage, Table, TableWriter, after_all_starting

SCHEMA = Schema(
    (
        Column("term", TEXT, Storage.COMPRESSED),
        Column("term_number", INT32, Storage.FOR_SQL),
        Column("postings_end", INT64, Storage.COMPRESSED),
        Column("is_word", INT32, Storage.COMPRESSED),
    ),
    page_bytes=1 << 10,
    group_rows=1 << 18,
    is_sorted=True,
)


def write_terms(writer: TableWriter, terms: Any, chunks: Array, is_word: Array) -> None:
    """All of them at once, sorted. A word that is no term, such as `running`, is in no chunk."""
    writer.add(terms, np.arange(len(chunks), dtype=np.int32), chunks.cumsum(dtype=np.int64), is_word)


class Terms(Table):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob, SCHEMA)

    def find(self, terms: Sequence[str]) -> list[tuple[int, int]]:
        """Each term's rows of the postings table, as a start and a stop."""
        if not self.rows:
            return [(0, 0)] * len(terms)
        texts, ends = self.columns["term"], self.columns["postings_end"]
        wanted = [term.encode() for term in terms]
        pages, first_rows = [self.page_of(term) for term in wanted], texts.first_rows
        self.need([texts, ends], ((max(first_rows[page] - 1, 0), first_rows[page + 1]) for page in pages))
        listed = {page: texts.page_of_texts(page) for page in set(pages)}
        spans = []
        for term, page in zip(wanted, pages, strict=True):
            position = bisect_left(listed[page], term)
            row, is_there = first_rows[page] + position, listed[page][position : position + 1] == [term]
            spans.append((ends.number(row - 1) if row else 0, ends.number(row)) if is_there else (0, 0))
        return spans

    def words_starting(self, prefix: str) -> list[str]:
        """Words as they were written, but folded, in sorted order."""
        start, stop = self.span_of(prefix.encode(), after_all_starting(prefix.encode()))
        texts, is_word = self.columns["term"], self.columns["is_word"]
        self.need([texts, is_word], [(start, stop)])
        return [word.decode() for word in texts.texts((start + is_word.numbers(start, stop).nonzero()[0]).tolist())]
