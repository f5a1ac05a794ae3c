"""From sources to settled documents: discover, read, clean."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from amberdex._errors import choices
from amberdex_pipeline.clean.fields import clean_scope
from amberdex_pipeline.clean.settle import SegmentKey, settle
from amberdex_pipeline.clean.spool import Entry, ReadFile
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.discover.decision import IGNORED_BY_GIT, Decision, Outcome
from amberdex_pipeline.discover.projects import Projects
from amberdex_pipeline.discover.repositories import Location
from amberdex_pipeline.discover.sources import Sources
from amberdex_pipeline.discover.walk import decisions
from amberdex_pipeline.document import Workplace
from amberdex_pipeline.reading import Batch, read_batch
from amberdex_pipeline.report import Report
from amberdex_pipeline.workers import Workers

_BYTES_WORTH_WORKERS = 1 << 20
_BYTES_A_BATCH = 400_000
# Opening a file costs about as much as reading this much of it.
_BYTES_A_FILE = 2000


@dataclass
class Intake:
    files: list[ReadFile]
    left_out: list[Decision]
    segments: dict[SegmentKey, list[Entry]]
    # Each source's scope, for documents that have no other.
    scopes: dict[Source, str]


def take_in(
    config: Config, output: Path, scratch: Path, directories: dict[str, Location], workers: Workers, report: Report
) -> Intake:
    """`directories` has the repositories of directories that earlier builds saw, and gains this build's."""
    sources = Sources(config, report)
    decided = list(decisions(sources, output, report))
    left_out = [decision for decision in decided if decision.outcome is not Outcome.READ]
    for decision in left_out:
        _report_left_out(decision, report)
    files = _read([decision for decision in decided if decision.outcome is Outcome.READ], config, scratch, workers)
    for file in files:
        report.absorb(file.report)
    projects = Projects(sources, [file.workplace for file in files], directories, report)
    _assign_scopes(files, projects, config, report)
    projects.warn_of_collisions()
    every_source = [source for group in sources.at.values() for source in group]
    _warn_of_empty_sources(every_source, files, report)
    scopes = {source: _final_scope(projects.of_source(source), projects, config) for source in every_source}
    return Intake(files, left_out, settle(files, report), scopes)


def _read(wanted: list[Decision], config: Config, scratch: Path, workers: Workers) -> list[ReadFile]:
    if sum(decision.stamp.size for decision in wanted) > _BYTES_WORTH_WORKERS:
        workers.start()
    batches = (
        Batch(group, scratch / f"spool-{number}", config.redact, config.archived == "drop")
        for number, group in enumerate(_grouped(wanted))
    )
    files = [file for batch in workers.map(read_batch, batches) for file in batch]
    for file, decision in zip(files, wanted, strict=True):
        file.decision = decision  # not the copy that came back from a worker
    return files


def _grouped(wanted: list[Decision]) -> Iterator[list[Decision]]:
    group, size = [], 0
    for decision in wanted:
        group.append(decision)
        size += decision.stamp.size + _BYTES_A_FILE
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


def _assign_scopes(files: list[ReadFile], projects: Projects, config: Config, report: Report) -> None:
    """A document's own scope comes first, then that of where its agent worked, then its source's."""
    sessions = {file.conversation.session: file for file in reversed(files) if not file.conversation.delegated}
    of_source: dict[Source, str] = {}
    strays: dict[Source, set[str]] = {}
    for file in files:
        source, default = file.decision.source, None
        if any(not entry.scope for entry in file.entries):
            default = projects.of_workplace(_workplace(file, sessions))
            if not default:
                default = of_source[source] = of_source.get(source) or projects.of_source(source)
            default = _final_scope(default, projects, config)
            if source.scope and file.conversation.session and default != projects.renamed(source.scope):
                strays.setdefault(source, set()).add(default)
        for entry in file.entries:
            entry.scope = projects.renamed(entry.scope) if entry.scope else default or ""
    for source, scopes in strays.items():
        named = choices(sorted(scopes), 5)
        report.warn(
            f"Transcripts in {source.path} take their scope from their working directory ({named}), "
            f"not {source.scope}. To change that, map the directory under [scopes] in amberdex.toml."
        )


def _workplace(file: ReadFile, sessions: dict[str, ReadFile]) -> Workplace:
    """A sub-agent works for the project of the session that started it, wherever it was sent."""
    talk = file.conversation
    parent = sessions.get(talk.parent or talk.session) if talk.delegated else None
    return parent.workplace if parent and parent.workplace.directory else file.workplace


def _final_scope(scope: str, projects: Projects, config: Config) -> str:
    return clean_scope(projects.renamed(scope), redacting=config.redact)


def _warn_of_empty_sources(sources: list[Source], files: list[ReadFile], report: Report) -> None:
    yielding = Counter(file.decision.source for file in files if file.entries)
    for source in sources:
        if source not in yielding and not any(source.path.resolve() in o.path.resolve().parents for o in yielding):
            is_named = not source.outer
            report.warn(f"The source {source.path} yields no documents. Check its path and patterns.", fault=is_named)
