"""mcp, with the flag that needs the write side."""

import os
from typing import Annotated, Any

import typer

from amberdex._cli import servers
from amberdex._cli.options import IndexOption, with_flags
from amberdex._core.store.locations import locations_in_the_environment
from amberdex._request import validate


@with_flags("status")
def mcp(
    index: IndexOption = None,
    compact: servers.Compact = False,
    live: Annotated[
        bool, typer.Option("--live", help="Keep the first index current, and build it if need be.")
    ] = False,
    **parameters: Any,
) -> None:
    """Serve MCP on stdio. The flags fix what the agent can read; it can only narrow that."""
    if not live:
        servers.mcp(index, compact, **parameters)
        return
    from amberdex_pipeline.live.serving import LiveIndex

    validate("status", parameters)
    own, *others = index or locations_in_the_environment() or [""]
    others = [other if "://" in other else os.path.abspath(other) for other in others]  # it may change directory
    living = LiveIndex(own, lambda location: servers.agents_view([location, *others], parameters))
    living.start()
    from amberdex._serve.mcp import serve_stdio  # slow to import, so the builder starts first

    serve_stdio(living.call, compact=compact)
