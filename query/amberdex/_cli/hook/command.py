"""The hook as typer shows it. A real call does not come this way, since typer exits with 2 on a wrong flag."""

from typing import Annotated

import typer

from amberdex._cli.options import EndpointOption, IndexOption


def hook(
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    scopes: Annotated[
        list[str] | None, typer.Option("--scope", metavar="S", help="Default: that of the event's cwd. Repeatable.")
    ] = None,
) -> None:
    """Read a Claude Code UserPromptSubmit event on stdin, and print context for it or nothing. It always exits 0."""
    from amberdex._cli.hook.process import run_hook

    flags = [*(f"--index={each}" for each in index or ()), *(f"--scope={scope}" for scope in scopes or ())]
    run_hook([*flags, f"--endpoint={endpoint or ''}"])
