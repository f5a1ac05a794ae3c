"""What an index had, and its next build no longer has."""

from typing import Any

from amberdex._core.format.manifest import SegmentEntry
from amberdex_pipeline.documents.settle import SegmentKey
from amberdex_pipeline.documents.spool import Entry
from amberdex_pipeline.index.folder import IndexFolder


def removals(
    folder: IndexFolder, segments: list[SegmentEntry], entries: dict[SegmentKey, list[Entry]]
) -> dict[str, Any]:
    """A document that only moved into or out of the archive is not removed."""
    before = folder.previous.segments if folder.previous else []
    scopes, inputs = {segment.scope for segment in segments}, {(s.scope, s.archived, s.input) for s in segments}
    documents = 0
    for old in before:
        if old.scope not in scopes:
            documents += old.documents
        elif (old.scope, old.archived, old.input) not in inputs and all(
            folder.has_intact(part.files["documents"]) for part in old.stored
        ):
            keys = (SegmentKey(old.scope, archived) for archived in (False, True))
            staying = (entry.id for key in keys for entry in entries.get(key, []))
            documents += len(set(folder.open(old).ids()).difference(staying))
    return {"scopes": sorted({old.scope for old in before} - scopes), "documents": documents}
