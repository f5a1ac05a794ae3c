"""serve, key and mcp."""

import json
from typing import Annotated, Any

import typer

import amberdex
from amberdex._cli.mcp import run_mcp
from amberdex._cli.options import EndpointOption, with_flags
from amberdex._core.console import note, show_json, show_lines, warn
from amberdex._core.errors import InvalidRequest
from amberdex._core.flags import Format, IndexOption
from amberdex._core.store.locations import locations_meant
from amberdex._visibility import EVERYTHING


def serve(
    index: IndexOption = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs keys or public scopes.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8765,
    allowed_hosts: Annotated[
        list[str] | None, typer.Option("--allow-host", metavar="NAME", help="A Host to answer to. Repeatable.")
    ] = None,
    public_scopes: Annotated[
        list[str] | None, typer.Option("--public-scope", metavar="S", help="Readable without a key. Repeatable.")
    ] = None,
) -> None:
    """Serve the HTTP API, MCP and a search page. Keys come from AMBERDEX_KEYS."""
    import socket

    from amberdex._core.store.connections import is_loopback
    from amberdex._serve.access import Access, access_from_environment
    from amberdex._serve.routes import Routes
    from amberdex._serve.server import Application, run

    access = access_from_environment(public_scopes or ())
    if not access.keys and not access.public:
        if not is_loopback(host):
            raise InvalidRequest(
                f"--host {host} would serve everything to anyone. Set AMBERDEX_KEYS or --public-scope."
            )
        access = Access((), EVERYTHING)
    opened = amberdex.open(locations_meant(index))
    warn(list(opened._builds.current().left_out.values()))
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InvalidRequest(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port.") from None
    # Accepted connections inherit it; without it a small reply waits for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    note(
        f"Serving build {opened.build_id} at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    )
    application: Any = Application(Routes(lambda: opened, access), [host, *(allowed_hosts or [])])
    run(application, listener)


def key(
    scopes: Annotated[list[str], typer.Option("--scope", metavar="S", help="* is all but the global. Repeatable.")],
    archived: Annotated[bool, typer.Option("--archived", help="Grant the archive too.")] = False,
    name: Annotated[str | None, typer.Option(help="What the log calls this key.")] = None,
    format: Format = "text",
) -> None:
    """Mint a bearer key, and the entry for AMBERDEX_KEYS that grants it scopes."""
    from amberdex._serve.access import mint

    token, entry = mint(scopes, archived=archived, name=name)
    if format == "json":
        show_json({"token": token, "entry": entry})
    else:
        show_lines([f"Token: {token}", f"AMBERDEX_KEYS: {json.dumps([entry], separators=(',', ':'))}"])
        note(
            "The token is stored nowhere and cannot be shown again. Give it to the client, and the list to the server."
        )


@with_flags("status")
def mcp(
    context: typer.Context,
    index: IndexOption = None,
    endpoint: EndpointOption = None,
    compact: Annotated[
        bool, typer.Option("--compact/--structured", help="Short text, as agents need it, or Markdown with the JSON.")
    ] = True,
    live: Annotated[
        bool, typer.Option("--live", help="Keep the first index current, and build it if need be.")
    ] = False,
    **parameters: Any,
) -> None:
    """Serve MCP on stdio. The flags fix what the agent can read; it can only narrow that."""
    run_mcp(context.obj.write, index, endpoint, compact=compact, live=live, **parameters)
