"""The build: files → documents → chunks → terms and vectors → segments → manifest."""

import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from amberdex._errors import InvalidRequest, choices
from amberdex._format.manifest import FORMAT_VERSION, Manifest, SegmentEntry, compose_manifest
from amberdex._text.drift import fingerprint
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.clean.settle import SegmentKey
from amberdex_pipeline.clean.spool import Entry, spooled
from amberdex_pipeline.commit.folder import IndexFolder, open_for_writing
from amberdex_pipeline.config import Config
from amberdex_pipeline.discover.sources import check_sources
from amberdex_pipeline.embed.embedder import Embedder, Executor, retire_unused
from amberdex_pipeline.embed.local import embed_locally
from amberdex_pipeline.index import jobs
from amberdex_pipeline.index.earlier import EarlierChunks
from amberdex_pipeline.index.removed import removals
from amberdex_pipeline.intake import Intake, take_in
from amberdex_pipeline.recipe import Recipe, model_entry, models_of
from amberdex_pipeline.records import known_directories, record_build
from amberdex_pipeline.report import Report
from amberdex_pipeline.workers import Workers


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
    # Processes that chunk and count. More than one needs a main module that can be imported again.
    workers: int = 1


def build(config: Config, output: Path, options: Options | None = None) -> Report:
    options, report = options or Options(), Report()
    check_sources(config, output)
    model, reranker = models_of(config)
    with (
        _write_errors(output),
        _few_collections(),
        open_for_writing(output) as folder,
        closing(Workers(options.workers)) as workers,
    ):
        directories = known_directories(output)
        intake = take_in(config, output, folder.scratch, directories, workers, report)
        if options.strict and report.faults:
            raise StrictFailure(report)
        entry = model_entry(model, folder.copy_in)
        embedder = Embedder(model, entry, folder) if model and entry else None
        plans = _plan(intake, Recipe(config, entry), folder)
        segments = _write_segments(plans, config, model, embedder, folder, workers, report)
        workers.close()
        if embedder:
            embedder.embed_queue(options.executor, progress=options.progress)
            segments = [s if "vectors" in s.files else embedder.with_vectors(s) for s in segments]
        report.removed = removals(folder, segments, intake.segments)
        retire_unused(folder, segments)
        reranker_entry = model_entry(reranker, folder.copy_in)
        manifest = compose_manifest(
            config.stemmer, fingerprint(config.stemmer), config.synonyms, entry, reranker_entry, segments
        )
        folder.commit(manifest)
        record_build(folder, manifest.build_id, config, intake, directories)
    _count(report, manifest, embedder)
    return report


class _Plan(NamedTuple):
    key: SegmentKey
    entries: list[Entry]
    recipe: Recipe
    input: str
    # The last build's segment of this scope, if it is intact.
    previous: SegmentEntry | None

    @property
    def unchanged(self) -> SegmentEntry | None:
        return self.previous if self.previous and self.previous.input == self.input else None


def _plan(intake: Intake, recipe: Recipe, folder: IndexFolder) -> list[_Plan]:
    is_this_format = folder.previous and folder.previous.version == FORMAT_VERSION
    last = {(s.scope, s.archived): s for s in folder.previous.segments} if folder.previous and is_this_format else {}
    plans = []
    for key, entries in intake.segments.items():
        previous = last.get(key)
        is_intact = previous and all(map(folder.has_intact, previous.files.values()))
        plans.append(_Plan(key, entries, recipe, recipe.of_segment(entries), previous if is_intact else None))
    return plans


def _write_segments(
    plans: list[_Plan],
    config: Config,
    model: LocalModel | None,
    embedder: Embedder | None,
    folder: IndexFolder,
    workers: Workers,
    report: Report,
) -> list[SegmentEntry]:
    """An unchanged segment is taken as it is. A new one still lacks its vectors."""
    changed = [plan for plan in plans if not plan.unchanged]

    def pending() -> Iterator[jobs.Pending]:
        for number, plan in enumerate(changed):
            earlier = EarlierChunks(folder.open(plan.previous)) if plan.previous else None
            for entry, document in zip(plan.entries, spooled(plan.entries), strict=True):
                digest = plan.recipe.of_document(entry)
                yield jobs.Pending(number, document, digest, earlier.of(digest) if earlier else None)

    written: Iterator[Any] = iter(())
    if changed:
        from amberdex_pipeline.index.segments import SegmentWriter  # DuckDB and pyarrow are slow to import

        writer = SegmentWriter(folder, config.stemmer, model, embedder.order if embedder else None)
        written = iter(writer.write(pending(), workers, report))
    return [plan.unchanged or SegmentEntry(*plan.key, plan.input, *next(written)) for plan in plans]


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
def _few_collections() -> Iterator[None]:
    """A build makes millions of small objects and hardly a cycle, so looking for garbage often is time lost."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _write_errors(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidRequest(
            f"Cannot write the index to {output} ({error.strerror or error}). Check the free "
            "space and the permissions, or choose another --out. An earlier index there is unharmed."
        ) from error
