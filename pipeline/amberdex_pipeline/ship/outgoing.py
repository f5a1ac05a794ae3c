"""The copy of an index that goes to other machines: without deleted text, and without what is private."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from amberdex._core.errors import REBUILD, InvalidRequest, UnusableIndex
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.manifest import DATA_FOLDER, Manifest, SegmentEntry
from amberdex._core.format.notes import read_local_state
from amberdex._core.store.local import read_manifest
from amberdex_pipeline.common.files import link_or_copy
from amberdex_pipeline.common.lock import Busy, exclusive
from amberdex_pipeline.common.workers import cores
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.index.folding import Remainder, fold, places_of
from amberdex_pipeline.index.migration import in_current_format
from amberdex_pipeline.index.plan import Stored
from amberdex_pipeline.ship.private import PrivateDocuments, find_private

_PREFIX = "amberdex-outgoing-"


@dataclass(frozen=True)
class Outgoing:
    folder: Path
    manifest: Manifest
    # Those of the sources, if this machine built the index.
    commits: tuple[str, ...]
    private_left_out: int
    private_included: int
    warnings: list[str]


@contextmanager
def ready_to_send(index: Path, *, include_private: bool) -> Iterator[Outgoing]:
    """In a temporary folder that only this user can read. The index itself is only read, and no builder waits."""
    _delete_abandoned_copies()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as scratch, exclusive(Path(scratch)):
        try:
            outgoing = _prepare(index, Path(scratch), include_private=include_private)
        except OSError as error:
            raise InvalidRequest(
                f"Cannot copy {index} to {Path(scratch).parent} ({error.strerror or error}). Check the free space "
                "and the permissions, or set TMPDIR to another folder."
            ) from None
        yield outgoing


def _delete_abandoned_copies() -> None:
    """Those of killed publishers. A living one locks its folder before it puts anything there."""
    with suppress(OSError):
        for data in list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{DATA_FOLDER}")):
            with suppress(Busy, OSError), exclusive(data.parent):
                shutil.rmtree(data.parent)


def _prepare(index: Path, copy: Path, *, include_private: bool) -> Outgoing:
    folder = IndexFolder(copy)
    local = manifest = in_current_format(_snapshot(index, copy), folder, cores())
    numbers = find_private(local, folder)
    added = set() if local.marks_private else _private_scopes(index)
    private = [set(places_of(s)) if s.scope in added else _private_places(s, numbers) for s in local.segments]
    count = sum(map(len, private))
    if (count and not include_private) or any(segment.parts for segment in local.segments):
        remainders = [
            Remainder(segment, places_of(segment), set() if local.marks_private else own)
            if include_private
            else Remainder(segment, [place for place in places_of(segment) if place not in own], set())
            for segment, own in zip(local.segments, private, strict=True)
        ]
        manifest = fold(local, remainders, folder)
    needed = {copy / file.path for file in manifest.files()}
    for path in set((copy / DATA_FOLDER).iterdir()) - needed:
        with suppress(PermissionError):  # Windows keeps a file that is still mapped
            path.unlink()
    (copy / MANIFEST).write_bytes(manifest.raw)
    left_out, included = (0, count) if include_private else (count, 0)
    warnings = list(_warnings(local, manifest, left_out, included))
    return Outgoing(copy, manifest, _commits(index, local), left_out, included, warnings)


def _snapshot(index: Path, copy: Path) -> Manifest:
    """Files never change, so as for any reader it is enough to start again if a builder has pruned one."""
    (copy / DATA_FOLDER).mkdir()
    manifest = read_manifest(index, may_be_outdated=True)
    while True:
        for file in manifest.files():
            with suppress(FileNotFoundError):
                link_or_copy(index / file.path, copy / file.path)
        faults = (file.fault(copy / file.path, thorough=True) for file in manifest.files())
        if not (fault := next(filter(None, faults), None)):
            return manifest
        if (newer := read_manifest(index, may_be_outdated=True)).build_id == manifest.build_id:
            raise UnusableIndex(f"{index} is not sent, as it is damaged: {fault}. {REBUILD}")
        manifest = newer


def _private_scopes(index: Path) -> set[str]:
    """An index without marks has what `add` brought from elsewhere in scopes of its own."""
    sources = state.sources if (state := read_local_state(index)) else []
    return {source.scope for source in sources} - {source.scope for source in sources if not source.private}


def _private_places(segment: SegmentEntry, private: PrivateDocuments) -> set[Stored]:
    numbers = [private.get(part.files["documents"].path, set()) for part in segment.stored]
    return {place for place in places_of(segment) if place.number in numbers[place.part]}


def _commits(index: Path, manifest: Manifest) -> tuple[str, ...]:
    state = read_local_state(index)
    sources = state.sources if state and state.build_id == manifest.build_id else []
    return tuple(dict.fromkeys(source.commit for source in sources if source.commit))


def _warnings(local: Manifest, sent: Manifest, left_out: int, included: int) -> Iterator[str]:
    if left_out and not local.marks_private:
        yield (
            "An earlier release built this index and marked nothing as private, so all its conversations and "
            "agents' memories count as private. `amberdex build` marks only those that are."
        )
    if included:
        yield f"{private_documents(included)} included. Whoever can read what is sent can read them."
    if drafts := sum(segment.drafts for segment in sent.segments):
        yield f"{drafts:,} of this index's vectors are drafts. `amberdex build` finishes them."


def private_documents(count: int) -> str:
    return "1 private document is" if count == 1 else f"{count:,} private documents are"
