"""Format 1, which release 1.0 wrote. Its texts and vectors are copied, and its words are counted again."""

import hashlib
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amberdex._core.errors import damaged
from amberdex._core.format.chunks import ChunkRow, NewChunk
from amberdex._core.format.documents import DocumentRow, Labels, NewDocument
from amberdex._core.format.guide import append_guide
from amberdex._core.format.manifest import File, Manifest, SegmentEntry, compose_manifest
from amberdex._core.format.postings import Mark
from amberdex._core.format.vocabulary import DIGEST_BYTES, Trait
from amberdex._core.text.analyzer import Analyzer
from amberdex._core.text.drift import fingerprint
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.index.jobs import Kept, Settings
from amberdex_pipeline.index.plan import SMALL_CHUNKS
from amberdex_pipeline.index.segments import SegmentWriter

Row = dict[str, Any]

_ROWS_AT_ONCE = 1024


def rewrite(old: Manifest, folder: IndexFolder, worker_count: int) -> Manifest:
    analyzer = Analyzer(old.stemmer)
    documents = (
        Kept(number, *document)
        for number, segment in enumerate(old.segments)
        for document in _documents(segment, folder.path, analyzer)
    )
    with closing(Workers(worker_count)) as workers:
        if sum(segment.chunks for segment in old.segments) > 10 * SMALL_CHUNKS:
            workers.start()
        try:
            writer = SegmentWriter(folder, Settings(old.stemmer, None, b""), lambda _: None)
            tables = writer.write(documents, workers, Report())
            segments = [
                segment._replace(**own._replace(files=own.files | _vector_files(segment, folder))._asdict())
                for segment, own in zip(old.segments, tables, strict=True)
            ]
        except (KeyError, ValueError) as error:
            raise damaged(f"its tables are not those of format 1 ({error})") from error
    analysis = (old.stemmer, fingerprint(old.stemmer), old.synonyms)
    # Nothing in it says which documents are private, so `publish` must go on presuming.
    return compose_manifest(*analysis, old.model, old.reranker, None, segments, marks_private=False)


def _vector_files(segment: SegmentEntry, folder: IndexFolder) -> dict[str, File]:
    """They lack only the guide."""
    files = {}
    for role in segment.files.keys() & {"vectors", "sketch"}:
        copy = Path(shutil.copyfile(folder.path / segment.files[role].path, folder.scratch / f"{role}.faiss"))
        with copy.open("r+b") as stream:
            guide = append_guide(stream)
        files[role] = folder.adopt(copy, guide)
    return files


class _MarkedTerms:
    """The terms of each chunk's labels. They are all that format 1 kept of how a document's labels were made."""

    def __init__(self, postings: Path) -> None:
        with postings.open("rb") as stream:
            table = pq.ParquetFile(stream)
            marked = [batch.filter(batch["marks"].to_numpy() > 0) for batch in table.iter_batches()]
        self._postings = pa.Table.from_batches(marked, table.schema_arrow).sort_by("chunk")
        self._chunks = self._postings["chunk"].to_numpy()

    def of(self, chunk: int, marks: int) -> list[str]:
        start, stop = self._chunks.searchsorted(self._chunks.dtype.type([chunk, chunk + 1]))
        terms, own = (self._postings[name][start:stop].to_pylist() for name in ("term", "marks"))
        return [term for term, term_s_marks in zip(terms, own, strict=True) if term_s_marks & marks]


def _documents(segment: SegmentEntry, index: Path, analyzer: Analyzer) -> Iterator[tuple[NewDocument, list[NewChunk]]]:
    paths = {role: index / file.path for role, file in segment.files.items()}
    marked = _MarkedTerms(paths["postings"])
    chunks_by_document = (list(own) for _, own in groupby(_rows(paths["chunks"]), itemgetter("document")))
    for old, old_chunks in zip(_rows(paths["documents"]), chunks_by_document, strict=True):
        row = DocumentRow(**{name: old[name] for name in DocumentRow._fields if name in old})
        row = row._replace(names=row.names[1:])  # the first was the id
        chunks = [_chunk(chunk, marked) for chunk in old_chunks]
        labels = _labels(row, chunks[0], old_chunks[0]["chunk"], marked, analyzer)
        traits = old["traits"] | Trait.OPENS_CONVERSATION * (old["conversation"] == old["document"])
        traits |= Trait.OPENS_THREAD * (old["thread"] == old["document"])
        # No build's digest is this one, so the next build cuts the document anew.
        digest = hashlib.sha256(row.id.encode()).digest()[:DIGEST_BYTES]
        yield NewDocument(row, labels, len(chunks), traits, digest), chunks


def _rows(table: Path) -> Iterator[Row]:
    with table.open("rb") as stream:
        for batch in pq.ParquetFile(stream).iter_batches(_ROWS_AT_ONCE):
            yield from batch.to_pylist()


def _chunk(old: Row, marked: _MarkedTerms) -> NewChunk:
    """Its context is not known, but its digest still names its vector."""
    declares, applies = (
        old[column] if column in old else marked.of(old["chunk"], mark)
        for column, mark in (("declares", Mark.DECLARES), ("applies", Mark.APPLIES))
    )
    return NewChunk(ChunkRow._make(old[name] for name in ChunkRow._fields), declares, applies, "", old["digest"])


def _labels(row: DocumentRow, first: NewChunk, chunk: int, marked: _MarkedTerms, analyzer: Analyzer) -> Labels:
    title, labelled = row.title or "", marked.of(chunk, Mark.LABEL)
    # A message may have its conversation's title, which was no label.
    has_own_title = bool(title) and (not row.session or set(analyzer.terms(title)) <= set(labelled))
    named_by_path = bool(marked.of(chunk, Mark.FILE_NAME | Mark.FOLDER))
    derived = {title.lower()} if row.kind in ("memory", "note") else set()
    if derived and named_by_path and row.path:
        parts = posixpath.splitext(row.path)[0].lower().split("/")
        derived |= {"/".join(parts[start:]) for start in range(len(parts))}
    if aliases := [name for name in row.names if name not in derived]:
        # Names are in lower case, so only the postings know the pieces of an alias such as `KeyRing`.
        known = (title, first.row.heading or "", *row.tags, *row.excludes, *first.declares, *first.applies, *aliases)
        aliases += sorted(set(labelled).difference(analyzer.terms(" ".join(known))))
    return Labels(has_own_title, named_by_path, aliases)
