"""The terms table: every term and every word as it was written, in one sorted dictionary."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.guide import Blob
from amberdex._core.format.page import Page
from amberdex._core.format.parquet import (
    INT32,
    INT64,
    TEXT,
    Column,
    Pages,
    Schema,
    Storage,
    Table,
    TableWriter,
    after_all_starting,
)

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
        ends = self.columns["postings_end"]
        rows = self._rows_of(terms, ends)
        return [(0, 0) if row is None else (ends.number(row - 1) if row else 0, ends.number(row)) for row in rows]

    def words_among(self, wanted: Collection[str]) -> list[str]:
        is_word, words = self.columns["is_word"], sorted(wanted)
        rows = self._rows_of(words, is_word)
        return [word for word, row in zip(words, rows, strict=True) if row is not None and is_word.number(row)]

    def words_starting(self, prefix: str) -> list[str]:
        """Words as they were written, but folded, in sorted order."""
        start, stop = self.span_of(prefix.encode(), after_all_starting(prefix.encode()))
        texts, is_word = self.columns["term"], self.columns["is_word"]
        self.need([texts, is_word], [(start, stop)])
        return [word.decode() for word in compress(texts.texts(start, stop), is_word.numbers(start, stop).tolist())]

    def _rows_of(self, terms: Sequence[str], read_next: Pages) -> list[int | None]:
        """The same rows of the column to `read_next` are fetched in the same round."""
        if not self.rows:
            return [None] * len(terms)
        texts = self.columns["term"]
        wanted = [term.encode() for term in terms]
        pages, first_rows = [self.page_of(term) for term in wanted], texts.first_rows
        self.need([texts, read_next], ((max(first_rows[page] - 1, 0), first_rows[page + 1]) for page in set(pages)))
        return [_row_of(term, texts.page(page), first_rows[page]) for term, page in zip(wanted, pages, strict=True)]


def _row_of(term: bytes, page: Page, first_row: int) -> int | None:
    """No term is empty or has a zero byte, and all are short. So each pair of zeros on a page is a row's length."""
    at = page.values.find(len(term).to_bytes(4, "little") + term)
    return first_row + page.values.count(b"\0\0", 0, at) if term and at >= 0 else None
