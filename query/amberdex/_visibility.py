"""The scope and archive rules. No request opens a segment that `choose` did not return."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from amberdex._core.errors import AccessDenied, InvalidRequest, choices, quoted
from amberdex._core.format.manifest import Manifest, SegmentEntry
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._request import Request

EVERY_SCOPE = "*"


@dataclass(frozen=True)
class Grant:
    """The most that a caller may see. `*` is every scope but the global one."""

    scopes: frozenset[str]
    archived: bool = False
    # The scope that a request means when it names none and there are several.
    home: str | None = None
    # Whether a scope comes with its clones in other indexes. A key's does not, as those may hold what is private.
    with_clones: bool = False
    # If there are any, the global scope seems to hold only the documents with these ids.
    global_ids: frozenset[str] = frozenset()

    def covers(self, scope: str) -> bool:
        return scope in self.scopes or (EVERY_SCOPE in self.scopes and scope != GLOBAL_SCOPE)

    def with_global_ids(self, ids: frozenset[str], scopes: Sequence[str]) -> "Grant":
        """For a caller who has asked for `scopes`. One who means the global scope itself still gets all of it."""
        return self if GLOBAL_SCOPE in (scopes or [self.home or ""]) else replace(self, global_ids=ids)


EVERYTHING = Grant(frozenset({EVERY_SCOPE, GLOBAL_SCOPE}), archived=True)


class AmbiguousScope(InvalidRequest):
    """The request names no scope, and there is no single one to assume."""


class Visible(NamedTuple):
    scopes: list[str]
    segments: list[SegmentEntry]


def available_scopes(manifest: Manifest, request: Request, grant: Grant) -> list[str]:
    """The scopes that may be named to this caller: a wholly archived one is not among them."""
    return [
        scope
        for scope, segments in manifest.by_scope.items()
        if grant.covers(scope) and (request.include_archived or not all(s.archived for s in segments))
    ]


def choose(manifest: Manifest, request: Request, grant: Grant) -> Visible:
    if request.include_archived and not grant.archived:
        raise AccessDenied("The archive is not granted. Leave out include_archived.")
    scopes = list(request.scopes) or _unnamed_scopes(manifest, request, grant)
    for scope in request.scopes:
        # One message for both, so that a forbidden scope looks like a missing one.
        if scope not in manifest.by_scope or not grant.covers(scope):
            listed = choices(available_scopes(manifest, request, grant)) or "none"
            raise InvalidRequest(f"Unknown scope {quoted(scope)}. The scopes are: {listed}.")
    if request.include_global and GLOBAL_SCOPE in manifest.by_scope and grant.covers(GLOBAL_SCOPE):
        scopes.append(GLOBAL_SCOPE)
    scopes = sorted(set(scopes))
    segments = [s for scope in scopes for s in manifest.by_scope[scope] if request.include_archived or not s.archived]
    return Visible(scopes, segments)


def _unnamed_scopes(manifest: Manifest, request: Request, grant: Grant) -> list[str]:
    available = available_scopes(manifest, request, grant)
    if not available and _is_orphaned(manifest, grant):
        raise AccessDenied(
            f"The index has none of the scopes that you are granted: {choices(sorted(grant.scopes))}. "
            "They were removed, renamed or never published. Ask whoever publishes the index."
        )
    ordinary = [scope for scope in available if scope != GLOBAL_SCOPE]
    only_global = available == [GLOBAL_SCOPE] and not request.include_global
    if not request.all_scopes and (len(ordinary) > 1 or only_global):
        if grant.home in available:
            return [grant.home]
        raise AmbiguousScope(
            f"Name a scope with --scope (scopes), or pass --all-scopes (all_scopes). "
            f"The scopes are: {choices(available)}."
        )
    return ordinary


def _is_orphaned(manifest: Manifest, grant: Grant) -> bool:
    """Whether the grant names scopes, and nothing that it may see is in any of them."""
    if not grant.scopes or EVERY_SCOPE in grant.scopes:
        return False
    return not any(grant.covers(s.scope) and (grant.archived or not s.archived) for s in manifest.segments)
