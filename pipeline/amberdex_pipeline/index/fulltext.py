"""The terms and postings tables. Python splits text into words; DuckDB does the rest in SQL."""

import zlib
from enum import IntEnum
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from amberdex._format.tables import Mark, follow_bits
from amberdex._store.parquet import OFFLINE
from amberdex._text.analyzer import WORD, Analyzer
from amberdex_pipeline.index.parquet import TableWriter

_POSTINGS_A_BUCKET = 32_768
_MAX_FREQUENCY = 65_535


class Field(IntEnum):
    """Where in a chunk a word stands. The value is the word's marks."""

    BODY = 0
    LABEL = Mark.LABEL
    SYMBOL = Mark.LABEL | Mark.DECLARES
    DECORATOR = Mark.LABEL | Mark.APPLIES
    FILE_NAME = Mark.FILE_NAME
    FOLDER = Mark.FOLDER
    EXCLUDED = Mark.LABEL | Mark.EXCLUDES


_COUNT = f"""
    INSERT INTO counted
    SELECT any_value(hash), term, chunk,
           least(count(*) FILTER (field = {Field.BODY}), {_MAX_FREQUENCY}),
           least(count(*) FILTER (field != {Field.BODY}), {_MAX_FREQUENCY}),
           -- load_prefs declares load_prefs, not load
           bit_or(CASE WHEN whole THEN field ELSE field & {255 - Mark.DECLARES - Mark.APPLIES} END),
           bit_or(follows)
    FROM occurrences JOIN word_terms USING (word)
    GROUP BY term, chunk
"""
_TERMS = "SELECT hash % {} AS bucket, term, count(*) AS chunks FROM counted GROUP BY ALL ORDER BY bucket, term"
_POSTINGS = "SELECT hash % {} AS bucket, * EXCLUDE (hash) FROM counted ORDER BY bucket, term, chunk"


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    """Past its memory limit DuckDB spills to the scratch folder."""
    database = duckdb.connect(config={**OFFLINE, "memory_limit": "700MB", "temp_directory": str(scratch / "spill")})
    threads = database.execute("SELECT current_setting('threads')").fetchall()[0][0]
    database.execute(f"SET enable_progress_bar = false; SET threads = {min(threads, 4)}")
    return database


class _Vocabulary(dict[str, int]):
    def __missing__(self, word: str) -> int:
        number = self[word] = len(self)
        return number


class FullText:
    def __init__(self, database: duckdb.DuckDBPyConnection, analyzer: Analyzer) -> None:
        self._database = database
        self._analyzer = analyzer
        self._start_batch()
        database.execute(
            "CREATE OR REPLACE TABLE counted (hash UINTEGER, term VARCHAR, chunk INTEGER, body USMALLINT, "
            "label USMALLINT, marks UTINYINT, follows USMALLINT)"
        )

    def add(self, chunk: int, field: Field, text: str | None) -> None:
        if text and (words := WORD.findall(text)):
            self._words += map(self._vocabulary.__getitem__, words)
            self._runs.append((chunk, field, len(words)))

    def flush(self, first_chunk: int, chunks: int) -> list[int]:
        """Count what was added, and return the length in terms of each of its chunks."""
        if not self._words:
            return [0] * chunks
        analyzed = [self._analyzer.word(word) for word in self._vocabulary]
        terms = [word.terms for word in analyzed]
        sizes = np.array([len(found) for found in terms])
        flat = [term for found in terms for term in found]
        word_terms = {
            "word": np.repeat(np.arange(len(terms)), sizes),
            "term": pa.array(flat, pa.string()),
            "hash": np.array([zlib.crc32(term.encode()) for term in flat], dtype=np.uint32),
            "whole": pa.array(
                [t == w.whole for w, found in zip(analyzed, terms, strict=True) for t in found], pa.bool_()
            ),
        }
        words = np.array(self._words)
        chunk, field, count = np.array(self._runs).T
        bits = np.array([follow_bits(word.whole) if word.whole else 0 for word in analyzed], dtype=np.uint16)
        follows = np.roll(bits[words], -1)
        follows[count.cumsum() - 1] = 0
        occurrences = {
            "chunk": chunk.repeat(count),
            "field": field.repeat(count),
            "word": words,
            "follows": follows,
        }
        self._database.register("word_terms", pa.table(word_terms))
        self._database.register("occurrences", pa.table(occurrences))
        self._database.execute(_COUNT)
        self._start_batch()
        lengths = np.bincount(occurrences["chunk"] - first_chunk, weights=sizes[words], minlength=chunks)
        return [int(length) for length in lengths]

    def write(self, terms: TableWriter, postings: TableWriter) -> int:
        """Returns the number of buckets."""
        rows: int = self._database.execute("SELECT count(*) FROM counted").fetchall()[0][0]
        buckets = rows // _POSTINGS_A_BUCKET + 1
        for sql, writer in ((_TERMS, terms), (_POSTINGS, postings)):
            for batch in self._database.sql(sql.format(buckets)).to_arrow_reader(65_536):
                writer.add(pa.Table.from_batches([batch]))
        return buckets

    def _start_batch(self) -> None:
        self._vocabulary = _Vocabulary()
        self._words: list[int] = []
        self._runs: list[tuple[int, int, int]] = []
