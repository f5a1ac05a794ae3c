"""setup."""

import shlex
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import amberdex
from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.console import show, show_lines, warn
from amberdex._core.errors import InvalidRequest
from amberdex._core.write_side import Sides

if TYPE_CHECKING:
    from amberdex_pipeline.common.report import Report
    from amberdex_pipeline.setup.site import Site

_WAIT_SECONDS = 60
if TYPE_CHECKING:
    AgentName = StrEnum
else:
    AgentName = StrEnum("AgentName", list(AGENTS_BY_NAME))


def setup(
    context: typer.Context,
    agent: Annotated[list[AgentName] | None, typer.Option(help="Repeatable. Default: every installed agent.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and write nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Undo it. Kept history stays on disk.")] = False,
    no_hook: Annotated[bool, typer.Option("--no-hook", help="Add nothing to the agents' context.")] = False,
) -> None:
    """Index this project with its agents' conversations, and give the agents a live server and the hook."""
    from amberdex_pipeline.cli.reporting import interruptible, show_report, summary
    from amberdex_pipeline.common.progress import ProgressBar
    from amberdex_pipeline.common.workers import cores
    from amberdex_pipeline.index.options import Options
    from amberdex_pipeline.live.place import live_index
    from amberdex_pipeline.opening import open_project
    from amberdex_pipeline.setup.applying import set_up, undo
    from amberdex_pipeline.setup.plan import plan_removal, plan_setup
    from amberdex_pipeline.setup.site import Site, place_here

    if remove and no_hook:
        raise InvalidRequest("--remove takes out the hook and all else, and --no-hook only the hook. Give one of them.")
    project = open_project(*place_here(live_index(None)))
    site, names = Site(project, project.root), [name.value for name in agent or ()]
    plan = plan_removal(site, names) if remove else plan_setup(site, names, with_hook=not no_hook)
    show_lines(plan.lines or ["There is nothing to remove."])
    warn(plan.warnings)
    if dry_run:
        show("Nothing was written, as this is a dry run.")
        return
    options, started = Options(progress=ProgressBar(), workers=cores(), wait_seconds=_WAIT_SECONDS), time.perf_counter()
    with interruptible():
        report = undo(plan, site, options) if remove else set_up(plan, site, options)
    if report:
        show_report(report, "text")
        show_lines(["", summary("Built", report, str(site.index), time.perf_counter() - started)])
    if remove:
        _show_what_stays(site)
    elif report:
        _show_first_search(site, report, context.obj)
        if plan.added:
            show("\nRestart your agents. `amberdex doctor` checks all this, and `amberdex setup --remove` undoes it.")


def _show_first_search(site: "Site", report: "Report", sides: Sides) -> None:
    from amberdex._core.store.locations import default_location
    from amberdex_pipeline.setup.applying import own_scopes
    from amberdex_pipeline.setup.first_search import first_search

    scopes = own_scopes(site, report) or list(report.scopes)
    if not (response := first_search(amberdex.open(site.index), scopes) if scopes else None):
        show("There is nothing to search yet. The server adds files and sessions as they come.")
        return
    words = ["amberdex", "search", response.query, "--limit", "1"]
    if not Path.cwd().is_relative_to(site.root) or Path(default_location()).resolve() != site.index:
        words += ["--index", str(site.index)]
    if len(report.scopes) > 1:
        words += [word for scope in scopes for word in ("--scope", scope)]
    show_lines(["", f"$ {shlex.join(words)}"])
    sides.show_hits(response)


def _show_what_stays(site: "Site") -> None:
    from amberdex_pipeline.project import kept

    for folder in filter(kept.files_in, kept.every_folder(site.project)):
        show_lines([f"Kept history stays in {folder}. Delete that folder if you do not want it."])
    if site.index.exists():
        show_lines([f"The index stays in {site.index}."])
