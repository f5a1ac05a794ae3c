"""What refresh, add and remove do. It needs no typer, whose import would be much of a refresh."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from amberdex._cli.output import show_lines
from amberdex._errors import InvalidRequest
from amberdex._format.local import BuildCommand
from amberdex._store.locations import default_location
from amberdex_pipeline.commands.reporting import interruptible, show_report, summary
from amberdex_pipeline.commit.lock import Busy
from amberdex_pipeline.config.command import configure, last_command
from amberdex_pipeline.options import Options
from amberdex_pipeline.progress import ProgressBar
from amberdex_pipeline.refresh import refresh
from amberdex_pipeline.workers import cores

_WAIT_SECONDS = 10

Amendment = Callable[[BuildCommand, Path], BuildCommand]


def plain_refresh(arguments: list[str]) -> Callable[[], None] | None:
    """None unless the arguments of `refresh` are simple enough to read here."""
    given = dict(zip(arguments[::2], arguments[1::2], strict=False))
    format = given.get("--format", "text")
    if 2 * len(given) == len(arguments) and given.keys() <= {"--index", "--format"} and format in ("text", "json"):
        return partial(run_refresh, given.get("--index"), format)
    return None


def run_refresh(location: str | None, format: str, *, draft: bool = False, amend: Amendment | None = None) -> None:
    location = location or default_location()
    if "://" in location:
        raise InvalidRequest(
            "The index is a URL. Refresh the folder that it was built in, then run `amberdex publish`."
        )
    index, started = Path(location), time.perf_counter()
    options = Options(progress=ProgressBar(), workers=cores(), draft=draft, finishes=False, wait_seconds=1)
    while True:
        command = last_command(index)
        try:
            with interruptible():
                report = refresh(configure(amend(command, index) if amend else command), index, options)
            break
        except Busy:
            if time.perf_counter() - started > _WAIT_SECONDS:
                raise
    show_report(report, format)
    if format == "text":
        show_lines([summary("Refreshed", report, index, time.perf_counter() - started)])
