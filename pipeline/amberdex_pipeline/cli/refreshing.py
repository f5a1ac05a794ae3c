"""What refresh, add and remove do. It needs no typer, whose import would be much of a refresh."""

import gc
import time
from collections.abc import Callable
from functools import partial

from amberdex._core.console import show_lines, warn
from amberdex._core.store.locations import locations_in_the_environment
from amberdex_pipeline.build.team_copy import follow_team
from amberdex_pipeline.build.updating import update
from amberdex_pipeline.cli.reporting import interruptible, show_report, summary
from amberdex_pipeline.common.progress import ProgressBar
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.workers import cores
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.opening import index_to_write, open_project
from amberdex_pipeline.project.project import Project

_WAIT_SECONDS = 120


def plain_refresh(arguments: list[str]) -> Callable[[], None] | None:
    """None unless the arguments of `refresh` are simple enough to read here."""
    given = dict(zip(arguments[::2], arguments[1::2], strict=False))
    format = given.get("--format", "text")
    if 2 * len(given) == len(arguments) and given.keys() <= {"--index", "--format"} and format in ("text", "json"):
        return partial(_refresh_once, given.get("--index"), format)
    return None


def _refresh_once(location: str | None, format: str) -> None:
    """Importing and reading make many objects that last to the end, so looking for garbage would be time lost."""
    gc.disable()
    try:
        run_refresh(location, format)
    finally:
        gc.freeze()
        gc.enable()


def run_refresh(
    location: str | None, format: str, write: Callable[[Project, Options], Report] = update, *, draft: bool = False
) -> None:
    started, project = (
        time.perf_counter(),
        open_project(index_to_write(location or next(iter(locations_in_the_environment()), None))),
    )
    options = Options(progress=ProgressBar(), workers=cores(), draft=draft, finishes=False, wait_seconds=_WAIT_SECONDS)
    with interruptible():
        report = write(project, options)
        if write is update:
            warn(follow_team(project))
    show_report(report, format)
    if format == "text":
        show_lines([summary("Refreshed", report, project.shown_index, time.perf_counter() - started)])
