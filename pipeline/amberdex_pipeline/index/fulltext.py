"""The terms and postings of all new segments, merged from their batches by DuckDB, which spills to disk if it must."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from amberdex._core.format.array import Array
from amberdex._core.format.parquet import TableWriter
from amberdex._core.format.postings import write_postings
from amberdex._core.format.terms import write_terms
from amberdex_pipeline.index.counting import Counted

_TABLES = """
    CREATE TABLE entries (entry INT, segment INT, term VARCHAR, chunks INT, is_word INT);
    CREATE TABLE postings (entry INT, chunk INT, facts UINTEGER);
"""
_DICTIONARY = """
    CREATE TABLE dictionary AS
    SELECT (row_number() OVER (ORDER BY segment, term) - 1)::INTEGER AS number, segment, term,
           sum(chunks)::INTEGER AS chunks, max(is_word) AS is_word
    FROM entries GROUP BY segment, term
"""
_TERMS = "SELECT segment, term, chunks, is_word FROM dictionary ORDER BY number"
_POSTINGS = """
    SELECT number, chunk, facts
    FROM postings JOIN (SELECT entry, number FROM entries JOIN dictionary USING (segment, term)) USING (entry)
    ORDER BY number, chunk
"""
_OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
_ROWS_AT_ONCE = 1 << 18


@contextmanager
def open_fulltext(scratch: Path) -> Iterator["FullText"]:
    settings = {"memory_limit": "700MB", "temp_directory": str(scratch / "spill")}
    try:
        with duckdb.connect(config={**_OFFLINE, **settings}) as database:
            yield FullText(database)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:  # it found no room to spill to
        raise OSError(str(error)) from error


class FullText:
    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        threads = self._database.execute("SELECT current_setting('threads')").fetchall()[0][0]
        self._database.execute(f"SET enable_progress_bar = false; SET threads = {min(threads, 4)}; {_TABLES}")
        self._entries = 0
        self._batches: Iterator[Any] = iter(())
        self._rest: Any = ()

    def add(self, counted: Counted, chunk_numbers: Array) -> None:
        """`chunk_numbers` has, for each chunk of the batch, its number in its segment."""
        entries = counted.entries._replace(term=pa.array(counted.entries.term, pa.string()))
        numbers = np.arange(self._entries, self._entries + len(entries.term), dtype=np.int32)
        postings = {
            "entry": counted.entry + self._entries,
            "chunk": chunk_numbers.take(counted.chunk),
            "facts": counted.facts,
        }
        self._database.from_arrow(pa.table({"entry": numbers} | entries._asdict())).insert_into("entries")
        self._database.from_arrow(pa.table(postings)).insert_into("postings")
        self._entries += len(numbers)

    def merge(self, segments: int) -> None:
        """After the last `add`. Then each segment is written in turn."""
        self._database.execute(_DICTIONARY)
        terms = self._database.sql(_TERMS).to_arrow_table()
        self._texts = terms["term"].combine_chunks()
        self._counts = [terms[name].to_numpy() for name in ("chunks", "is_word")]
        self._first_terms = terms["segment"].to_numpy().searchsorted(np.arange(segments + 1)).tolist()
        self._batches = iter(self._database.sql(_POSTINGS).to_arrow_reader(_ROWS_AT_ONCE))

    def write(self, segment: int, terms: TableWriter, postings: TableWriter) -> None:
        first, stop = self._first_terms[segment : segment + 2]
        chunks, is_word = (column[first:stop] for column in self._counts)
        write_terms(terms, self._texts[first:stop], chunks, is_word)
        remaining = int(chunks.sum())
        while remaining:
            batch = self._rest if len(self._rest) else next(self._batches)
            own, self._rest = batch[:remaining], batch[remaining:]
            write_postings(postings, own[0].to_numpy() - first, own[1], own[2])
            remaining -= len(own)
