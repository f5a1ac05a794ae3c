"""Publishing, rolling back and pruning, safe against other publishers without a lock.

A publisher first leaves a record, builds/<number>-<build it replaces>-<its build>.json. Records chain back from
the current build, which gives the history; one that would replace the current build may still be in flight.
A pruner first leaves a notice of what it means to delete, then reads the records again. So either the pruner
sees the publisher's record and spares its files, or the publisher sees the notice and waits.
"""

import json
import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from amberdex._errors import REBUILD, InvalidRequest, UnusableIndex, choices, quoted
from amberdex._format.manifest import (
    DATA_FOLDER,
    DATA_PATH,
    FORMAT,
    MANIFEST,
    RECORDS_FOLDER,
    Manifest,
    parse_manifest,
)
from amberdex._store.local import read_manifest
from amberdex_pipeline.ship.records import NO_BUILD, Publication, Record, chain, list_records, read_record
from amberdex_pipeline.ship.targets import Conflict, Target

_NOTICE = re.compile(rf"{RECORDS_FOLDER}/pruning-[0-9a-f]{{16}}\.json")
# A pruner stops deleting after half of this, so an older notice is one that a killed pruner left.
NOTICE_SECONDS = 30


@dataclass
class Published:
    build_id: str
    previous: str | None
    uploaded: int = 0
    uploaded_bytes: int = 0
    unchanged: int = 0
    pruned: int = 0
    builds: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class KeptBuild:
    build_id: str
    published_at: str | None
    commits: list[str]
    scopes: list[str]
    draft_vectors: int


def publish(index: Path, target: Target, keep: int) -> Published:
    manifest = read_manifest(index)
    files = sorted(set(manifest.files()), key=lambda file: file.path)
    if fault := next(filter(None, (file.fault(index / file.path, thorough=True) for file in files)), None):
        raise UnusableIndex(f"{index} is not published, as it is damaged: {fault}. {REBUILD}")
    # Builds that once followed this one, or tried to, look as if they were in flight. After a swap none can be.
    settled = [record for record in list_records(target) if record.replaces == manifest.build_id]
    current, version = _current(target)
    result = Published(manifest.build_id, current.build_id if current else None)
    is_new = result.previous != manifest.build_id
    result.warnings = _losses(current, manifest, is_kept=keep > 1)
    _leave_records(target, current, Publication.starting_now(index, manifest) if is_new else None)
    _await_pruners(target, {file.path for file in files})
    listed = target.list(DATA_FOLDER)
    for file in files:
        if target.holds(file, listed):
            result.unchanged += 1
        else:
            target.write(file.path, index / file.path)
            result.uploaded += 1
            result.uploaded_bytes += file.size
    if is_new:
        if not {file.path for file in files} <= target.list(DATA_FOLDER).keys():
            raise Conflict
        target.swap_manifest(manifest.raw, version)
    elif current and settled and keep == 1:
        # A purge. Other bytes give the same build a new version, so a publisher that is in flight after all loses.
        target.swap_manifest(current.raw + b"\n", version)
    else:
        settled = []
    result.pruned = _prune(target, keep, settled)
    result.builds = history(target)
    return result


def roll_back(target: Target, build_id: str | None) -> Published:
    """To the given kept build, or to the one before the current."""
    current, version = _current(target)
    records = list_records(target)
    earlier = [record.build_id for record in chain(records, current)][1:]
    record = next((r for r in records if r.build_id == (build_id or next(iter(earlier), None))), None)
    publication = record and read_record(target, record)
    if not current or not publication:
        wanted = f"build {quoted(build_id)}" if build_id else "earlier build"
        raise InvalidRequest(
            f"There is no {wanted} to roll back to. The earlier builds are: {choices(earlier) or 'none'}."
        )
    manifest = publication.manifest
    # For the time of the rollback only, or the history would lead forward again.
    in_flight = Record(records[0].number + 1, current.build_id, manifest.build_id).name
    target.write(in_flight, publication.to_bytes())
    try:
        _restore(target, manifest, version)
    finally:
        target.delete(in_flight)
    warnings = _losses(current, manifest, is_kept=True)
    return Published(manifest.build_id, current.build_id, builds=history(target), warnings=warnings)


def _restore(target: Target, manifest: Manifest, version: str | None) -> None:
    _await_pruners(target, {file.path for file in manifest.files()})
    listed = target.list(DATA_FOLDER)
    if missing := next((file for file in manifest.files() if not target.holds(file, listed)), None):
        raise UnusableIndex(f"Build {manifest.build_id} is no longer whole: it lacks {missing.path}. Publish it again.")
    target.swap_manifest(manifest.raw, version)


def history(target: Target) -> list[str]:
    """The current build, then those before it."""
    return [record.build_id for record in chain(list_records(target), _current(target)[0])]


def kept_builds(target: Target) -> list[KeptBuild]:
    """The history, with what each record says."""
    records = chain(list_records(target), _current(target)[0])
    return [
        KeptBuild(
            build_id=kept.manifest.build_id,
            published_at=kept.published_at,
            commits=list(kept.commits),
            scopes=sorted(kept.manifest.by_scope),
            draft_vectors=sum(segment.drafts for segment in kept.manifest.segments),
        )
        for record in records
        if (kept := read_record(target, record))
    ]


def _current(target: Target) -> tuple[Manifest | None, str | None]:
    stored = target.read(MANIFEST)
    if not stored:
        return None, None
    try:
        return parse_manifest(stored[0], MANIFEST), stored[1]
    except UnusableIndex:
        if FORMAT.encode() in stored[0] or list_records(target):
            return None, stored[1]  # ours, but damaged: publishing mends it
        raise InvalidRequest(f"The destination has a {MANIFEST} that amberdex did not write. Choose another.") from None


def _losses(current: Manifest | None, new: Manifest, *, is_kept: bool) -> list[str]:
    """Warnings of what readers lose when the new build replaces the current one."""
    warnings = []
    if not any(segment.documents for segment in new.segments):
        warnings.append("This build has no documents, so every search finds nothing. Check its sources.")
    if current and (dropped := sorted(current.by_scope.keys() - new.by_scope.keys())):
        undo = f" To undo this, run `amberdex publish` with --rollback --build {current.build_id}." if is_kept else ""
        warnings.append(
            f"This build drops scopes that the destination had: {choices(dropped)}. "
            f"A build replaces the whole index, so give each repository a destination of its own.{undo}"
        )
    return warnings


def _leave_records(target: Target, current: Manifest | None, new: Publication | None) -> None:
    records = list_records(target)
    number = records[0].number + 1 if records else 1
    if current and not chain(records, current):  # it got here by other means
        target.write(Record(number, NO_BUILD, current.build_id).name, current.raw)
    if new:
        replaces = current.build_id if current else NO_BUILD
        target.write(Record(number + 1, replaces, new.manifest.build_id).name, new.to_bytes())


def _await_pruners(target: Target, needed: set[str]) -> None:
    for name in filter(_NOTICE.fullmatch, target.list(RECORDS_FOLDER)):
        deadline = time.monotonic() + NOTICE_SECONDS
        while (notice := target.read(name)) and not needed.isdisjoint(json.loads(notice[0])):
            if time.monotonic() > deadline:
                target.delete(name)
            time.sleep(0.2)


def _live_records(target: Target, keep: int, settled: Collection[Record] = ()) -> tuple[set[str], list[Record]]:
    """The files that kept and in-flight builds need, and the records that are neither."""
    # Records before the manifest: one that was in flight has by then become current, or has lost.
    records, (current, _) = list_records(target), _current(target)
    if not current:
        raise Conflict
    in_flight = [record for record in records if record.replaces == current.build_id and record not in settled]
    live = chain(records, current)[:keep] + in_flight
    manifests = [current, *(kept.manifest for record in live if (kept := read_record(target, record)))]
    return {file.path for manifest in manifests for file in manifest.files()}, [r for r in records if r not in live]


def _prune(target: Target, keep: int, settled: list[Record]) -> int:
    held = set(filter(DATA_PATH.fullmatch, target.list(DATA_FOLDER)))
    needed, dead = _live_records(target, keep, settled)
    for record in dead:
        target.delete(record.name)
    pruned = 0
    while doomed := held - needed:
        name, deadline = f"{RECORDS_FOLDER}/pruning-{os.urandom(8).hex()}.json", time.monotonic() + NOTICE_SECONDS / 2
        target.write(name, json.dumps(sorted(doomed)).encode())
        before = pruned
        needed |= _live_records(target, keep)[0]
        for path in sorted(doomed - needed):
            if time.monotonic() < deadline:
                target.delete(path)
                held.remove(path)
                pruned += 1
        target.delete(name)
        if pruned == before and held - needed:
            break  # the store is too slow to prune safely now
    # A killed pruner's notice protects nothing once its files are gone.
    for name in filter(_NOTICE.fullmatch, target.list(RECORDS_FOLDER)):
        if (notice := target.read(name)) and target.list(DATA_FOLDER).keys().isdisjoint(json.loads(notice[0])):
            target.delete(name)
    return pruned
