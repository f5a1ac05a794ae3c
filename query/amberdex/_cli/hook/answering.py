"""From an event to its text, by the cheapest way that gives it."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from amberdex._cli.hook.flags import Flags
from amberdex._core.format.folder import DEFAULT_FOLDER
from amberdex._core.write_side import WriteSide
from amberdex._moments.event import Event
from amberdex._moments.markers import keys_in
from amberdex._moments.told import Ledger, Told

if TYPE_CHECKING:
    from amberdex._cli.hook.channel import Reply, Request
    from amberdex._index import Index

Warn = Callable[[list[str]], None]

# The process ends without freeing anything, and the agent need not wait while a model is taken apart.
_LEFT_OPEN: list["Index"] = []


def answer(event: Event, flags: Flags, write_side: WriteSide, warn: Warn) -> str:
    ledger, texts = Ledger(event), []
    if event.is_cleared:
        ledger.start_anew()
    if event.moment in ("compacting", "compacted"):
        ledger.start_anew()
        event = event._replace(moment="compacted", takes_context=event.takes_context and event.moment == "compacted")
    if not event.takes_context:
        if event.moment in ("start", "compacted"):
            ledger.owe(event.moment)
        return ""
    told, events = ledger.read(), [event]
    if told.owed:
        ledger.owe(None)
        if event.moment not in ("start", "compacted"):
            events.insert(0, event._replace(moment="start" if told.owed == "start" else "compacted"))
    for each in events:
        texts.append(_text(each, flags, told, write_side, warn))
        told = told._replace(keys=told.keys | keys_in(texts[-1]))
    ledger.add(keys_in(text := "".join(texts)))
    return text


def _text(event: Event, flags: Flags, told: Told, write_side: WriteSide, warn: Warn) -> str:
    if event.moment == "prompt":
        from amberdex._moments.subject import query_of

        if not query_of(event.prompt):
            return ""
    if event.moment == "compacted":
        from amberdex._moments.compacted import from_the_transcript

        if (retold := from_the_transcript(event, write_side, flags.locations)) is not None:
            return retold
    beside = _index_beside(event, flags) if event.moment == "file" else None
    if beside and (text := _from_the_caches(event, beside, flags.scopes, told)) is not None:
        return text
    return _from_wherever_meant(event, flags, told, write_side, warn)


def _from_the_caches(event: Event, index: Path, scopes: list[str], told: Told) -> str | None:
    """None if the team's index has something to say, since only the two together show which copy counts."""
    from amberdex._core.store.team import team_copy
    from amberdex._moments.file import from_the_cache

    if (text := from_the_cache(event, index, scopes, told)) is None or not (team := team_copy(index)):
        return text
    return text if from_the_cache(event, team, [], told._replace(keys=told.keys | keys_in(text))) == "" else None


def _index_beside(event: Event, flags: Flags) -> Path | None:
    """The index, if it is plainly the one in the agent's folder. That spares the imports that find another."""
    beside = os.path.join(event.cwd, DEFAULT_FOLDER)
    is_unnamed = not (flags.locations or os.environ.get("AMBERDEX_INDEX") or os.environ.get("AMBERDEX_ENDPOINT"))
    return Path(beside) if not flags.endpoint and (is_unnamed or flags.locations == [beside]) else None


def _from_wherever_meant(event: Event, flags: Flags, told: Told, write_side: WriteSide, warn: Warn) -> str:
    from amberdex._cli.opening import endpoint_meant, open_to_ask
    from amberdex._core.store.locations import locations_meant
    from amberdex._core.store.team import with_the_team

    asks_an_index = not endpoint_meant(flags.locations, flags.endpoint)
    if asks_an_index:
        flags = flags._replace(locations=locations_meant(write_side.prepare(flags.locations, is_agent_s=True)))
        if event.moment == "file":
            from amberdex._moments.file import is_of_another_project

            if "://" not in flags.locations[0] and is_of_another_project(event, Path(flags.locations[0])):
                return ""
        only = Path(flags.locations[0]) if event.moment == "file" and len(flags.locations) == 1 else None
        if only and (text := _from_the_caches(event, only, flags.scopes, told)) is not None:
            return text
    from amberdex._cli.hook.channel import Request, ask_a_server
    from amberdex._core.format.notes import global_memories

    saved = map(global_memories, flags.locations if asks_an_index else ())
    request = Request(event, flags.scopes, told, frozenset[str]().union(*saved))
    reply = ask_a_server(flags.locations, request) if asks_an_index else None
    locations = with_the_team(flags.locations) if asks_an_index else flags.locations
    if not reply:
        _LEFT_OPEN[:] = [index := open_to_ask(locations, flags.endpoint)]
        reply = from_the_index(index, request)
    warn(reply.warnings)
    return reply.text


def from_the_index(index: "Index", request: "Request") -> "Reply":
    """In the hook's process or a live server's. Each moment is a module of its name."""
    from amberdex._cli.hook.channel import Reply
    from amberdex._moments.occasion import Occasion

    warnings: list[str] = []
    if request.global_ids:
        index = index._restricted(index._grant.with_global_ids(request.global_ids, request.scopes))
    occasion = Occasion(request.event, index, request.scopes, request.told, warnings.extend, bool(request.global_ids))
    return Reply(import_module(f"amberdex._moments.{request.event.moment}").recall(occasion), warnings)
