"""What an agent can read through `mcp`: the scopes of the server's flags. A call that names no scope means them all."""

from dataclasses import replace
from typing import Any

from amberdex._core.callers import InContext
from amberdex._core.errors import AccessDenied, InvalidRequest, choices, quoted
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.handed_over import Operate
from amberdex._index import Index
from amberdex._operations.context import Context
from amberdex._request import validate
from amberdex._results import Status
from amberdex._visibility import EVERY_SCOPE, AmbiguousScope, Grant


def view_of_index(opened: Index, parameters: dict[str, Any], global_ids: frozenset[str] = frozenset()) -> Operate:
    """The global scope's documents with `global_ids` come whatever the flags say."""
    request, most = validate("status", parameters), opened._grant
    if global_ids and not request.include_global:
        request.include_global = True
        most = most.with_global_ids(global_ids, [EVERY_SCOPE] if request.all_scopes else request.scopes)
    grant = _grant(parameters, Context(opened._builds.current(), request, most).visible.scopes)
    restricted = opened._restricted(replace(grant, global_ids=most.global_ids))
    unscoped = {"all_scopes": True, "include_global": GLOBAL_SCOPE in grant.scopes}

    def operate(
        operation: str, given: dict[str, Any], *, passages: bool = False, in_context: InContext | None = None
    ) -> Any:
        given = given if given.get("scopes") else unscoped | given
        return restricted._call(operation, given, passages=passages, in_context=in_context)

    return operate


def view_of_endpoint(endpoint: Index, parameters: dict[str, Any]) -> Operate:
    """The key may grant more than the flags do, so each call is narrowed before it is sent."""
    status = endpoint.status(**parameters)
    if not status.scopes and status.available_scopes and not parameters.get("all_scopes"):
        raise AmbiguousScope(
            f"Name a scope with --scope, or pass --all-scopes. The scopes are: {choices(status.available_scopes)}."
        )
    grant = _grant(parameters, status.scopes)
    ordinary, has_global = sorted(grant.scopes - {GLOBAL_SCOPE}), GLOBAL_SCOPE in grant.scopes
    # With no scope at all, the server would choose one that is published later.
    unscoped = {"all_scopes": True} if EVERY_SCOPE in ordinary else {"scopes": ordinary or [GLOBAL_SCOPE]}

    def operate(
        operation: str, given: dict[str, Any], *, passages: bool = False, in_context: InContext | None = None
    ) -> Any:
        request = validate(operation, given)
        if request.include_archived and not grant.archived:
            raise AccessDenied("The archive is not granted. Leave out include_archived.")
        if foreign := [scope for scope in request.scopes if not grant.covers(scope)]:
            raise InvalidRequest(f"Unknown scope {quoted(foreign[0])}. The scopes are: {choices(status.scopes)}.")
        sent = given if request.scopes else given | {"scopes": [], "all_scopes": False} | unscoped
        wants_global = has_global and given.get("include_global", not request.scopes)
        result = endpoint._call(operation, sent | {"include_global": wants_global}, passages=passages)
        if isinstance(result, Status) and not request.scopes:
            result.available_scopes = list(filter(grant.covers, result.available_scopes or result.scopes))
        return result

    return operate


def _grant(parameters: dict[str, Any], visible: list[str]) -> Grant:
    request = validate("status", parameters)
    scopes = {*request.scopes, *visible}
    scopes |= {EVERY_SCOPE} if request.all_scopes else set()
    scopes |= {GLOBAL_SCOPE} if request.include_global else set()
    return Grant(frozenset(scopes), request.include_archived, with_clones=True)
