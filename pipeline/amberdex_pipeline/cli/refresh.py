"""refresh, add and remove."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from amberdex._core.flags import Format

if TYPE_CHECKING:
    from amberdex_pipeline.common.report import Report
    from amberdex_pipeline.index.options import Options
    from amberdex_pipeline.project.project import Project

_Index = Annotated[
    str | None, typer.Option(metavar="DIR", help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")
]
_Draft = Annotated[bool, typer.Option("--draft", help="Give new text drafts, as an index with drafts always does.")]
_Paths = Annotated[list[Path], typer.Argument(help="Files or folders.")]
_Names = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH-OR-ID...",
        help="Files, folders, or ids of hits or sessions. Put -- before one that starts with a dash.",
    ),
]


def refresh(index: _Index = None, draft: _Draft = False, format: Format = "text") -> None:
    """Bring the index up to date, reading only the files that have changed."""
    from amberdex_pipeline.cli.refreshing import run_refresh

    run_refresh(index, format, draft=draft)


def add(paths: _Paths, index: _Index = None, draft: _Draft = False, format: Format = "text") -> None:
    """Add files or folders to the index's sources, and refresh."""
    from amberdex_pipeline.build import adding
    from amberdex_pipeline.build.updating import update
    from amberdex_pipeline.cli.refreshing import run_refresh

    def write(project: "Project", options: "Options") -> "Report":
        adding.add(project, paths)
        return update(project, options)

    run_refresh(index, format, write, draft=draft)


def remove(names: _Names, index: _Index = None, format: Format = "text") -> None:
    """Erase files, hits or conversations from the index and the kept history. Your own files stay on disk."""
    from amberdex_pipeline.build import removing
    from amberdex_pipeline.cli.refreshing import run_refresh

    run_refresh(index, format, lambda project, options: removing.remove(project, names, options))
