"""The build: files → documents → chunks → terms and vectors → segments → manifest."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import duckdb

from amberdex._errors import InvalidRequest, choices
from amberdex._format.manifest import Manifest, SegmentEntry, compose_manifest
from amberdex._text.analyzer import Analyzer
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.chunk import Chunk, Window, chunk
from amberdex_pipeline.clean.spool import Entry, Spool
from amberdex_pipeline.commit.folder import IndexFolder, open_for_writing
from amberdex_pipeline.config import Config
from amberdex_pipeline.discover.sources import check_sources
from amberdex_pipeline.document import Document
from amberdex_pipeline.embed.embedder import Embedder, Executor, retire_unused
from amberdex_pipeline.embed.local import embed_locally
from amberdex_pipeline.index.earlier import EarlierChunks
from amberdex_pipeline.index.fulltext import FullText, connect
from amberdex_pipeline.index.removed import removals
from amberdex_pipeline.index.segment import write_tables
from amberdex_pipeline.intake import Intake, take_in
from amberdex_pipeline.recipe import Recipe, model_entry, models_of
from amberdex_pipeline.records import known_directories, record_build
from amberdex_pipeline.report import Report


class StrictFailure(InvalidRequest):
    def __init__(self, report: Report) -> None:
        super().__init__(
            f"--strict: {len(report.faults)} problem(s) in the input, so the index is left as it was. "
            f"Correct them, or build without --strict. The first: {report.faults[0]}"
        )
        self.report = report


@dataclass(frozen=True)
class Options:
    strict: bool = False
    progress: bool = False
    executor: Executor = partial(embed_locally, threads=None)  # noqa: RUF009


def build(config: Config, output: Path, options: Options | None = None) -> Report:
    options, report = options or Options(), Report()
    check_sources(config, output)
    model, reranker = models_of(config)
    with _write_errors(output), open_for_writing(output) as folder:
        directories = known_directories(output)
        with closing(Spool(folder.scratch / "spool")) as spool:
            intake = take_in(config, output, spool, directories, report)
            if options.strict and report.faults:
                raise StrictFailure(report)
            entry = model_entry(model, folder.copy_in)
            embedder = Embedder(model, entry, folder) if model and entry else None
            segments = _write_segments(intake, spool, config, model, Recipe(config, entry), embedder, folder, report)
        if embedder:
            embedder.embed_queue(options.executor, progress=options.progress)
            segments = [s if "vectors" in s.files else embedder.with_vectors(s) for s in segments]
        report.removed = removals(folder, segments, intake.segments)
        retire_unused(folder, segments)
        reranker_entry = model_entry(reranker, folder.copy_in)
        manifest = compose_manifest(config.stemmer, config.synonyms, entry, reranker_entry, segments)
        folder.commit(manifest)
        record_build(folder, manifest.build_id, config, intake, directories)
    _count(report, manifest, embedder)
    return report


def _write_segments(
    intake: Intake,
    spool: Spool,
    config: Config,
    model: LocalModel | None,
    recipe: Recipe,
    embedder: Embedder | None,
    folder: IndexFolder,
    report: Report,
) -> list[SegmentEntry]:
    """An unchanged segment is taken as it is. A new one still lacks its vectors."""
    previous = {(s.scope, s.archived): s for s in folder.previous.segments} if folder.previous else {}
    analyzer, window = Analyzer(config.stemmer), cache(partial(Window, model))

    def chunked(entries: list[Entry], earlier: EarlierChunks) -> Iterator[tuple[Document, bytes, list[Chunk]]]:
        for entry in entries:
            document, digest = spool.document(entry), recipe.of_document(entry)
            if not (chunks := earlier.of(document, digest)):
                chunks = chunk(document, window(), report.warn)
                for piece in chunks if embedder else ():
                    assert embedder
                    piece.digest = embedder.vector_name(piece.embedded_text)
                    embedder.queue_unless_stored(piece.digest, piece.embedded_text)
            yield document, digest, chunks

    segments = []
    with closing(connect(folder.scratch)) as database:
        for key, entries in intake.segments.items():
            segment, digest = previous.get(key), recipe.of_segment(entries)
            if segment and not all(map(folder.has_intact, segment.files.values())):
                segment = None
            if not segment or segment.input != digest:
                documents = chunked(entries, EarlierChunks(folder.path, segment))
                segment = write_tables((*key, digest), documents, FullText(database, analyzer), folder)
            segments.append(segment)
    return segments


def _count(report: Report, manifest: Manifest, embedder: Embedder | None) -> None:
    report.build_id = manifest.build_id
    for segment in manifest.segments:
        report.documents += segment.documents
        report.chunks += segment.chunks
        report.scopes[segment.scope] = report.scopes.get(segment.scope, 0) + segment.documents
    if embedder:
        report.embedded = embedder.chunks_to_embed
        report.reused = report.chunks - report.embedded
    if lost := report.removed["scopes"]:
        report.warn(f"The index no longer has {choices(lost)}. To undo that, build again with all its sources.")


@contextmanager
def _write_errors(output: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise InvalidRequest(
            f"Cannot write the index to {output} ({getattr(error, 'strerror', None) or error}). Check the free "
            "space and the permissions, or choose another --out. An earlier index there is unharmed."
        ) from error
