"""What a build would do, without writing to the index: `build --check` and `status --file`."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from amberdex._core.errors import InvalidRequest
from amberdex._core.format.manifest import File
from amberdex._core.format.notes import read_note
from amberdex_pipeline.build.last_look import known_directories
from amberdex_pipeline.build.notes import file_digests
from amberdex_pipeline.common.cache import FILES_NOTE, Cache
from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.config import Config
from amberdex_pipeline.documents.intake import Collector, Intake
from amberdex_pipeline.documents.keeping import Keeper
from amberdex_pipeline.index.folder import previous_manifest
from amberdex_pipeline.index.recipe import Recipe, model_entry, models_of
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.decision import IGNORED_BY_GIT, Decision
from amberdex_pipeline.sources.survey import Survey, survey


@dataclass
class Explanation:
    """What a build makes of one file. `reason` says why it is left out, or else what archives it."""

    path: str
    source: str | None = None
    reader: str | None = None
    indexed: bool = False
    scopes: list[str] = field(default_factory=list)
    documents: int = 0
    archived: int = 0
    reason: str | None = None
    notes: list[str] = field(default_factory=list)


def staleness(config: Config, project: Project, *, draft: bool = False) -> list[str]:
    """Why a build would change the index; empty if it would not."""
    output = project.index
    surveyed = survey(config, output)
    previous = previous_manifest(output)
    if not previous:
        return [f"there is no usable index of today's format at {project.shown_index}"]
    model, reranker = (model_entry(found, File.named_by_content) for found in models_of(config))
    intake, recipe = dry_intake(config, project, surveyed), Recipe(config.stemmer, model)
    wanted = {(*key, recipe.of_segment(entries)) for key, entries in intake.segments.items()}
    built = {(segment.scope, segment.archived, segment.input) for segment in previous.segments}
    reasons = [f"{scope} has changed" for scope in sorted({key[0] for key in built ^ wanted})]
    recorded = read_note(output, FILES_NOTE)
    if reasons and recorded.get("build_id") == previous.build_id:
        reasons += _changed_files(recorded["digests"], file_digests(intake, output))
    if (previous.model, previous.reranker, previous.synonyms) != (model, reranker, config.synonyms):
        reasons.append("the models or the synonyms have changed")
    if not draft and (drafts := sum(segment.drafts for segment in previous.segments)):
        reasons.append(f"{drafts:,} of its vectors are still drafts")
    return reasons + [fault for file in previous.files() if (fault := file.fault(output / file.path, thorough=True))]


def explain(config: Config, project: Project, path: Path) -> Explanation:
    """Every source is read, since a file's scope and its duplicates depend on the others."""
    if not os.path.lexists(path):
        raise InvalidRequest(f"--file: {path} does not exist. Give the path of a file in a source.")
    surveyed = survey(config, project.index)
    intake = dry_intake(config, project, surveyed)
    report = intake.report
    places = (path.absolute().parent.resolve() / path.name, path.resolve())
    file = next((file for file in intake.files if file.decision.path in places), None)
    if not file:
        return _left_out(intake, surveyed, path, places[0])
    decision = file.decision
    stored = [entry for entries in intake.segments.values() for entry in entries if entry.file is file]
    scopes, archived = sorted({entry.scope for entry in stored}), sum(entry.archived for entry in stored)
    result = Explanation(str(path), str(decision.source.path), file.reader, bool(stored), scopes, len(stored), archived)
    result.notes = [
        entry["reason"]
        for entry in report.skipped
        if Path(entry["source"], entry["path"]) == decision.folder / decision.relative
    ]
    result.notes += [warning for warning in report.warnings if warning.startswith(f"{decision.relative}:")]
    if stored:
        result.reason = decision.archived_by and f"matches {decision.archived_by}"
    elif any(entry.archived and not entry.is_kept for entry in file.entries):
        result.reason = 'archived, and the config has archived = "drop"'
    elif any(not entry.is_kept for entry in file.entries):
        result.reason = "the user went back to before its messages"
    elif decision.source.project and not file.entries and not result.notes:
        result.reason = "it holds nothing that was said in this project"
    else:
        result.reason = result.notes.pop(0) if result.notes else "its messages are all in another transcript"
    return result


def dry_intake(config: Config, project: Project, surveyed: Survey, *, trusts_cache: bool = False) -> Intake:
    """Its documents have no texts."""
    keeper = Keeper(project, config, may_write=False)
    with tempfile.TemporaryDirectory() as scratch:
        collector = Collector(config, Path(scratch), known_directories(project.index), Workers(1), Progress(), keeper)
        if trusts_cache:
            collector.remembered.load(Cache.of(project.index))
        return collector.take_in(surveyed)


def _changed_files(before: dict[str, str], now: dict[str, str]) -> list[str]:
    changed = sorted({name for name, _ in before.items() ^ now.items()})
    return [
        f"{name} {'is new' if name not in before else 'has changed' if name in now else 'is gone'}" for name in changed
    ]


def _left_out(intake: Intake, surveyed: Survey, path: Path, place: Path) -> Explanation:
    roots = [root for source in intake.scopes if place.is_relative_to(root := source.path.resolve())]
    innermost = max(roots, key=lambda root: len(root.parts), default=Path(place.anchor))
    holders = (d for d in surveyed.left_out if place.is_relative_to(d.path) and d.path.is_relative_to(innermost))
    if decision := next(holders, None):
        return Explanation(str(path), str(decision.source.path), reason=_reason(decision, place))
    if path.is_dir():
        raise InvalidRequest(f"--file: {path} is a folder. Give one of its files.")
    return Explanation(str(path), reason="it lies in none of the index's sources")


def _reason(decision: Decision, place: Path) -> str:
    if decision.reason == IGNORED_BY_GIT:
        with suppress(git.GitFailure):
            if rule := git.ignore_rule(place):
                return f"{IGNORED_BY_GIT}: {rule}"
    return decision.reason if decision.path == place else f"its folder {decision.relative}: {decision.reason}"
