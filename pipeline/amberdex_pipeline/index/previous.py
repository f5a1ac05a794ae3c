"""The build before this one: where a new worktree gets it from, and what this one no longer has."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from amberdex._core.errors import AmberdexError
from amberdex._core.format.array import Array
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
    folder: IndexFolder, segments: list[SegmentEntry], settled: dict[SegmentKey, list[Entry]]
) -> dict[str, Any]:
    """A document that only changed, or moved into or out of the archive, is not removed."""
    before = folder.previous.segments if folder.previous else []
    scopes, now = {segment.scope for segment in segments}, {(s.scope, s.archived): s for s in segments}
    documents = 0
    for old in before:
        new = now.get((old.scope, old.archived))
        if old.scope not in scopes:
            documents += old.documents
        elif not (new and new.input == old.input) and all(folder.has_intact(p.files["documents"]) for p in old.stored):
            keys = (SegmentKey(old.scope, archived) for archived in (False, True))
            staying = (entry.id for key in keys for entry in settled.get(key, []))
            documents += len(_replaced_ids(old, new, folder).difference(staying))
    return {"scopes": sorted({old.scope for old in before} - scopes), "documents": documents}


def _replaced_ids(old: SegmentEntry, new: SegmentEntry | None, folder: IndexFolder) -> set[str]:
    earlier = folder.open(old)
    if not new:
        return set(earlier.ids())
    before, now = earlier.digests()[:, 0], folder.open(new).digests()[:, 0]
    # Most changes lie in one place, and only what is between the equal ends needs comparing.
    start = _equal_at_start(before, now)
    end = _equal_at_start(before[start:][::-1], now[start:][::-1])
    staying = set(now[start : len(now) - end].tolist())
    changed = enumerate(before[start : len(before) - end].tolist(), start)
    return {row.id for row in earlier.documents([number for number, digest in changed if digest not in staying])}


def _equal_at_start(one: Array, other: Array) -> int:
    length = min(len(one), len(other))
    return int(np.append(one[:length] != other[:length], True).argmax())
