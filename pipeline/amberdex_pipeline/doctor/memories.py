"""Whether the lines that memories cite still stand."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import amberdex
from amberdex._core.console import one_line
from amberdex._core.errors import AmberdexError
from amberdex._core.format.vocabulary import GLOBAL_SCOPE, Trait
from amberdex._core.store.builds import Builds
from amberdex_pipeline.doctor.finding import Finding

_REMEDY = (
    "If it still holds, run `amberdex remember TEXT --path FILE:LINES --supersedes {0}`. "
    "If not, run `amberdex forget {0}`."
)


def check_memories(folder: Path) -> Iterator[Finding]:
    try:
        index = amberdex.open(folder)
        memories = [_memory(index, scope, id) for scope, id in _citing(folder)]
    except AmberdexError:
        return  # the index's own check says so
    stale = [memory for memory in memories if memory.overtaken]
    for memory in stale:
        remedy = _REMEDY.format(shlex.quote(memory.id))
        yield Finding("memory", "note", one_line(f"{memory.id} {memory.overtaken}."), one_line(remedy))
    if memories and not stale:
        yield Finding("memory", "ok", "Nothing that a memory cites has changed.")


def _memory(index: amberdex.Index, scope: str, id: str) -> amberdex.Document:
    """A global one is judged by the projects' files."""
    if scope == GLOBAL_SCOPE:
        return index.get(id, all_scopes=True, include_global=True)
    return index.get(id, scopes=[scope])


def _citing(folder: Path) -> Iterator[tuple[str, str]]:
    """The scope and id of each live memory that cites a file."""
    snapshot = Builds(str(folder)).current()
    for entry in (entry for entry in snapshot.manifest.segments if not entry.archived):
        corpus = snapshot.corpus([entry])
        live = [n for n in corpus.layout.citing.tolist() if not corpus.layout.traits[n] & Trait.SUPERSEDED]
        yield from ((entry.scope, row.id) for row in corpus.documents(live))
