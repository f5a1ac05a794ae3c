"""One attempt at one request: the build, what the caller may see of it, and the fallbacks so far."""

from dataclasses import dataclass, replace

from amberdex._errors import NoSemantics, UnusableIndex
from amberdex._request import Request
from amberdex._store.segment import Segment
from amberdex._store.snapshot import Snapshot
from amberdex._visibility import Grant, choose


@dataclass(slots=True)
class Context:
    snapshot: Snapshot
    request: Request
    grant: Grant
    fallbacks: tuple[str, ...] = ()
    on_earlier_build: bool = False
    can_embed: bool = True
    can_rerank: bool = True

    def visible(self) -> tuple[list[str], list[Segment]]:
        scopes, entries = choose(self.snapshot.manifest, self.request, self.grant)
        return scopes, [self.snapshot.segment(entry) for entry in entries]

    def without(self, missing: UnusableIndex) -> "Context":
        if isinstance(missing, NoSemantics):
            warning = f"Fell back to lexical search. {missing}"
            return replace(self, can_embed=False, fallbacks=(*self.fallbacks, warning))
        return replace(self, can_rerank=False, fallbacks=(*self.fallbacks, f"Not reranked. {missing}"))
