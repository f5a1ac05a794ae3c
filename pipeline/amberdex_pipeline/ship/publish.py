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
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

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
from amberdex_pipeline.ship.targets import Conflict, Target

_RECORD = re.compile(rf"{RECORDS_FOLDER}/(\d{{8}})-(none|[0-9a-f]{{16}})-([0-9a-f]{{16}})\.json")
_NOTICE = re.compile(rf"{RECORDS_FOLDER}/pruning-[0-9a-f]{{16}}\.json")
_NO_BUILD = "none"
# A pruner stops deleting after half of this, so an older notice is one that a killed pruner left.
NOTICE_SECONDS = 30


class _Record(NamedTuple):
    number: int
    replaces: str
    build_id: str

    @property
    def name(self) -> str:
        return f"{RECORDS_FOLDER}/{self.number:08}-{self.replaces}-{self.build_id}.json"


@dataclass
class Published:
    build_id: str
    previous: str | None
    uploaded: int = 0
    uploaded_bytes: int = 0
    unchanged: int = 0
    pruned: int = 0
    builds: list[str] = field(default_factory=list)


def publish(index: Path, target: Target, keep: int) -> Published:
    manifest = read_manifest(index)
    files = sorted(set(manifest.files()), key=lambda file: file.path)
    if fault := next(filter(None, (file.fault(index / file.path, thorough=True) for file in files)), None):
        raise UnusableIndex(f"{index} is not published, as it is damaged: {fault}. {REBUILD}")
    current, version = _current(target)
    result = Published(manifest.build_id, current.build_id if current else None)
    is_new = result.previous != manifest.build_id
    _leave_records(target, current, manifest if is_new else None)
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
    result.pruned = _prune(target, keep)
    result.builds = history(target)
    return result


def roll_back(target: Target, build_id: str | None) -> Published:
    """To the given kept build, or to the one before the current."""
    current, version = _current(target)
    records = _records(target)
    earlier = [record.build_id for record in _chain(records, current)][1:]
    record = next((r for r in records if r.build_id == (build_id or next(iter(earlier), None))), None)
    manifest = record and _manifest_of(target, record)
    if not current or not manifest:
        wanted = f"build {quoted(build_id)}" if build_id else "earlier build"
        raise InvalidRequest(
            f"There is no {wanted} to roll back to. The earlier builds are: {choices(earlier) or 'none'}."
        )
    # For the time of the rollback only, or the history would lead forward again.
    in_flight = _Record(records[0].number + 1, current.build_id, manifest.build_id).name
    target.write(in_flight, manifest.raw)
    try:
        _restore(target, manifest, version)
    finally:
        target.delete(in_flight)
    return Published(manifest.build_id, current.build_id, builds=history(target))


def _restore(target: Target, manifest: Manifest, version: str | None) -> None:
    _await_pruners(target, {file.path for file in manifest.files()})
    listed = target.list(DATA_FOLDER)
    if missing := next((file for file in manifest.files() if not target.holds(file, listed)), None):
        raise UnusableIndex(f"Build {manifest.build_id} is no longer whole: it lacks {missing.path}. Publish it again.")
    target.swap_manifest(manifest.raw, version)


def history(target: Target) -> list[str]:
    """The current build, then those before it."""
    return [record.build_id for record in _chain(_records(target), _current(target)[0])]


def _current(target: Target) -> tuple[Manifest | None, str | None]:
    stored = target.read(MANIFEST)
    if not stored:
        return None, None
    try:
        return parse_manifest(stored[0], MANIFEST), stored[1]
    except UnusableIndex:
        if FORMAT.encode() in stored[0] or _records(target):
            return None, stored[1]  # ours, but damaged: publishing mends it
        raise InvalidRequest(f"The destination has a {MANIFEST} that amberdex did not write. Choose another.") from None


def _records(target: Target) -> list[_Record]:
    matches = filter(None, map(_RECORD.fullmatch, target.list(RECORDS_FOLDER)))
    return sorted((_Record(int(match[1]), match[2], match[3]) for match in matches), reverse=True)


def _chain(records: list[_Record], current: Manifest | None) -> list[_Record]:
    chain, wanted = [], current and current.build_id
    for record in records:
        if record.build_id == wanted:
            chain.append(record)
            wanted = record.replaces
    return chain


def _manifest_of(target: Target, record: _Record) -> Manifest | None:
    stored = target.read(record.name)
    return parse_manifest(stored[0], record.name) if stored else None


def _leave_records(target: Target, current: Manifest | None, new: Manifest | None) -> None:
    records = _records(target)
    number = records[0].number + 1 if records else 1
    if current and not _chain(records, current):  # it got here by other means
        target.write(_Record(number, _NO_BUILD, current.build_id).name, current.raw)
    if new:
        target.write(_Record(number + 1, current.build_id if current else _NO_BUILD, new.build_id).name, new.raw)


def _await_pruners(target: Target, needed: set[str]) -> None:
    for name in filter(_NOTICE.fullmatch, target.list(RECORDS_FOLDER)):
        deadline = time.monotonic() + NOTICE_SECONDS
        while (notice := target.read(name)) and not needed.isdisjoint(json.loads(notice[0])):
            if time.monotonic() > deadline:
                target.delete(name)
            time.sleep(0.2)


def _live_records(target: Target, keep: int) -> tuple[set[str], list[_Record]]:
    """The files that kept and in-flight builds need, and the records that are neither."""
    # Records before the manifest: one that was in flight has by then become current, or has lost.
    records, (current, _) = _records(target), _current(target)
    if not current:
        raise Conflict
    live = _chain(records, current)[:keep] + [record for record in records if record.replaces == current.build_id]
    manifests = [current, *filter(None, (_manifest_of(target, record) for record in live))]
    return {file.path for manifest in manifests for file in manifest.files()}, [r for r in records if r not in live]


def _prune(target: Target, keep: int) -> int:
    held = set(filter(DATA_PATH.fullmatch, target.list(DATA_FOLDER)))
    needed, dead = _live_records(target, keep)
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
