"""The build: files → documents → redacted → chunks → terms and vectors → segments → manifest."""

import hashlib
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata
from pathlib import Path

import duckdb

import amberdex
from amberdex._errors import InvalidRequest
from amberdex._format.manifest import File, Manifest, ModelEntry, SegmentEntry, compose_manifest
from amberdex._text.analyzer import Analyzer
from amberdex_models.cards import RERANKER
from amberdex_models.fetch import LocalModel, fetch
from amberdex_models.resolve import resolve
from amberdex_pipeline.chunk import Chunk, Window, chunk
from amberdex_pipeline.chunk.grammars import PACKAGES
from amberdex_pipeline.clean.stage import Stage
from amberdex_pipeline.commit.folder import IndexFolder, open_for_writing, previous_manifest
from amberdex_pipeline.config import Config
from amberdex_pipeline.document import Document
from amberdex_pipeline.embed.embedder import Embedder, Executor
from amberdex_pipeline.embed.local import embed_locally
from amberdex_pipeline.index.earlier import EarlierChunks, document_digest
from amberdex_pipeline.index.fulltext import FullText, connect
from amberdex_pipeline.index.segment import write_tables
from amberdex_pipeline.intake import check_sources, collect
from amberdex_pipeline.report import Report

_SHAPING_LIBRARIES = ("tree-sitter", "markdown-it-py", "tokenizers", "PyStemmer", "pyarrow", "faiss-cpu")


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
    model, reranker = _models(config)
    with _write_errors(output), open_for_writing(output) as folder:
        with closing(Stage(folder.scratch / "stage.sqlite", report)) as stage:
            collect(config, output, stage, report)
            if options.strict and report.faults:
                raise StrictFailure(report)
            entry = _model_entry(model, folder.copy_in)
            embedder = Embedder(model, entry, folder) if model and entry else None
            segments = _write_segments(stage, config, model, entry, embedder, folder, report)
        if embedder:
            embedder.embed_queue(options.executor, progress=options.progress)
            segments = [s if "vectors" in s.files else embedder.with_vectors(s) for s in segments]
        reranker_entry = _model_entry(reranker, folder.copy_in)
        manifest = compose_manifest(config.stemmer, config.synonyms, entry, reranker_entry, segments)
        folder.commit(manifest)
    _count(report, manifest, embedder)
    return report


def staleness(config: Config, output: Path) -> list[str]:
    """Why a build would change the index; empty if it would not. Writes nothing to it."""
    check_sources(config, output)
    previous = previous_manifest(output)
    if not previous:
        return [f"there is no usable index at {output}"]
    model, reranker = (_model_entry(found, File.named_by_content) for found in _models(config))
    with tempfile.TemporaryDirectory() as scratch, closing(Stage(Path(scratch) / "stage", Report())) as stage:
        collect(config, output, stage, Report())
        inputs = _inputs(stage, _recipe(config, model))
    built = {(segment.scope, segment.archived, segment.input) for segment in previous.segments}
    reasons = [f"{scope} has changed" for scope in sorted({key[0] for key in built ^ set(inputs)})]
    if (previous.model, previous.reranker, previous.synonyms) != (model, reranker, config.synonyms):
        reasons.append("the models or the synonyms have changed")
    return reasons + [fault for file in previous.files() if (fault := file.fault(output / file.path, thorough=True))]


def _models(config: Config) -> tuple[LocalModel | None, LocalModel | None]:
    return resolve(config.model), fetch(RERANKER) if config.rerank else None


def _model_entry(model: LocalModel | None, place: Callable[[Path, str], File]) -> ModelEntry | None:
    if not model:
        return None
    files = {"onnx": place(model.onnx, "model.onnx"), "tokenizer": place(model.tokenizer, "tokenizer.json")}
    return ModelEntry(model.settings, files)


def _inputs(stage: Stage, recipe: str) -> list[tuple[str, bool, str]]:
    """Each segment's scope and archive flag, and a hash of all that decides its bytes."""
    return [(*key, stage.digest(*key, recipe)) for key in stage.segments()]


def _recipe(config: Config, model: ModelEntry | None) -> str:
    return repr((_software(), config.stemmer, model and (model.settings, sorted(model.files.items()))))


@cache
def _software() -> str:
    """Changes with the code and the libraries that shape a segment, so that an upgrade rewrites it."""
    here, read_side = Path(__file__).parent, Path(amberdex.__file__).parent
    shaping = [*here.glob("chunk/*.py"), *here.glob("index/*.py"), here / "document.py", here / "clean/stage.py"]
    shaping += [read_side / "_text/analyzer.py", read_side / "_format/tables.py"]
    code = "".join(sorted(path.read_text(encoding="utf-8") for path in shaping))
    versions = [amberdex.__version__, *map(metadata.version, (*_SHAPING_LIBRARIES, *PACKAGES))]
    return hashlib.sha256(f"{versions}{code}".encode()).hexdigest()


def _write_segments(
    stage: Stage,
    config: Config,
    model: LocalModel | None,
    entry: ModelEntry | None,
    embedder: Embedder | None,
    folder: IndexFolder,
    report: Report,
) -> list[SegmentEntry]:
    """An unchanged segment is taken as it is. A new one still lacks its vectors."""
    previous = {(s.scope, s.archived): s for s in folder.previous.segments} if folder.previous else {}
    analyzer, window, recipe = Analyzer(config.stemmer), cache(partial(Window, model)), _recipe(config, entry)
    digest_of = embedder.digest_of if embedder else lambda _: None

    def chunked(scope: str, archived: bool, earlier: EarlierChunks) -> Iterator[tuple[Document, bytes, list[Chunk]]]:
        for document in stage.documents(scope, archived):
            digest = document_digest(document, recipe)
            yield document, digest, earlier.of(document, digest) or chunk(document, window(), report.warn)

    segments = []
    with closing(connect(folder.scratch)) as database:
        for key in _inputs(stage, recipe):
            segment = previous.get(key[:2])
            if segment and not all(map(folder.has_intact, segment.files.values())):
                segment = None
            if not segment or segment.input != key[2]:
                documents = chunked(*key[:2], EarlierChunks(folder.path, segment))
                segment = write_tables(key, documents, FullText(database, analyzer), digest_of, folder)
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


@contextmanager
def _write_errors(output: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise InvalidRequest(
            f"Cannot write the index to {output} ({getattr(error, 'strerror', None) or error}). Check the free "
            "space and the permissions, or choose another --out. An earlier index there is unharmed."
        ) from error
