"""One attempt at one request: the build, what the caller may see of it, and the fallbacks so far."""

from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from amberdex._core.errors import NoSemantics, UnusableIndex, public_part
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.store.snapshot import Snapshot
from amberdex._core.store.threads import lazy
from amberdex._request import Request
from amberdex._visibility import EVERYTHING, Grant, Visible, choose

if TYPE_CHECKING:
    from amberdex._core.store.corpus import Corpus


@dataclass
class Context:
    snapshot: Snapshot
    request: Request
    grant: Grant
    fallbacks: tuple[str, ...] = ()
    on_earlier_build: bool = False
    # Whether one of several indexes failed during this request, and is left out of it.
    is_narrowed: bool = False
    can_embed: bool = True
    can_rerank: bool = True

    def __post_init__(self) -> None:
        if not self.grant.with_clones:
            self.snapshot = self.snapshot.joined_within(self.grant.covers)
        if aliases := self.snapshot.aliases:
            grant, self.request = self.grant, copy(self.request)
            self.request.scopes = tuple(dict.fromkeys(aliases.get(scope, scope) for scope in self.request.scopes))
            scopes = grant.scopes | {aliases[scope] for scope in grant.scopes if scope in aliases}
            self.grant = replace(grant, scopes=scopes, home=grant.home and aliases.get(grant.home, grant.home))

    @lazy
    def visible(self) -> Visible:
        manifest, request = self.snapshot.manifest, self.request
        if self.snapshot.left_out and request.scopes:  # the others may be in an index that could not be read
            request = copy(request)
            request.scopes = tuple(s for s in request.scopes if s in manifest.by_scope and self.grant.covers(s))
            if not request.scopes:
                raise UnusableIndex(f"No index that can be read has the scopes asked for. {self.left_out()[0]}")
        if self.snapshot.left_out and not any(map(self.grant.covers, manifest.by_scope)):
            raise UnusableIndex(f"No index that can be read has a scope that you are granted. {self.left_out()[0]}")
        return choose(manifest, request, self.grant)

    @lazy
    def models(self) -> Snapshot:
        return self.snapshot.with_model_for(self.visible.segments)

    @property
    def may_read_all(self) -> bool:
        return self.grant.scopes >= EVERYTHING.scopes and self.grant.archived

    def left_out(self) -> list[str]:
        """The cause names a place, and so perhaps a project, which only a caller who may read all gets to see."""
        shown = str if self.may_read_all else public_part
        return [
            f"Index {position + 1} is left out, as it cannot be read. {shown(cause)}".rstrip()
            for position, cause in sorted(self.snapshot.left_out.items())
        ]

    def as_seen(self, entry: SegmentEntry) -> SegmentEntry:
        """With the counts of what the caller gets of it."""
        if self.grant.global_ids and entry.scope == GLOBAL_SCOPE:
            return self.snapshot.segment_within(entry, self.grant.global_ids).entry
        return self.snapshot.as_served(entry)

    def corpus(self) -> "Corpus":
        return self.snapshot.corpus(self.visible.segments, self.grant.global_ids)

    def without(self, missing: UnusableIndex) -> "Context":
        if isinstance(missing, NoSemantics):
            warning = f"Fell back to lexical search. {missing}"
            return replace(self, can_embed=False, fallbacks=(*self.fallbacks, warning))
        return replace(self, can_rerank=False, fallbacks=(*self.fallbacks, f"Not reranked. {missing}"))
