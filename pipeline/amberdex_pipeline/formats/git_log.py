"""Commits from git's plumbing, which a user's settings for `git log` do not reach, as far as a clone has them."""

import heapq
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from amberdex_pipeline.common import limits
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.decision import Stamp
from amberdex_pipeline.sources.survey import Log

SETTINGS = (
    "--no-replace-objects",
    "--literal-pathspecs",
    *("-c", f"core.attributesFile={os.devnull}"),
    # git then calls a larger file binary, and does not compare its lines.
    *("-c", f"core.bigFileThreshold={limits.CODE_BYTES}"),
    # A partial clone would fetch what it lacks.
    *("-c", "protocol.allow=never"),
)
_DIFF = (
    *("diff-tree", "--stdin", "-r", "--root", "--no-ext-diff", "--no-textconv", "--no-color"),
    *("--diff-algorithm=myers", "--indent-heuristic", "--ignore-submodules=all", "-l200"),
)
_LONGEST_LINE_BYTES = 1000
Value = TypeVar("Value")


class Message(NamedTuple):
    hash: str
    is_merge: bool
    seconds: int | None
    text: str


class Ancestry(NamedTuple):
    seconds: int
    parents: list[str]


class Change(NamedTuple):
    path: str
    renamed_from: str | None
    # The hashes of its contents before and after, as a patch has them: `old..new`.
    contents: str


def newest(log: Log, count: int) -> list[str]:
    """Each commit comes before its parents."""
    return output(log, "rev-list", "--date-order", f"--max-count={count}", log.head, *_paths(log)).split()


def messages(log: Log, hashes: list[str]) -> Iterator[Message]:
    layout = "--format=%x00%H%x00%P%x00%at%x00%B%x00"
    listed = output(log, "rev-list", "--no-walk=unsorted", "--encoding=UTF-8", layout, "--stdin", hashes=hashes)
    fields = os.fsencode(listed).decode(errors="replace").split("\0")
    for start in range(1, len(fields), 5):
        hash, parents, time, text = fields[start : start + 4]
        yield Message(hash, " " in parents, int(time) if time.isdecimal() else None, text)


def ancestry(log: Log, start: str, count: int) -> dict[str, Ancestry]:
    """The commit and those before it, until git meets one that it lacks. Empty if it lacks this one."""
    found = {}
    for reach in (f"--max-count={count}", "--no-walk"):  # a walk holds back a commit whose parent is missing
        with suppress(git.GitFailure):
            arguments = (*SETTINGS, "rev-list", "--timestamp", "--parents", reach, start, "--")
            for line in git.lines(log.checkout, *arguments, given=""):
                seconds, hash, *parents = line.decode().split()
                found[hash] = Ancestry(int(seconds), parents)
        if found:
            break
    return found


def present(log: Log, blobs: list[str]) -> set[str]:
    """Unlike `cat-file`, this never tries to fetch."""
    asked = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
    return set(output(log, *asked, hashes=blobs).split())


def changes(log: Log, hashes: list[str], *, reads_contents: bool = True) -> dict[str, list[Change]]:
    """A merge has none of its own."""
    renames = "-M" if reads_contents else "-M100%"
    fields = iter(output(log, *_DIFF, renames, "--raw", "-z", *_paths(log), hashes=hashes).split("\0"))
    found: dict[str, list[Change]] = {}
    own: list[Change] = []
    for field in fields:
        if field.startswith(":"):
            *_, before, after, status = field.split()
            *old, path = islice(fields, 2 if status.startswith("R") else 1)
            own.append(Change(path, old[0] if old else None, f"{before}..{after}"))
        elif field:
            own = found.setdefault(field, [])
    return found


def added_lines(log: Log, hashes: list[str]) -> Iterator[tuple[str, str, str]]:
    """For each file of each commit: the commit, the change's `contents`, and the first lines that it added."""
    arguments = (*SETTINGS, *_DIFF, "-M", "--patch", "--unified=0", "--full-index", *_paths(log))
    wanted = {f"{hash}\n".encode() for hash in hashes}
    commit, contents, room, is_in_hunk = "", "", 0, False
    added: list[bytes] = []
    for line in git.lines(log.checkout, *arguments, given="".join(f"{hash}\n" for hash in hashes)):
        if line.startswith(b"+"):
            if is_in_hunk and room and len(added) < limits.MARKED_LINES_A_FILE and len(line) < _LONGEST_LINE_BYTES:
                added.append(line[1:])
                room -= 1
        elif line.startswith(b"@@"):
            is_in_hunk = True
        elif line.startswith(b"index "):
            contents = line.split()[1].decode()
        elif line.startswith(b"diff ") or line in wanted:
            if added:
                yield commit, contents, b"".join(added).decode(errors="replace")
            added, is_in_hunk = [], False
            if line in wanted:
                commit, room = line.decode().strip(), limits.MARKED_LINES_A_COMMIT
    if added:
        yield commit, contents, b"".join(added).decode(errors="replace")


def _paths(log: Log) -> list[str]:
    return ["--", log.within] if log.within else ["--"]


def output(log: Log, *arguments: str, hashes: list[str] | None = None) -> str:
    return git.output(log.checkout, *SETTINGS, *arguments, given="".join(f"{hash}\n" for hash in hashes or ()))


def as_far_as_possible(
    read: Callable[[list[str]], dict[str, Value]], hashes: list[str]
) -> tuple[dict[str, Value], set[str]]:
    """What was read, and the commits that failed. git gives up on all of them at the first object that it lacks."""
    with suppress(git.GitFailure):
        return read(hashes) if hashes else {}, set()
    found, failed = {}, set()
    for hash in hashes:
        try:
            found.update(read([hash]))
        except git.GitFailure:
            failed.add(hash)
    return found, failed


def reachable(log: Log, count: int) -> tuple[list[str], list[str]]:
    """The newest commits, whatever they changed, each before its parents. Also those that are missing among them."""
    known: dict[str, Ancestry] = {}
    missing: list[str] = []
    pending = [log.head]
    while pending and len(known) < count:
        if (start := pending.pop(0)) not in known and start not in missing:
            found = ancestry(log, start, count)
            known |= found
            missing += [] if found else [start]
            pending += [parent for commit in found.values() for parent in commit.parents if parent not in known]
    # Only its changes tell whether a commit is a subfolder's, and a merge has none.
    listed = [hash for hash in _in_order(log.head, known) if not (log.within and len(known[hash].parents) > 1)]
    return listed[:count], missing


def missing_blobs(log: Log, changes: dict[str, list[Change]]) -> dict[str, str]:
    """The first that each commit lacks."""
    sides = [(hash, blob) for hash, own in changes.items() for change in own for blob in change.contents.split("..")]
    needed = [(hash, blob) for hash, blob in sides if blob.strip("0")]
    try:
        there = present(log, sorted({blob for _, blob in needed}))
    except git.GitFailure:  # one is damaged, which reading its commit will show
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


def _in_order(head: str, known: dict[str, Ancestry]) -> list[str]:
    children = Counter(parent for commit in known.values() for parent in commit.parents)
    ready, ordered = [(0, head)] if known else [], []
    while ready:
        ordered.append(heapq.heappop(ready)[1])
        for parent in known[ordered[-1]].parents:
            children[parent] -= 1
            if parent in known and not children[parent]:
                heapq.heappush(ready, (-known[parent].seconds, parent))
    return ordered
