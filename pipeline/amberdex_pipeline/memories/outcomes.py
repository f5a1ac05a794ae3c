"""What `remember` and `forget` tell their caller. A live server needs no more of them than this."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from amberdex_pipeline.memories.likeness import Relation

if TYPE_CHECKING:
    from amberdex_pipeline.memories.memory import Reach


@dataclass
class Similar:
    id: str
    relation: Relation
    text: str


@dataclass
class Remembered:
    id: str
    path: str
    reach: "Reach"
    # False if this memory was there already.
    created: bool
    supersedes: list[str] = field(default_factory=list)
    similar: list[Similar] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"schema": "amberdex.remembered.v1", **asdict(self)}

    def remarks(self, quote: Callable[[str], str] = repr) -> list[str]:
        if not self.created:
            return [f"{self.id} says that already, so nothing was written."]
        remarks = [f"Commit {self.path} to share it."] if self.reach == "shared" else []
        for other in self.similar:
            verb = "contradict" if other.relation == "contradiction" else "repeat"
            remarks.append(
                f"It may {verb} {quote(other.id)}, which says {quote(other.text)}. To replace that one, remember the "
                f"same text again with its id as supersedes (--supersedes). To keep that one alone, forget {self.id}."
            )
        return remarks


@dataclass
class Forgotten:
    ids: list[str]
    # The files that were edited.
    paths: list[str]
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"schema": "amberdex.forgotten.v1", **asdict(self)}

    def lines(self) -> list[str]:
        return [f"Archived {id}." for id in self.ids]
