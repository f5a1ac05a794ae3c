"""One attempt at one request: the build, what the caller may see of it, and the fallbacks so far."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from amberdex._errors import NoSemantics, UnusableIndex
from amberdex._request import Request
from amberdex._store.lazy import lazy
from amberdex._store.snapshot import Snapshot
from amberdex._visibility import Grant, Visible, choose

if TYPE_CHECKING:
    from amberdex._store.corpus import Corpus


@dataclass
class Context:
    snapshot: Snapshot
    request: Request
    grant: Grant
    fallbacks: tuple[str, ...] = ()
    on_earlier_build: bool = False
    can_embed: bool = True
    can_rerank: bool = True

    @lazy
    def visible(self) -> Visible:
        return choose(self.snapshot.manifest, self.request, self.grant)

    def corpus(self) -> "Corpus":
        return self.snapshot.corpus(self.visible.segments)

    def without(self, missing: UnusableIndex) -> "Context":
        if isinstance(missing, NoSemantics):
            warning = f"Fell back to lexical search. {missing}"
            return replace(self, can_embed=False, fallbacks=(*self.fallbacks, warning))
        return replace(self, can_rerank=False, fallbacks=(*self.fallbacks, f"Not reranked. {missing}"))
