"""The tables of the segments that a build writes, in one pass over their documents."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from amberdex._core.format import chunks, documents, lookups, postings, terms
from amberdex._core.format.array import Array
from amberdex._core.format.manifest import File
from amberdex._core.format.parquet import Schema, TableWriter
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.index import jobs
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.index.jobs import Fresh, Job, Kept, Settings
from amberdex_pipeline.index.one_batch import OneBatch

if TYPE_CHECKING:
    from amberdex_pipeline.index.fulltext import FullText

_CHARS_A_JOB = 400_000
_CHARS_A_DOCUMENT = 200


class Written(NamedTuple):
    documents: int
    chunks: int
    terms: int
    postings: int
    length: int
    files: dict[str, File]


class SegmentWriter:
    def __init__(self, folder: IndexFolder, settings: Settings, advance: Callable[[int], object]) -> None:
        self._folder = folder
        self._settings = settings
        self._advance = advance

    def write(self, pending: Iterable[Fresh | Kept], workers: Workers, report: Report) -> list[Written]:
        """The documents come in order, and their segments are numbered from 0. The files still lack the vectors."""
        batches = self._jobs(pending)
        first = list(islice(batches, 2))
        with self._fulltext(is_one_batch=len(first) == 1) as fulltext:
            results = workers.map(jobs.run, chain(first, batches))
            written = [
                self._write_rows(parts) for _, parts in groupby(_by_segment(results, fulltext, report), _segment_of)
            ]
            workers.close()
            fulltext.merge(len(written))
            return [self._with_fulltext(rows, number, fulltext) for number, rows in enumerate(written)]

    def _fulltext(self, *, is_one_batch: bool) -> AbstractContextManager["FullText | OneBatch"]:
        if is_one_batch:
            return nullcontext(OneBatch())
        from amberdex_pipeline.index.fulltext import open_fulltext

        return open_fulltext(self._folder.scratch)

    def _jobs(self, pending: Iterable[Fresh | Kept]) -> Iterator[Job]:
        batch, size = [], 0
        for each in pending:
            batch.append(each)
            size += each.size + _CHARS_A_DOCUMENT
            if size >= _CHARS_A_JOB:
                yield Job(batch, self._settings)
                batch, size = [], 0
        if batch:
            yield Job(batch, self._settings)

    def _write_rows(self, parts: Iterable[tuple[list[Kept], Array]]) -> Written:
        keys, length = lookups.LookupsWriter(), 0
        with self._tables(documents=documents.SCHEMA, chunks=chunks.SCHEMA, lookups=lookups.SCHEMA) as tables:
            for prepared, lengths in parts:
                first = tables["documents"].rows
                for number, each in enumerate(prepared, first):
                    keys.add(number, each.document.row)
                owners = np.arange(first, first + len(prepared), dtype=np.int32).repeat(
                    [len(e.chunks) for e in prepared]
                )
                pieces = [piece for each in prepared for piece in each.chunks]
                documents.write_documents(tables["documents"], [each.document for each in prepared])
                chunks.write_chunks(tables["chunks"], pieces, owners, lengths)
                length += int(lengths.sum())
                self._advance(len(prepared))
            keys.write(tables["lookups"])
            return Written(tables["documents"].rows, tables["chunks"].rows, 0, 0, length, self._adopted(tables))

    def _with_fulltext(self, rows: Written, segment: int, fulltext: "FullText | OneBatch") -> Written:
        with self._tables(terms=terms.SCHEMA, postings=postings.SCHEMA) as tables:
            fulltext.write(segment, tables["terms"], tables["postings"])
            files = rows.files | self._adopted(tables)
            return rows._replace(terms=tables["terms"].rows, postings=tables["postings"].rows, files=files)

    @contextmanager
    def _tables(self, **schemas: Schema) -> Iterator[dict[str, TableWriter]]:
        with ExitStack() as stack:
            paths = {name: self._folder.scratch / f"{name}.parquet" for name in schemas}
            yield {name: stack.enter_context(closing(TableWriter(schemas[name], paths[name]))) for name in schemas}

    def _adopted(self, tables: dict[str, TableWriter]) -> dict[str, File]:
        return {name: self._folder.adopt(table.path, table.finish()) for name, table in tables.items()}


def _by_segment(
    results: Iterator[jobs.Done], fulltext: "FullText | OneBatch", report: Report
) -> Iterator[tuple[list[Kept], Array]]:
    """Each job's documents with their chunks' lengths, cut where a segment ends. Its postings go to `fulltext`."""
    chunk_counts: dict[int, int] = {}
    for done in results:
        for warning in done.warnings:
            report.warn(warning)
        numbers, start = [], 0
        for segment, group in groupby(done.documents, lambda prepared: prepared.segment):
            prepared = list(group)
            first, count = chunk_counts.get(segment, 0), sum(len(each.chunks) for each in prepared)
            chunk_counts[segment] = first + count
            numbers.append(np.arange(first, first + count, dtype=np.int32))
            yield prepared, done.counted.lengths[start : start + count]
            start += count
        fulltext.add(done.counted, np.concatenate(numbers))


def _segment_of(part: tuple[list[Kept], Array]) -> int:
    return part[0][0].segment
