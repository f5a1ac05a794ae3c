"""Reading around the objects that a partial or damaged clone lacks."""

import heapq
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from amberdex_pipeline.formats.commits import git_log
from amberdex_pipeline.sources.decision import Stamp
from amberdex_pipeline.sources.git import GitFailure
from amberdex_pipeline.sources.git_logs import Log

Value = TypeVar("Value")


def as_far_as_possible(
    read: Callable[[list[str]], dict[str, Value]], hashes: list[str]
) -> tuple[dict[str, Value], set[str]]:
    """What was read, and the commits that failed. git gives up on all of them at the first object that it lacks."""
    with suppress(GitFailure):
        return read(hashes) if hashes else {}, set()
    found, failed = {}, set()
    for hash in hashes:
        try:
            found.update(read([hash]))
        except GitFailure:
            failed.add(hash)
    return found, failed


def reachable(log: Log, count: int) -> tuple[list[str], list[str]]:
    """The newest commits, whatever they changed, each before its parents. Also those that are missing among them."""
    known: dict[str, git_log.Ancestry] = {}
    missing: list[str] = []
    pending = [log.head]
    while pending and len(known) < count:
        if (start := pending.pop(0)) not in known and start not in missing:
            found = git_log.ancestry(log, start, count)
            known |= found
            missing += [] if found else [start]
            pending += [parent for commit in found.values() for parent in commit.parents if parent not in known]
    # Only its changes tell whether a commit is a subfolder's, and a merge has none.
    listed = [hash for hash in _in_order(log.head, known) if not (log.within and len(known[hash].parents) > 1)]
    return listed[:count], missing


def missing_blobs(log: Log, changes: dict[str, list[git_log.Change]]) -> dict[str, str]:
    """The first that each commit lacks."""
    sides = [(hash, blob) for hash, own in changes.items() for change in own for blob in change.contents.split("..")]
    needed = [(hash, blob) for hash, blob in sides if blob.strip("0")]
    try:
        there = git_log.present(log, sorted({blob for _, blob in needed}))
    except GitFailure:  # one is damaged, which reading its commit will show
        return {}
    return {hash: blob for hash, blob in reversed(needed) if blob not in there}


def awaited(log: Log, lacking: str | None) -> dict[str, Stamp]:
    """The files that change when the object arrives, or when any does if it is not known which is lacking."""
    names = ["pack", "info/alternates"]
    if lacking:
        names.append(f"{lacking[:2]}/{lacking[2:]}")
    elif not log.is_partial:  # which gets its objects in packs
        names += [f"{number:02x}" for number in range(256)]
    return {str(log.objects / name): Stamp.of(log.objects / name) for name in names}


def _in_order(head: str, known: dict[str, git_log.Ancestry]) -> list[str]:
    children = Counter(parent for commit in known.values() for parent in commit.parents)
    ready, ordered = [(0, head)] if known else [], []
    while ready:
        ordered.append(heapq.heappop(ready)[1])
        for parent in known[ordered[-1]].parents:
            children[parent] -= 1
            if parent in known and not children[parent]:
                heapq.heappush(ready, (-known[parent].seconds, parent))
    return ordered
