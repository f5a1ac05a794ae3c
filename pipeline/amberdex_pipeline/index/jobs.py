"""The work on a batch of documents that needs no other batch: chunking them, and counting their words."""

import posixpath
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from amberdex._format.chunks import ChunkRow, NewChunk
from amberdex._format.documents import DocumentRow, NewDocument
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.chunk import Chunk, Window, chunk
from amberdex_pipeline.document import Document
from amberdex_pipeline.index.counting import Counted, Field, WordCounter
from amberdex_pipeline.index.traits import traits_of

_window = lru_cache(maxsize=1)(Window)


class Pending(NamedTuple):
    """A document of the segment with this number, and its chunks if the last build has them."""

    segment: int
    document: Document
    digest: bytes
    earlier: list[NewChunk] | None


class Job(NamedTuple):
    documents: list[Pending]
    stemmer: str
    model: LocalModel | None


class Prepared(NamedTuple):
    segment: int
    document: NewDocument
    chunks: list[NewChunk]
    # What each chunk's vector is made from. Empty without a model, and for the chunks of the last build.
    embedded_texts: list[str]


class Done(NamedTuple):
    documents: list[Prepared]
    counted: Counted
    warnings: list[str]


def run(job: Job) -> Done:
    counter, prepared = WordCounter(job.stemmer), []
    warnings: list[str] = []
    chunk_count = 0
    for segment, document, digest, earlier in job.documents:
        cut = [] if earlier else chunk(document, _window(job.model), warnings.append)
        chunks = earlier or [_new_chunk(document, piece) for piece in cut]
        counter.enter(segment)
        for position, piece in enumerate(chunks):
            for field, text in _fields(document, piece, is_first=position == 0):
                if text:
                    counter.add(chunk_count, field, text)
            chunk_count += 1
        row = NewDocument(_row(document), len(chunks), traits_of(document), digest)
        prepared.append(Prepared(segment, row, chunks, [piece.embedded_text for piece in cut] if job.model else []))
    return Done(prepared, counter.count(chunk_count), warnings)


def _new_chunk(document: Document, piece: Chunk) -> NewChunk:
    start = end = document.line
    if document.verbatim and document.line:
        start, end = document.line + piece.first, document.line + piece.last
    return NewChunk(ChunkRow(start, end, piece.heading, piece.text), piece.declares, piece.applies, None)


def _row(document: Document) -> DocumentRow:
    values = vars(document) | {"title": document.title or document.session_title, "names": document.names()[1:]}
    return DocumentRow._make(values[name] for name in DocumentRow._fields)


def _fields(document: Document, piece: NewChunk, *, is_first: bool) -> Iterable[tuple[Field, str | None]]:
    yield Field.BODY, piece.row.text
    if is_first:
        yield Field.BODY, document.properties
        yield Field.BODY, " ".join(document.source_links)
    # A conversation's title finds its opening message. On every message it would drown their own words.
    if is_first and document.opens_thread:
        yield Field.LABEL, document.session_title
    title, heading = document.title or "", piece.row.heading or ""
    if document.named_by_path and document.path:
        folder, name = posixpath.split(document.path)
        yield Field.FOLDER, folder
        yield Field.FILE_NAME, posixpath.splitext(name)[0]
        title = "" if title == name else title
    if not heading.startswith(title):
        yield Field.LABEL, title
    for label in (heading, *document.tags, *document.aliases):
        yield Field.LABEL, label
    yield Field.SYMBOL, " ".join(piece.declares)
    yield Field.DECORATOR, " ".join(piece.applies)
    yield Field.EXCLUDED, " ".join(document.excludes)
