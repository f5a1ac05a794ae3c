"""From a survey to settled documents: read the files and commits, then clean across them."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import amberdex
from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.revision import REVISION
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.documents.checkpoint_reading import CheckpointReading, Recorded
from amberdex_pipeline.documents.commit_reading import CommitReading
from amberdex_pipeline.documents.file_links import (
    checkouts_of,
    follow_renames,
    link_commits,
    link_requests,
    locate_files,
    recorded_requests,
    requests_in,
)
from amberdex_pipeline.documents.keeping import Keeper, Unread
from amberdex_pipeline.documents.read_before import RememberedFiles
from amberdex_pipeline.documents.reading import Batch, read_batch
from amberdex_pipeline.documents.recorded import (
    in_order_of_claim,
    link_checkpoints,
    merge_recorded,
    without_private_links,
)
from amberdex_pipeline.documents.resting import Contents, Reached, Resting
from amberdex_pipeline.documents.scopes import assign_scopes, final_scope, sessions_in
from amberdex_pipeline.documents.settle import Kinship, SegmentKey, drop_copies, settle
from amberdex_pipeline.documents.spool import Entry, Links, ReadFile
from amberdex_pipeline.documents.templates import drop_templates, long_requests
from amberdex_pipeline.documents.withdrawn import drop_withdrawn
from amberdex_pipeline.sources.decision import IGNORED_BY_GIT, Decision, Outcome
from amberdex_pipeline.sources.repositories import Location
from amberdex_pipeline.sources.scope_names import ScopeNames
from amberdex_pipeline.sources.survey import Survey

_BYTES_WORTH_WORKERS = 1 << 20
_BYTES_A_BATCH = 400_000
# Opening a file costs about as much as reading this much of it.
_BYTES_A_FILE = 2000


@dataclass
class Intake:
    files: list[ReadFile]
    # The documents that were settled, and those together with the resting ones.
    segments: dict[SegmentKey, list[Entry]]
    contents: Contents
    # Each source's scope, for documents that have no other.
    scopes: dict[Source, str]
    report: Report


class Collector:
    def __init__(
        self,
        config: Config,
        scratch: Path,
        directories: dict[str, Location],
        workers: Workers,
        progress: Progress,
        keeper: Keeper | None = None,
    ) -> None:
        """`directories` has the repositories of directories that earlier builds saw, and gains this build's."""
        self.directories = directories
        removed = (config.removed.sessions, config.removed.marks, config.removed.forgotten, config.removed.rules)
        rules = ascii((amberdex.__version__, REVISION, config.redact, config.archived, removed))
        self.remembered = RememberedFiles(hashlib.sha256(rules.encode()).hexdigest())
        self.resting = Resting(self.remembered)
        self._config = config
        self._scratch = scratch
        self._workers = workers
        self._progress = progress
        self._keeper = keeper
        self._spools = count()

    def take_in(self, survey: Survey) -> Intake:
        while True:
            try:
                return self._take_in(survey)
            except Unread as needed:
                for file in needed.files:
                    self.remembered.forget(file.decision)
            except Reached:
                pass

    def _take_in(self, survey: Survey) -> Intake:
        config, report = self._config, Report()
        files, logs, recorded = self._gathered(survey, report)
        # They stay apart until the end, since they get no kept copy and their folders have no say in any scope.
        transcripts = [file for each in recorded for file in each.transcripts]
        self.resting.begin()
        self.resting.meet([*files, *transcripts])
        self.resting.wake_kin()
        places = locate_files(files[: len(survey.wanted)])
        for file in (*files, *transcripts):
            report.absorb(file.report)
        sources = {id(file.decision.source): file.decision.source for file in (*files, *transcripts) if file.entries}
        yielding = {source.scope_from or source for source in sources.values()}
        drop_withdrawn(files)
        drop_withdrawn(transcripts)
        if self._keeper:
            self._keeper.drop_foreign(files)
        drop_copies(files)
        workplaces = [talk.workplace for talk in dict.fromkeys(talk for file in files for talk in file.conversations)]
        projects = ScopeNames(survey.sources, workplaces, self.directories, report)
        assign_scopes(files, projects, config, report)
        projects.warn_of_collisions()
        every_source = [source for group in survey.sources.at.values() for source in group]
        _warn_of_empty_sources(every_source, yielding, report)
        link_commits(logs, places, report)
        requests = requests_in(files, projects)
        if self._keeper and (copies := self._kept(self._keeper, files, requests, projects, report)):
            files += copies
            every_source += dict.fromkeys(file.decision.source for file in copies)
            drop_copies(files)
        scopes = {source: final_scope(projects.of_source(source), projects, config) for source in every_source}
        settings = self._settings(files, recorded, projects, scopes)

        awake = in_order_of_claim(files, recorded)
        kinship = Kinship(awake)
        requests = without_private_links(requests, recorded, kinship) + recorded_requests(transcripts)
        merge_recorded(awake, recorded, scopes)
        requests = drop_templates(awake, requests, self.resting.tally(long_requests(awake)))
        segments = settle(awake, kinship, report)
        link_requests(requests, chain.from_iterable(segments.values()), kinship, report)
        renames = ascii(follow_renames(chain.from_iterable(segments.values()), logs, places, files))
        link_checkpoints(recorded, scopes, chain.from_iterable(segments.values()))
        renamed = hashlib.sha256(renames.encode()).hexdigest()
        # Links to a file depend on whether it has documents left, which its stand-in would not tell.
        self.resting.confirm({f: (own, renamed) for f, own in settings.items() if f.entries or f not in places})
        files += [*transcripts, *(file for each in recorded for file in each.bookkeeping)]
        report.replayed = sum(file.replayed for file in files)
        return Intake(files, segments, self.resting.among(segments), scopes, report)

    def _gathered(
        self, survey: Survey, report: Report
    ) -> tuple[list[ReadFile], list[tuple[Path, list[ReadFile]]], list[Recorded]]:
        """The files with the commits, each source's commits, and each repository's checkpoints."""
        report.absorb(survey.report)
        for decision in survey.left_out:
            _report_left_out(decision, report)
        files = self._files(survey.wanted, report)
        means = (self.remembered, self._scratch, self._workers, self._progress, self._config)
        logs = [(log.checkout, CommitReading(*means).of(log, number, report)) for number, log in enumerate(survey.logs)]
        recorded = [CheckpointReading(*means).of(each, number, report) for number, each in enumerate(survey.recordings)]
        return files + [commit for _, commits in logs for commit in commits], logs, recorded

    def _settings(
        self, files: list[ReadFile], recorded: list[Recorded], projects: ScopeNames, scopes: dict[Source, str]
    ) -> dict[ReadFile, object]:
        """For each transcript, what the steps so far have found that bears on its messages."""
        checkpoints: dict[str, list[object]] = {}
        settings: dict[ReadFile, list[object]] = {}
        for each in recorded:
            scope = scopes[each.recording.log.source]
            settings |= {file: [scope, each.recording.is_private] for file in each.transcripts if file.sessions}
            for checkpoint in each.checkpoints:
                checkpoints.setdefault(checkpoint.session, []).append((scope, checkpoint))
        sessions = sessions_in(files)
        for file in (file for file in files if file.sessions):
            placed = sorted({(entry.session or "", entry.scope) for entry in file.entries})
            roots = [checkouts_of(talk, sessions, projects) for talk in file.conversations]
            settings[file] = [placed, roots, self._keeper and list(map(self._keeper.state_of, file.sessions))]
        return {file: (own, list(map(checkpoints.get, file.sessions))) for file, own in settings.items()}

    def _kept(
        self,
        keeper: Keeper,
        files: list[ReadFile],
        requests: list[tuple[Entry, Links]],
        projects: ScopeNames,
        report: Report,
    ) -> list[ReadFile]:
        store = next((source for source in self._config.sources if source.project), None)
        own_scope = final_scope(projects.of_source(store), projects, self._config) if store else None
        copies = self._files(keeper.copies_to_read(files, dict(requests), own_scope), report)
        self.resting.meet(copies)
        for file in copies:
            report.absorb(file.report)
            for entry in file.entries:
                entry.scope = projects.renamed(entry.scope or own_scope or projects.of_source(file.decision.source))
            if file.spool and file.entries:
                report.kept_history.append(str(file.decision.path))
        return copies

    def _files(self, wanted: list[Decision], report: Report) -> list[ReadFile]:
        recalled = [self.remembered.recall(decision) for decision in wanted]
        changed = [
            (decision, file.frozen if file and file.bookmark else None)
            for decision, (file, is_unchanged) in zip(wanted, recalled, strict=True)
            if not is_unchanged
        ]
        report.read += len(changed)
        report.changes |= {decision.path: decision.stamp.modified_ns for decision, _ in changed}
        fresh = iter(self._read(changed))
        files = [file if file and is_unchanged else next(fresh) for file, is_unchanged in recalled]
        for file, decision in zip(files, wanted, strict=True):
            file.decision = decision  # not the copy that came back from a worker
        return files

    def _read(self, changed: list[tuple[Decision, bytes | None]]) -> list[ReadFile]:
        if sum(decision.stamp.size for decision, resumed in changed if not resumed) > _BYTES_WORTH_WORKERS:
            self._workers.start()
        spools = (self._scratch / f"spool-{number}" for number in self._spools)
        batches = (Batch(group, next(spools), self._config, self.directories) for group in _grouped(changed))
        files: list[ReadFile] = []
        with self._progress.counting("Reading", len(changed), "files") as advance:
            for batch in self._workers.map(read_batch, batches):
                files += batch
                advance(len(batch))
        return files


def _grouped(changed: list[tuple[Decision, bytes | None]]) -> Iterator[list[tuple[Decision, bytes | None]]]:
    group, size = [], 0
    for file in changed:
        group.append(file)
        size += file[0].stamp.size + _BYTES_A_FILE
        if size >= _BYTES_A_BATCH:
            yield group
            group, size = [], 0
    if group:
        yield group


def _report_left_out(decision: Decision, report: Report) -> None:
    if decision.outcome is Outcome.IGNORED:
        # git lists no empty folder, though no rule ignores it.
        report.ignored += decision.reason != IGNORED_BY_GIT or not _is_empty_folder(decision.path)
    elif decision.outcome is not Outcome.MACHINERY:
        report.within(decision.folder).skip(
            decision.relative, decision.reason, fault=decision.outcome is Outcome.UNREADABLE
        )


def _is_empty_folder(path: Path) -> bool:
    try:
        with os.scandir(path) as entries:
            return next(entries, None) is None
    except OSError:
        return False


def _warn_of_empty_sources(sources: list[Source], yielding: set[Source], report: Report) -> None:
    for source in sources:
        if source.project:
            continue
        if source not in yielding and not any(source.path.resolve() in o.path.resolve().parents for o in yielding):
            report.warn(
                f"The source {source.path} yields no documents. Check its path and patterns.", fault=not source.outer
            )
