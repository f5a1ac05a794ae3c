"""refresh, add and remove."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from amberdex._cli.options import Format

_Index = Annotated[
    str | None, typer.Option(metavar="DIR", help="Default: AMBERDEX_INDEX, else the nearest .amberdex/.")
]
_Draft = Annotated[bool, typer.Option("--draft", help="Give new text drafts, as an index with drafts always does.")]
_Paths = Annotated[list[Path], typer.Argument(help="Files or folders.")]


def refresh(index: _Index = None, draft: _Draft = False, format: Format = "text") -> None:
    """Bring the index up to date, reading only the files that have changed."""
    from amberdex_pipeline.commands.refreshing import run_refresh

    run_refresh(index, format, draft=draft)


def add(paths: _Paths, index: _Index = None, draft: _Draft = False, format: Format = "text") -> None:
    """Add files or folders to the index's sources, and refresh."""
    from amberdex_pipeline.amending import with_added
    from amberdex_pipeline.commands.refreshing import run_refresh

    run_refresh(index, format, draft=draft, amend=partial(with_added, paths=paths))


def remove(paths: _Paths, index: _Index = None, format: Format = "text") -> None:
    """Keep files or folders out of the index until they are added again. They stay on disk."""
    from amberdex_pipeline.amending import with_removed
    from amberdex_pipeline.commands.refreshing import run_refresh

    run_refresh(index, format, amend=lambda command, _: with_removed(command, paths))
