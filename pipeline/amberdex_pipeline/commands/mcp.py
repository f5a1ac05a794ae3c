"""mcp, with the flag that needs the write side."""

from typing import Annotated, Any

import typer

from amberdex._cli import servers
from amberdex._cli.options import IndexOption, with_flags
from amberdex._request import validate


@with_flags("status")
def mcp(
    index: IndexOption = None,
    compact: servers.Compact = False,
    live: Annotated[bool, typer.Option("--live", help="Keep the index current, and build it if need be.")] = False,
    **parameters: Any,
) -> None:
    """Serve MCP on stdio. The flags fix what the agent can read; it can only narrow that."""
    if not live:
        servers.mcp(index, compact, **parameters)
        return
    from amberdex_pipeline.live.serving import LiveIndex

    validate("status", parameters)
    living = LiveIndex(index, lambda location: servers.agents_view(location, parameters))
    living.start()
    from amberdex._serve.mcp import serve_stdio  # slow to import, so the builder starts first

    serve_stdio(living.call, compact=compact)
