"""The build before this one: where a new worktree gets it from, and what this one no longer has."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from amberdex._core.errors import AmberdexError
from amberdex._core.format.manifest import DATA_FOLDER, Manifest, SegmentEntry
from amberdex._core.format.notes import read_note
from amberdex_pipeline.common.cache import DIRECTORIES_NOTE, Cache
from amberdex_pipeline.common.files import link_or_copy
from amberdex_pipeline.documents.settle import SegmentKey
from amberdex_pipeline.documents.spool import Entry
from amberdex_pipeline.index.folder import IndexFolder, previous_manifest


def seed(folder: IndexFolder, others: list[Path]) -> Manifest | None:
    """Begins from another checkout's index, so that only what differs is read, cut and embedded.

    The other's manifest is never written here, so no reader sees that checkout's code.
    """
    for other in others:
        with suppress(AmberdexError, OSError):  # its own builder may prune a file meanwhile
            if manifest := previous_manifest(other):
                (folder.path / DATA_FOLDER).mkdir(exist_ok=True)
                for file in manifest.files():
                    link_or_copy(other / file.path, folder.path / file.path)
                Cache.of(folder.path).note(directories=read_note(other, DIRECTORIES_NOTE))
                Cache.of(folder.path).put("files", Cache.of(other).get("files"))
                return manifest
    return None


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
