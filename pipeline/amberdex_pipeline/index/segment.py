"""One segment's four tables, written in one pass over its documents."""

import posixpath
from collections.abc import Iterable
from typing import Any

from amberdex._format.manifest import TABLES, SegmentEntry
from amberdex._format.tables import DocumentRow
from amberdex_pipeline.chunk import Chunk
from amberdex_pipeline.commit.folder import IndexFolder
from amberdex_pipeline.document import Document
from amberdex_pipeline.index.fulltext import Field, FullText
from amberdex_pipeline.index.parquet import TableWriter
from amberdex_pipeline.index.traits import traits_of

_BATCH_CHUNKS = 8192


def write_tables(
    key: tuple[str, bool, str],
    documents: Iterable[tuple[Document, bytes, list[Chunk]]],
    fulltext: FullText,
    folder: IndexFolder,
) -> SegmentEntry:
    """`key` is the scope, the archive flag and the input's hash."""
    writers = {table: TableWriter(table, folder.scratch) for table in TABLES}
    with writers["documents"], writers["chunks"], writers["terms"], writers["postings"]:
        rows = _Rows(writers["documents"], writers["chunks"], fulltext)
        for document, digest, chunks in documents:
            rows.add_document(document, digest)
            for position, chunk in enumerate(chunks):
                rows.add_chunk(document, chunk, is_first=position == 0)
        rows.flush()
        buckets = fulltext.write(writers["terms"], writers["postings"])
    files = {table: folder.adopt(writer.path, f"{table}.parquet") for table, writer in writers.items()}
    document_rows, chunk_rows, terms, postings = (writers[table].rows for table in TABLES)
    return SegmentEntry(*key, document_rows, chunk_rows, terms, postings, rows.length, buckets, files)


class _Rows:
    def __init__(self, documents: TableWriter, chunks: TableWriter, fulltext: FullText) -> None:
        self.length = 0
        self._documents, self._chunks, self._fulltext = documents, chunks, fulltext
        self._document_rows: list[tuple[Any, ...]] = []
        self._chunk_rows: list[tuple[Any, ...]] = []
        self._number = self._conversation = self._thread = -1
        self._previous: tuple[str | None, str] = (None, "")

    def add_document(self, document: Document, digest: bytes) -> None:
        self._number += 1
        # A conversation or thread is known by the number of its first document.
        if not document.session or document.session != self._previous[0]:
            self._conversation = self._number
        if not document.session or (document.session, document.thread) != self._previous:
            self._thread = self._number
        self._previous = (document.session, document.thread)
        values = {
            **vars(document),
            "title": document.title or document.session_title,
            "names": document.names(),
        }
        row = (values[name] for name in DocumentRow._fields)
        self._document_rows.append((self._number, *row, traits_of(document), self._conversation, self._thread, digest))

    def add_chunk(self, document: Document, chunk: Chunk, *, is_first: bool) -> None:
        number = self._chunks.rows + len(self._chunk_rows)
        start = end = document.line
        if document.verbatim and document.line:
            start, end = document.line + chunk.first, document.line + chunk.last
        self._chunk_rows.append(
            (number, self._number, start, end, chunk.heading, chunk.text, chunk.digest, chunk.declares, chunk.applies)
        )
        for field, text in _fields(document, chunk, is_first):
            self._fulltext.add(number, field, text)
        # A conversation's title finds its opening message. On every message it would drown their own words.
        if is_first and self._number == self._thread:
            self._fulltext.add(number, Field.LABEL, document.session_title)
        if len(self._chunk_rows) == _BATCH_CHUNKS:
            self.flush()

    def flush(self) -> None:
        lengths = self._fulltext.flush(self._chunks.rows, len(self._chunk_rows))
        self.length += sum(lengths)
        self._documents.add_rows(self._document_rows)
        self._chunks.add_rows([(*row, length) for row, length in zip(self._chunk_rows, lengths, strict=True)])
        self._document_rows, self._chunk_rows = [], []


def _fields(document: Document, chunk: Chunk, is_first: bool) -> Iterable[tuple[Field, str | None]]:
    yield Field.BODY, chunk.text
    if is_first:
        yield Field.BODY, document.properties
        yield Field.BODY, " ".join(document.source_links)
    title, heading = document.title or "", chunk.heading or ""
    if document.named_by_path and document.path:
        folder, name = posixpath.split(document.path)
        yield Field.FOLDER, folder
        yield Field.FILE_NAME, posixpath.splitext(name)[0]
        title = "" if title == name else title
    if not heading.startswith(title):
        yield Field.LABEL, title
    for label in (heading, *document.tags, *document.aliases):
        yield Field.LABEL, label
    yield Field.SYMBOL, " ".join(chunk.declares)
    yield Field.DECORATOR, " ".join(chunk.applies)
    yield Field.EXCLUDED, " ".join(document.excludes)
