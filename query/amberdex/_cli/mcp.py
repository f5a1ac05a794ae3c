"""`mcp`. A live server lists its tools first, and only then loads the write side and the SDK."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from amberdex._cli.opening import endpoint_meant, open_to_ask, seen_from
from amberdex._cli.plain import INDEX_FLAG, plain_flags
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.notes import global_memories
from amberdex._core.handed_over import Operate
from amberdex._core.store.locations import locations_in_the_environment
from amberdex._core.store.team import with_the_team
from amberdex._core.write_side import WriteSide
from amberdex._request import OPERATIONS, Parameter, validate
from amberdex._serve.greeting import Greeting

# A client that has not asked for the tools by then no longer holds up the builder.
_GREETING_SECONDS = 0.5


def plain_mcp(arguments: list[str]) -> dict[str, Any] | None:
    """The arguments of a well-formed server, such as `setup` registers."""
    switches = dict.fromkeys(("live", "compact", "structured"), Parameter(bool, ""))
    given = plain_flags(arguments, OPERATIONS["status"] | switches | {"endpoint": Parameter(str, "")} | INDEX_FLAG)
    if given is None or given.keys() >= {"compact", "structured"}:
        return None
    is_structured = given.pop("structured", False)
    return given | {"compact": not is_structured}


def run_mcp(
    write_side: WriteSide,
    index: list[str] | None = None,
    endpoint: str | None = None,
    *,
    compact: bool,
    live: bool = False,
    **parameters: Any,
) -> None:
    url = endpoint_meant(index, endpoint)
    if live and url:
        raise InvalidRequest(
            f"--live keeps an index on this machine current, and {'--endpoint' if endpoint else 'AMBERDEX_ENDPOINT'} "
            "names a server. Leave out --live, or name the index with --index in its place."
        )
    if live:
        _serve_live(write_side, index, compact, parameters)
    else:
        from amberdex._cli.agents_view import view_of_endpoint, view_of_index

        operate = (view_of_endpoint if url else view_of_index)(open_to_ask(index, endpoint), parameters)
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
    from amberdex._cli.agents_view import view_of_index
    from amberdex._index import Index

    index_at = lru_cache(maxsize=1)(Index)

    def opened(location: str) -> Index:
        """The team's copy may come or go while the server runs."""
        return index_at(tuple(with_the_team([location, *others])))

    @lru_cache(maxsize=1)
    def fixed_view(location: str, index: Index, global_ids: frozenset[str]) -> Operate:
        return view_of_index(seen_from(Path(), index, [location, *others]), parameters, global_ids)

    def view(location: str) -> Operate:
        return lambda *call, **options: fixed_view(location, opened(location), global_memories(location))(
            *call, **options
        )

    def served() -> tuple[list[str], Index]:
        return [location := live.location(), *others], opened(location)

    live = write_side.keep_live(own, view)
    from amberdex._cli.hook.listening import answering_hooks
    from amberdex._serve.mcp import serve_stdio  # slow to import, so the builder starts first

    context_of, change = write_side.callers(), write_side.memories(live.location)
    with answering_hooks(served):
        serve_stdio(live.operate, compact=compact, context_of=context_of, greeting=greeting, change=change)
