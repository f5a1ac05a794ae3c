"""`mcp`. A live server lists its tools first, and only then loads the write side and the SDK."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amberdex._cli.opening import open_here, seen_from
from amberdex._cli.plain import INDEX_FLAG, plain_flags
from amberdex._core.callers import InContext
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.notes import has_global_memories
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.handed_over import Operate
from amberdex._core.store.locations import locations_in_the_environment
from amberdex._core.write_side import WriteSide
from amberdex._request import OPERATIONS, Parameter, validate
from amberdex._serve.greeting import Greeting

if TYPE_CHECKING:
    from amberdex._index import Index

# A client that has not asked for the tools by then no longer holds up the builder.
_GREETING_SECONDS = 0.5


def plain_mcp(arguments: list[str]) -> dict[str, Any] | None:
    """The arguments of a well-formed server, such as `setup` registers."""
    switches = dict.fromkeys(("live", "compact", "structured"), Parameter(bool, ""))
    given = plain_flags(arguments, OPERATIONS["status"] | switches | INDEX_FLAG)
    if given is None or given.keys() >= {"compact", "structured"}:
        return None
    is_structured = given.pop("structured", False)
    return given | {"compact": not is_structured}


def run_mcp(
    write_side: WriteSide, index: list[str] | None = None, *, compact: bool, live: bool = False, **parameters: Any
) -> None:
    if live:
        _serve_live(write_side, index, compact, parameters)
    else:
        operate = _agents_view(open_here(index), parameters)
        from amberdex._serve.mcp import serve_stdio

        serve_stdio(operate, compact=compact)


def _serve_live(write_side: WriteSide, index: list[str] | None, compact: bool, parameters: dict[str, Any]) -> None:
    validate("status", parameters)
    own, *others = index or locations_in_the_environment() or [""]
    if "://" in (own or next(iter(locations_in_the_environment()), "")):
        raise InvalidRequest("--live needs an index in a folder, and this one is a URL. Leave out --live.")
    others = [other if "://" in other else os.path.abspath(other) for other in others]  # it may change directory
    greeting = Greeting(compact=compact)
    greeting.wait(_GREETING_SECONDS)
    from amberdex._index import Index

    opened = lru_cache(maxsize=1)(lambda location: Index([location, *others]))

    @lru_cache(maxsize=1)
    def fixed_view(location: str, with_global: bool) -> Operate:
        granted = parameters | ({"include_global": True} if with_global else {})
        return _agents_view(seen_from(Path(), opened(location), [location, *others]), granted)

    def view(location: str) -> Operate:
        return lambda *call, **options: fixed_view(location, has_global_memories(location))(*call, **options)

    def served() -> tuple[list[str], Index]:
        return [location := live.location(), *others], opened(location)

    live = write_side.keep_live(own, view)
    from amberdex._cli.hook.listening import answering_hooks
    from amberdex._serve.mcp import serve_stdio  # slow to import, so the builder starts first

    context_of, change = write_side.callers(), write_side.memories(live.location)
    with answering_hooks(served):
        serve_stdio(live.operate, compact=compact, context_of=context_of, greeting=greeting, change=change)


def _agents_view(opened: "Index", parameters: dict[str, Any]) -> Operate:
    """The operations, within the scopes of these flags. A call that names no scope means them all."""
    from amberdex._operations.context import Context
    from amberdex._visibility import EVERY_SCOPE, Grant

    request = validate("status", parameters)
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
