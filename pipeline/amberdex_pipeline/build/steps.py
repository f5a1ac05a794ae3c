"""The build: files → documents → chunks → terms and vectors → segments → manifest."""

import gc
import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from amberdex._core.errors import InvalidRequest, choices
from amberdex._core.format.manifest import Manifest, ModelEntry, compose_manifest, input_hash
from amberdex._core.format.notes import read_note
from amberdex._core.text.drift import fingerprint
from amberdex_pipeline.build.file_history import note_history
from amberdex_pipeline.build.last_look import known_directories
from amberdex_pipeline.build.notes import note_build
from amberdex_pipeline.build.repositories import repositories_of
from amberdex_pipeline.common.cache import ERASURE_NOTE, Cache
from amberdex_pipeline.common.lock import Overtaken
from amberdex_pipeline.common.report import Report, StrictFailure
from amberdex_pipeline.common.revision import installation
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.config import Config
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.documents.intake import Collector, Intake
from amberdex_pipeline.documents.keeping import Keeper
from amberdex_pipeline.documents.spool import Run
from amberdex_pipeline.index.embedding.embedder import forget_used, retire_unused
from amberdex_pipeline.index.folder import IndexFolder, open_for_writing
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.index.plan import Earlier, Plan, Stored, plan_change, plan_unchanged
from amberdex_pipeline.index.previous import removals, seed
from amberdex_pipeline.index.recipe import Recipe, model_entry, models_of, models_of_last_build
from amberdex_pipeline.index.writing import Model, Writing
from amberdex_pipeline.project import kept
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.project.team import note_team
from amberdex_pipeline.sources.survey import Survey, survey


def build(
    config: Config,
    output: Path,
    options: Options | None = None,
    project: Project | None = None,
    typed: Selection | None = None,
) -> Report:
    """Read every file, and write each changed segment whole. The same input gives the same bytes.

    What was `typed` enters the project's record only if the build succeeds.
    """
    surveyed = survey(config, output)
    with _opened(output, options or Options(), project) as folder:
        return _Run(config, folder, options or Options(), project, typed).write(surveyed, is_update=False)


def build_changes(
    config: Config, output: Path, options: Options, project: Project | None, surveyed: Survey, follows: str | None
) -> Report:
    """Read only the files that changed since the build that it `follows`, and write overlays."""
    with _opened(output, options, project) as folder:
        if (folder.previous and folder.previous.build_id) != follows:
            raise Overtaken(output)  # the survey may be older than that writer's
        return _Run(config, folder, options, project, None).write(surveyed, is_update=True)


@contextmanager
def _opened(output: Path, options: Options, project: Project | None) -> Iterator[IndexFolder]:
    with write_errors(output), _few_collections(), open_for_writing(output, options.wait_seconds) as folder:
        if project and project.is_outdated():
            raise Overtaken(output)
        yield folder


class _Run:
    def __init__(
        self, config: Config, folder: IndexFolder, options: Options, project: Project | None, typed: Selection | None
    ) -> None:
        self._config, self._folder, self._project, self._typed = config, folder, project, typed
        self._options = replace(options, other_indexes=project.other_indexes()) if project else options
        self._cache = Cache.of(folder.path)
        self._keeper = Keeper(project, config, may_write=True) if project else None
        self._erases = read_note(folder.path, ERASURE_NOTE).get("done", "") != config.removed.erasure

    def write(self, surveyed: Survey, *, is_update: bool) -> Report:
        config, folder, output = self._config, self._folder, self._folder.path
        local, reranker = (is_update and models_of_last_build(config, output)) or models_of(config)
        if config.stores:
            output.chmod(0o700)  # as agents keep their own folders
        is_seeded = is_update and self._seed()
        if is_update:
            folder.trust_unchanged_files()
        if self._erases:
            self._begin_erasing()
        with closing(Workers(self._options.workers)) as workers:
            progress = self._options.progress
            collector = Collector(config, folder.scratch, known_directories(output), workers, progress, self._keeper)
            # What was read of a transcript holds only with what was known of its directory.
            if is_update and (is_seeded or not self._erases) and (collector.directories or not config.stores):
                if not self._erases:
                    collector.resting.load(self._cache, self._rules(model_entry(local, folder.copy_in)))
                collector.remembered.load(self._cache)
            intake = collector.take_in(surveyed)
            if self._options.strict and intake.report.faults:
                raise StrictFailure(intake.report)
            entry = model_entry(local, folder.copy_in)
            may_overlay = is_update and not self._erases  # an overlay would only hide the removed text
            recipe = Recipe(config.stemmer, entry)
            intake, plans = self._planned(intake, collector, surveyed, recipe, may_overlay)
            report, kept_stamp = intake.report, kept.stamp(self._project)
            model = Model(local, entry) if local and entry else None
            segments, drafting = Writing(folder, config.stemmer, model, self._options, report).segments(plans, workers)
        if not is_seeded:
            report.removed = removals(folder, segments, intake.segments)
        analysis = (config.stemmer, fingerprint(config.stemmer), config.synonyms)
        earlier = folder.previous.repositories if is_update and folder.previous else {}
        models, repositories = (
            (entry, model_entry(reranker, folder.copy_in)),
            repositories_of(intake.scopes, config, earlier),
        )
        manifest = compose_manifest(*analysis, *models, drafting, segments, repositories=repositories)
        self._commit(manifest)
        notes = (surveyed, intake, collector.directories, kept_stamp)
        note_build(output, manifest.build_id, config, *notes, only_news=is_update)
        note_history(output)
        if self._project:
            note_team(self._project, config.team_index, manifest)
        collector.remembered.save(self._cache, intake.files)
        collector.resting.save(self._cache, self._rules(entry), intake.segments, recipe.of_document)
        folder.note_intact(manifest)
        _finish_report(report, manifest)
        return report

    def _rules(self, model: ModelEntry | None) -> bytes:
        rules = (installation(), self._config, Recipe(self._config.stemmer, model).digest)
        return hashlib.sha256(ascii(rules).encode()).digest()[:16]

    def _seed(self) -> bool:
        if self._folder.previous or not self._project:
            return False
        self._folder.previous = seed(self._folder, self._project.same_index_elsewhere())
        if self._folder.previous and self._folder.previous.drafting:
            self._options = replace(self._options, draft=True)
        return bool(self._folder.previous)

    def _begin_erasing(self) -> None:
        """The vectors in the cache go with the removed text's, so those that are of use are taken now."""
        self._options = replace(self._options, finishes=True)
        self._cache.note(erasure={"begun": self._config.removed.erasure})
        if self._keeper:
            self._keeper.erase()

    def _planned(
        self, intake: Intake, collector: Collector, surveyed: Survey, recipe: Recipe, may_overlay: bool
    ) -> tuple[Intake, list[Plan]]:
        """A document can change though its file has not, as when another supersedes it. Its text is then needed."""
        while True:
            plans = _plans(intake, recipe, self._folder, may_overlay=may_overlay)
            fresh = (each for plan in plans for each in plan.written if not isinstance(each, Stored))
            if not (unread := {each.file for each in fresh if isinstance(each, Run) or each.offset is None}):
                return intake, plans
            for file in unread:
                collector.remembered.forget(file.decision)
            intake = collector.take_in(surveyed)

    def _commit(self, manifest: Manifest) -> None:
        project, selection = self._project, self._config.selection
        if project and self._typed:
            project.take_typed(self._typed)
        if project and selection:
            project.note_head()
            self._cache.note(project=project.to_note(selection))
        if not self._erases:
            retire_unused(self._folder, manifest.stored)
        self._folder.commit(manifest)
        forget_used(self._folder, manifest.stored)
        if self._erases:
            self._cache.erase()
            self._cache.note(erasure=dict.fromkeys(("begun", "done"), self._config.removed.erasure))


def _plans(intake: Intake, recipe: Recipe, folder: IndexFolder, *, may_overlay: bool) -> list[Plan]:
    last = {(s.scope, s.archived): s for s in folder.previous.segments} if folder.previous else {}
    plans = []
    for key, contents in intake.contents.items():
        previous, digests = last.get(key), recipe.of_documents(contents)
        if previous and not all(folder.has_intact(file) for part in previous.stored for file in part.files.values()):
            previous = None
        if previous and previous.input == input_hash([digests]) and (may_overlay or not previous.parts):
            plans.append(plan_unchanged(previous))
        else:
            earlier = Earlier(previous, folder) if previous else None
            plans.append(plan_change(key, contents, digests, earlier, may_overlay=may_overlay))
    return plans


def _finish_report(report: Report, manifest: Manifest) -> None:
    report.count(manifest)
    if lost := report.removed["scopes"]:
        remedy = "Unless those documents moved to another scope, build again with all its sources to undo that."
        report.warn(f"The index no longer has {choices(lost)}. {remedy}")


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
