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
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from amberdex._core.errors import InvalidRequest, OutdatedIndex, UnusableIndex, choices, quoted
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.manifest import (
    DATA_FOLDER,
    DATA_PATH,
    FORMAT,
    RECORDS_FOLDER,
    File,
    Manifest,
    parse_manifest,
)
from amberdex_pipeline.ship.outgoing import Outgoing, private_documents
from amberdex_pipeline.ship.private import exposes_private
from amberdex_pipeline.ship.publications import NO_BUILD, Publication, RecordName, chain, list_records, read_record
from amberdex_pipeline.ship.targets import Conflict, Target

_NOTICE = re.compile(rf"{RECORDS_FOLDER}/pruning-[0-9a-f]{{16}}\.json")
# A pruner stops deleting after half of this, so an older notice is one that a killed pruner left.
NOTICE_SECONDS = 30


@dataclass
class Published:
    # None once the only build is withdrawn.
    build_id: str | None
    previous: str | None
    uploaded: int = 0
    uploaded_bytes: int = 0
    unchanged: int = 0
    pruned: int = 0
    private_left_out: int = 0
    # Earlier builds that were deleted because they held private documents.
    purged: list[str] = field(default_factory=list)
    builds: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class KeptBuild:
    build_id: str
    published_at: str | None
    commits: list[str]
    scopes: list[str]
    draft_vectors: int


def refuse_if_empty(outgoing: Outgoing) -> None:
    if not any(segment.documents for segment in outgoing.manifest.segments):
        remedy = "Check its sources"
        if outgoing.private_left_out:
            remedy = f"{private_documents(outgoing.private_left_out)} left out. Pass --include-private to send them"
        raise InvalidRequest(
            f"Nothing is published, as the index has no documents to send. {remedy}, or pass --replace to publish an "
            "empty index."
        )


def publish(
    outgoing: Outgoing, target: Target, keep: int, *, replace: bool = False, include_private: bool = False
) -> Published:
    manifest = outgoing.manifest
    files = sorted(set(manifest.files()), key=lambda file: file.path)
    # Builds that once followed this one, or tried to, look as if they were in flight. After a swap none can be.
    settled = [record for record in list_records(target) if record.replaces == manifest.build_id]
    current, version = _current(target, will_replace=True)
    result = Published(manifest.build_id, current.build_id if current else None)
    result.private_left_out = outgoing.private_left_out
    is_new = result.previous != manifest.build_id
    served = _last_recorded(target) if version and not current else current
    result.warnings += check_scopes(served, outgoing, replace=replace)
    publication = Publication.starting_now(manifest, outgoing.commits, has_private=outgoing.private_included > 0)
    _leave_records(target, current, publication if is_new else None)
    sent = upload(target, files, outgoing.folder)
    result.uploaded, result.uploaded_bytes = len(sent), sum(file.size for file in sent)
    result.unchanged = len(files) - len(sent)
    private = [] if include_private else _with_private(target, manifest)
    if is_new:
        if not {file.path for file in files} <= target.list(DATA_FOLDER).keys():
            raise Conflict
        target.swap_manifest(manifest.raw, version)
    elif current and settled and (keep == 1 or not set(private).isdisjoint(settled)):
        # A purge. Other bytes give the same build a new version, so a publisher that is in flight after all loses.
        target.swap_manifest(current.raw + b"\n", version)
    else:
        settled = []
    return _finish(result, target, keep, settled, private)


def check_scopes(served: Manifest | None, outgoing: Outgoing, *, replace: bool) -> list[str]:
    """Returns warnings."""
    if not (dropped := _dropped_scopes(served, outgoing.manifest)):
        return []
    if replace:
        return [f"This build drops scopes that the destination had: {dropped}."]
    left_out = f" ({private_documents(outgoing.private_left_out)} left out)" if outgoing.private_left_out else ""
    raise InvalidRequest(
        f"Nothing is published, as this index{left_out} lacks scopes that the destination has: {dropped}. A build "
        "replaces the whole index, so give each repository a destination of its own, or pass --replace to drop them."
    )


def upload(target: Target, files: list[File], folder: Path) -> list[File]:
    """After their record is left. Returns those that the target lacked."""
    _await_pruners(target, {file.path for file in files})
    listed = target.list(DATA_FOLDER)
    lacking = [file for file in files if not target.holds(file, listed)]
    for file in lacking:
        target.write(file.path, folder / file.path)
    return lacking


def roll_back(target: Target, build_id: str | None, *, include_private: bool = False) -> Published:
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
    if not include_private and _is_private(target, publication, current):
        raise InvalidRequest(
            f"Build {manifest.build_id} has private documents, so it is not served again. Pass --include-private to "
            "serve it, or publish its index again without them."
        )
    private = [] if include_private else _with_private(target, manifest)
    # For the time of the rollback only, or the history would lead forward again.
    in_flight = RecordName(records[0].number + 1, current.build_id, manifest.build_id).path
    target.write(in_flight, publication.to_bytes())
    try:
        _restore(target, manifest, version)
    finally:
        target.delete(in_flight)
    result = Published(manifest.build_id, current.build_id, builds=history(target))
    if dropped := _dropped_scopes(current, manifest):
        result.warnings.append(f"Build {manifest.build_id} lacks scopes that {current.build_id} had: {dropped}.")
    settled = [record for record in records if record.replaces == manifest.build_id]
    return _finish(result, target, len(records), settled, private) if private else result


def withdraw(target: Target, build_id: str, *, include_private: bool = False) -> Published:
    """If this build is served, go back to what was there before it, which may be nothing."""
    records, (current, version) = list_records(target), _current(target)
    if not current or not version or current.build_id != build_id:
        served = current.build_id if current else None
        return Published(served, served, builds=history(target), warnings=[f"Build {quoted(build_id)} was not served."])
    if len(chain(records, current)) > 1:
        return roll_back(target, None, include_private=include_private)
    _leave_records(target, current, None)
    records = list_records(target)
    target.delete_manifest(version)
    return Published(None, build_id, pruned=_prune(target, 0, records))


def _finish(
    result: Published, target: Target, keep: int, settled: list[RecordName], private: list[RecordName]
) -> Published:
    """Prunes. The history ends before its newest private build, since it is a chain."""
    kept = chain(list_records(target), _current(target)[0])
    keep = min([keep, *(age for age, record in enumerate(kept) if age and record in private)])
    result.pruned = _prune(target, keep, settled)
    result.purged = sorted({record.build_id for record in set(private).difference(list_records(target))})
    result.builds = history(target)
    return result


def _with_private(target: Target, served: Manifest) -> list[RecordName]:
    """The records of the other builds that hold private documents."""
    found = []
    for record in list_records(target):
        try:
            kept = record.build_id != served.build_id and read_record(target, record)
            if kept and _is_private(target, kept, served):
                found.append(record)
        except UnusableIndex:
            found.append(record)  # nothing shows that it has none
    return found


def _is_private(target: Target, kept: Publication, served: Manifest) -> bool:
    return exposes_private(target, kept.manifest, served) if kept.has_private is None else kept.has_private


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


def _current(target: Target, *, will_replace: bool = False) -> tuple[Manifest | None, str | None]:
    stored = target.read(MANIFEST)
    if not stored:
        return None, None
    try:
        return parse_manifest(stored[0], MANIFEST), stored[1]
    except UnusableIndex as error:
        if isinstance(error, OutdatedIndex) and not will_replace:
            raise
        if FORMAT.encode() in stored[0] or list_records(target):
            return None, stored[1]  # ours, but damaged: publishing mends it
        raise InvalidRequest(f"The destination has a {MANIFEST} that amberdex did not write. Choose another.") from None


def _last_recorded(target: Target) -> Manifest | None:
    """What stands in for a damaged manifest."""
    for record in list_records(target):
        with suppress(UnusableIndex):
            if kept := read_record(target, record):
                return kept.manifest
    return None


def _dropped_scopes(served: Manifest | None, new: Manifest) -> str:
    return choices(sorted(served.by_scope.keys() - new.by_scope.keys())) if served else ""


def _leave_records(target: Target, current: Manifest | None, new: Publication | None) -> None:
    records = list_records(target)
    number = records[0].number + 1 if records else 1
    if current and not chain(records, current):  # it got here by other means
        target.write(RecordName(number, NO_BUILD, current.build_id).path, Publication(current).to_bytes())
    if new:
        replaces = current.build_id if current else NO_BUILD
        target.write(RecordName(number + 1, replaces, new.manifest.build_id).path, new.to_bytes())


def _await_pruners(target: Target, needed: set[str]) -> None:
    for name in filter(_NOTICE.fullmatch, target.list(RECORDS_FOLDER)):
        deadline = time.monotonic() + NOTICE_SECONDS
        while (notice := target.read(name)) and not needed.isdisjoint(json.loads(notice[0])):
            if time.monotonic() > deadline:
                target.delete(name)
            time.sleep(0.2)


def _live_records(target: Target, keep: int, settled: Collection[RecordName] = ()) -> tuple[set[str], list[RecordName]]:
    """The files that kept and in-flight builds need, and the records that are neither."""
    # Records before the manifest: one that was in flight has by then become current, or has lost.
    records, (current, version) = list_records(target), _current(target)
    if not current and (keep or version):
        raise Conflict
    served = current.build_id if current else NO_BUILD
    in_flight = [record for record in records if record.replaces == served and record not in settled]
    # After a withdrawal none is kept, unless another publisher has come meanwhile.
    live = chain(records, current)[: keep or None] + in_flight
    manifests = [kept.manifest for record in live if (kept := read_record(target, record))]
    manifests += [current] if current else []
    return {file.path for manifest in manifests for file in manifest.files()}, [r for r in records if r not in live]


def _prune(target: Target, keep: int, settled: list[RecordName]) -> int:
    held = set(filter(DATA_PATH.fullmatch, target.list(DATA_FOLDER)))
    needed, dead = _live_records(target, keep, settled)
    for record in dead:
        target.delete(record.path)
    return _delete_files(target, held, needed, lambda: _live_records(target, keep)[0])


def delete_unneeded(target: Target, find_needed: Callable[[], set[str]]) -> None:
    """Files alone. Every record stays."""
    held = set(filter(DATA_PATH.fullmatch, target.list(DATA_FOLDER)))
    _delete_files(target, held, find_needed(), find_needed)


def _delete_files(target: Target, held: set[str], needed: set[str], find_needed: Callable[[], set[str]]) -> int:
    pruned = 0
    while doomed := held - needed:
        name, deadline = f"{RECORDS_FOLDER}/pruning-{os.urandom(8).hex()}.json", time.monotonic() + NOTICE_SECONDS / 2
        target.write(name, json.dumps(sorted(doomed)).encode())
        before = pruned
        needed |= find_needed()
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
