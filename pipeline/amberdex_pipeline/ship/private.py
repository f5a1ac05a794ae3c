"""Which documents are private, by the index alone: one on this machine, or a build at a destination."""

import re
import tempfile
from pathlib import Path

from amberdex._core.errors import UnusableIndex
from amberdex._core.format.manifest import Manifest, SegmentEntry
from amberdex._core.format.vocabulary import Trait
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.ship.targets import Target, fetch

# Claude Code keeps memories in a folder that it names after the project's path: -home-me-shop or C--me-shop.
_AGENT_MEMORY = re.compile(r"(?:^|/)(?:[A-Za-z]-)?-[^/]*/memory/")
_ROWS_AT_ONCE = 1024

# By the path of a documents table, the numbers of its private documents.
PrivateDocuments = dict[str, set[int]]


def find_private(manifest: Manifest, folder: IndexFolder) -> PrivateDocuments:
    """Without marks, conversations and agents' memories count."""
    find = _marked if manifest.marks_private else _presumed
    return {part.files["documents"].path: found for part in manifest.stored if (found := find(part, folder))}


def _marked(part: SegmentEntry, folder: IndexFolder) -> set[int]:
    return set((folder.open(part).document_table.facts().traits & Trait.PRIVATE).nonzero()[0].tolist())


def _presumed(part: SegmentEntry, folder: IndexFolder) -> set[int]:
    segment, found = folder.open(part), set()
    for start in range(0, part.documents, _ROWS_AT_ONCE):
        rows = segment.documents(range(start, min(start + _ROWS_AT_ONCE, part.documents)))
        for number, row in enumerate(rows, start):
            if row.kind == "message" or row.session or _AGENT_MEMORY.search(row.path or ""):
                found.add(number)
    return found


def exposes_private(target: Target, build: Manifest, served: Manifest) -> bool:
    """Whether a build at the destination has private documents, or cannot be shown to have none.

    In a build without marks, a conversation that `served` also has is not counted: it is there by choice.
    """
    with tempfile.TemporaryDirectory(prefix="amberdex-") as scratch:
        folder = IndexFolder(Path(scratch))
        try:
            _fetch_documents(target, build, folder)
            private = find_private(build, folder)
            if not private or build.marks_private:
                return bool(private)
            _fetch_documents(target, served, folder)
            shared = {(part.scope, id) for part in served.stored for id in folder.open(part).ids()}
            return any(
                (part.scope, id) not in shared
                for part in build.stored
                for number, id in enumerate(folder.open(part).ids())
                if number in private.get(part.files["documents"].path, ())
            )
        except UnusableIndex:
            return True


def _fetch_documents(target: Target, manifest: Manifest, folder: IndexFolder) -> None:
    fetch(target, (part.files["documents"] for part in manifest.stored), folder.path)
