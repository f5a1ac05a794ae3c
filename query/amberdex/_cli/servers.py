"""serve, key and mcp."""

import json
import os
from typing import Annotated, Any

import typer

import amberdex
from amberdex._cli.opening import open_here
from amberdex._cli.options import with_flags
from amberdex._core.callers import InContext
from amberdex._core.console import note, show_json, show_lines, warn
from amberdex._core.errors import InvalidRequest
from amberdex._core.flags import Format, IndexOption
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.store.locations import locations_in_the_environment, locations_meant
from amberdex._core.write_side import Operate
from amberdex._operations.context import Context
from amberdex._request import validate
from amberdex._visibility import EVERY_SCOPE, EVERYTHING, Grant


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
    compact: Annotated[
        bool, typer.Option("--compact/--structured", help="Short text, as agents need it, or Markdown with the JSON.")
    ] = True,
    live: Annotated[
        bool, typer.Option("--live", help="Keep the first index current, and build it if need be.")
    ] = False,
    **parameters: Any,
) -> None:
    """Serve MCP on stdio. The flags fix what the agent can read; it can only narrow that."""
    if live:
        validate("status", parameters)
        own, *others = index or locations_in_the_environment() or [""]
        others = [other if "://" in other else os.path.abspath(other) for other in others]  # it may change directory
        operate = context.obj.write.keep_live(own, lambda location: _agents_view([location, *others], parameters))
    else:
        operate = _agents_view(index, parameters)
    from amberdex._serve.mcp import serve_stdio  # slow to import, so a live index's builder starts first

    serve_stdio(operate, compact=compact, context_of=context.obj.write.callers() if live else None)


def _agents_view(index: list[str] | None, parameters: dict[str, Any]) -> Operate:
    """The operations, within the scopes of these flags. A call that names no scope means them all."""
    opened, request = open_here(index), validate("status", parameters)
    scopes = {*request.scopes, *Context(opened._builds.current(), request, opened._grant).visible.scopes}
    scopes |= {EVERY_SCOPE} if request.all_scopes else set()
    scopes |= {GLOBAL_SCOPE} if request.include_global else set()
    restricted = opened._restricted(Grant(frozenset(scopes), request.include_archived))
    unscoped = {"all_scopes": True, "include_global": GLOBAL_SCOPE in scopes}

    def operate(
        operation: str, given: dict[str, Any], *, passages: bool = False, in_context: InContext | None = None
    ) -> Any:
        given = given if given.get("scopes") else unscoped | given
        return restricted._call(operation, given, passages=passages, in_context=in_context)

    return operate
