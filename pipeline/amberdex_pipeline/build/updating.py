"""Bringing a project's index up to date with its record and its sources. Every command that writes one comes here."""

import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from amberdex._core.errors import AmberdexError, InvalidRequest
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex_pipeline.build.refresh import refresh
from amberdex_pipeline.common.lock import Busy, Overtaken
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Config
from amberdex_pipeline.config.file import nearest_config
from amberdex_pipeline.config.selection import selected
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.index.migration import migrate_if_outdated
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.project.project import Project

_PATIENCE_SECONDS = 120


def update(project: Project, options: Options, typed: Selection | None = None, *, whole: bool = False) -> Report:
    """A refresh, or a `whole` build, with what was `typed`. It starts again if another writer gets ahead."""
    migrate_if_outdated(project.index, options)
    deadline, embedded = time.monotonic() + _PATIENCE_SECONDS, 0
    while True:
        try:
            config = config_of(project, typed)
            if whole:
                from amberdex_pipeline.build.steps import build

                report = build(config, project.index, options, project, typed)
            else:
                report = refresh(config, project.index, options, project)
            report.embedded += embedded
            report.reused = max(report.reused - embedded, 0)
            return report
        except Overtaken as overtaken:
            if overtaken.embedded:
                deadline, embedded = time.monotonic() + _PATIENCE_SECONDS, embedded + overtaken.embedded
                options = replace(options, wait_seconds=_PATIENCE_SECONDS)
            if time.monotonic() > deadline:
                raise Busy(project.index) from None
            project = Project(project.index, project.root)


def update_every_index(project: Project, options: Options, also: Collection[Path] = ()) -> Report:
    """After an erasure: in the project's other worktrees and clones too. The report is of its own index."""
    report, failures = update(project, options), []
    for index in dict.fromkeys((*project.other_indexes(), *also)):
        try:
            if (other := Project(index)).folder == project.folder or index in also:
                update(other, options)
        except AmberdexError as error:
            failures.append(f"{index} still holds the text, as it cannot be refreshed. {error}")
    if failures:
        raise InvalidRequest(f"{' '.join(failures)} Then run `amberdex refresh` there, or delete that folder.")
    return report


def config_of(project: Project, typed: Selection | None = None) -> Config:
    if not typed:
        return project.configure(selection_of(project))
    is_below = project.index.name == DEFAULT_FOLDER and project.index.parent in typed.directory.parents
    is_bare = not (typed.paths or typed.config or project.selection or nearest_config(typed.directory))
    if is_below and is_bare and (project.index / MANIFEST).exists():
        raise _without_sources(project)  # it would replace all that the index holds with this subfolder
    config = project.configure(selected(typed, project.selection))
    if gone := next((p for p in typed.paths if any(map(p.resolve().is_relative_to, config.removed.paths))), None):
        raise InvalidRequest(f"{gone} was taken out by `amberdex remove`. `amberdex add` takes that back.")
    return config


def selection_of(project: Project) -> Selection:
    """For the commands that bring an index up to date. They never guess its sources."""
    if selection := project.selection:
        return selected(Selection(project.root), selection)
    if not (project.index / MANIFEST).exists():
        raise InvalidRequest(
            f"There is no index at {project.shown_index}. Run `amberdex setup` or `amberdex build` first."
        )
    if (config := nearest_config(project.index.parent)) and config.parent == project.index.parent:
        return Selection(config.parent)
    raise _without_sources(project)


def _without_sources(project: Project) -> InvalidRequest:
    return InvalidRequest(
        f"The index {project.shown_index} has no record of its sources on this machine. "
        "Name them once: `amberdex build PATH...`."
    )
