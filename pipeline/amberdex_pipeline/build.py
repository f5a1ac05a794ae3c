"""The build: files → documents → chunks → terms and vectors → segments → manifest."""

import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from amberdex._errors import InvalidRequest, choices
from amberdex._format.manifest import FORMAT_VERSION, Manifest, compose_manifest
from amberdex._text.drift import fingerprint
from amberdex_pipeline.clean.spool import Entry
from amberdex_pipeline.commit.folder import IndexFolder, open_for_writing
from amberdex_pipeline.commit.lock import Busy
from amberdex_pipeline.config import Config
from amberdex_pipeline.discover.survey import Survey, survey
from amberdex_pipeline.embed.embedder import retire_unused
from amberdex_pipeline.history import save_deleted_transcripts
from amberdex_pipeline.index.plan import Earlier, Plan, plan_change, plan_unchanged
from amberdex_pipeline.index.removed import removals
from amberdex_pipeline.intake import Intake, Reading
from amberdex_pipeline.options import Options
from amberdex_pipeline.recipe import Recipe, model_entry, models_of, models_of_last_build
from amberdex_pipeline.records import known_directories, record_build
from amberdex_pipeline.report import Report, StrictFailure
from amberdex_pipeline.workers import Workers
from amberdex_pipeline.writing import Model, Writing

__all__ = ["Options", "build", "update"]


def build(config: Config, output: Path, options: Options | None = None) -> Report:
    """Read every file, and write each changed segment whole. The same input gives the same bytes."""
    return _run(config, output, options or Options(), survey(config, output), is_update=False)


def update(config: Config, output: Path, options: Options, surveyed: Survey) -> Report:
    """Read only the files that changed, and write overlays."""
    return _run(config, output, options, surveyed, is_update=True)


def _run(config: Config, output: Path, options: Options, surveyed: Survey, *, is_update: bool) -> Report:
    local, reranker = (is_update and models_of_last_build(config, output)) or models_of(config)
    with (
        write_errors(output),
        _few_collections(),
        open_for_writing(output, options.wait_seconds) as folder,
        closing(Workers(options.workers)) as workers,
    ):
        if is_update and (folder.previous and folder.previous.build_id) != options.follows:
            raise Busy(output)  # what was decided before the lock was taken may no longer hold
        reading = Reading(config, folder.scratch, known_directories(output), workers, options.progress)
        if is_update:
            reading.remembered.load(output)
        intake = reading.take_in(surveyed)
        if options.strict and intake.report.faults:
            raise StrictFailure(intake.report)
        if config.keep_history and (saved := save_deleted_transcripts(config, folder, intake)):
            intake = reading.take_in(surveyed := survey(config, output))
            intake.report.kept_history = [str(path) for path in saved]

        entry = model_entry(local, folder.copy_in)
        recipe = Recipe(config.stemmer, entry)
        plans = _plans(intake, recipe, folder, may_overlay=is_update)
        # A document can change though its file has not, as when another file supersedes it. Its text is then needed.
        while unread := {
            each.file for plan in plans for each in plan.written if isinstance(each, Entry) and each.offset is None
        }:
            for file in unread:
                reading.remembered.forget(file.decision)
            intake = reading.take_in(surveyed)
            plans = _plans(intake, recipe, folder, may_overlay=is_update)

        report = intake.report
        model = Model(local, entry) if local and entry else None
        segments, drafting = Writing(folder, config.stemmer, model, options, report).segments(plans, workers)
        report.removed = removals(folder, segments, intake.segments)
        retire_unused(folder, [part for segment in segments for part in segment.stored])
        analysis = (config.stemmer, fingerprint(config.stemmer), config.synonyms)
        manifest = compose_manifest(*analysis, entry, model_entry(reranker, folder.copy_in), drafting, segments)
        folder.commit(manifest)
        reading.remembered.save(output, intake.files)
        record_build(output, manifest.build_id, config, surveyed, intake, reading.directories, only_news=is_update)
    _finish_report(report, manifest)
    return report


def _plans(intake: Intake, recipe: Recipe, folder: IndexFolder, *, may_overlay: bool) -> list[Plan]:
    is_this_format = folder.previous and folder.previous.version == FORMAT_VERSION
    last = {(s.scope, s.archived): s for s in folder.previous.segments} if folder.previous and is_this_format else {}
    plans = []
    for key, entries in intake.segments.items():
        previous, digest = last.get(key), recipe.of_segment(entries)
        if previous and not all(folder.has_intact(file) for part in previous.stored for file in part.files.values()):
            previous = None
        if previous and previous.input == digest and (may_overlay or not previous.parts):
            plans.append(plan_unchanged(previous))
        else:
            wanted = {recipe.of_document(entry): entry for entry in entries}
            earlier = Earlier(previous, folder) if previous else None
            plans.append(plan_change(key, digest, wanted, earlier, may_overlay=may_overlay))
    return plans


def _finish_report(report: Report, manifest: Manifest) -> None:
    report.count(manifest)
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
def write_errors(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidRequest(
            f"Cannot write the index to {output} ({error.strerror or error}). Check the free "
            "space and the permissions, or choose another --out. An earlier index there is unharmed."
        ) from error
