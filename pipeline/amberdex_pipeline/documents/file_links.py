"""Files, commits and requests, linked by the files' paths in their repository."""

import hashlib
import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from amberdex._core.checkouts import checkout_at
from amberdex._core.format.line_marks import packed, unpacked
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.short_ids import MEMORY_ID
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import Report, without_secrets
from amberdex_pipeline.documents.scopes import sessions_in, workplace_of
from amberdex_pipeline.documents.settle import Kinship
from amberdex_pipeline.documents.spool import Entry, Links, ReadFile
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.sources.directories import is_home_or_root, is_windows_path, normal
from amberdex_pipeline.sources.patterns import as_folder
from amberdex_pipeline.sources.scope_names import ScopeNames

_AGENT_WORKTREE = re.compile(r"^(?:.*/)?\.(?:claude/)?worktrees/[^/]+/")


class Place(NamedTuple):
    checkout: Path
    path: str
    # The path without secrets.
    shown: str


def locate_files(files: list[ReadFile]) -> dict[ReadFile, Place]:
    """Gives documents their `location`. A submodule's files count as those of the repository that the source is in."""

    @cache
    def checkout_around(folder: str) -> Path | None:
        above = os.path.dirname(folder)
        if os.path.exists(os.path.join(folder, ".git")):
            return _checkout_of(Path(folder), False)
        found = checkout_around(above) if above != folder else None
        return None if found and is_home_or_root(normal(found)) else found

    redacted = cache(without_secrets)
    of_source: dict[int, Path | None] = {}
    places = {}
    for file in files:
        decision, source = file.decision, file.decision.source
        if source.project or not file.entries:
            continue
        if id(source) not in of_source:
            of_source[id(source)] = _checkout_of(decision.folder, bool(source.commits))
        if not (checkout := of_source[id(source)] or checkout_around(os.path.dirname(decision.path))):
            continue
        path = decision.path.as_posix()[len(as_folder(checkout)) :]
        own = [entry for entry in file.entries if entry.path == decision.relative and not entry.replay_key]
        folder, slash, name = path.rpartition("/")
        places[file] = place = Place(checkout, path, redacted(folder) + slash + name if own else redacted(path))
        if path != decision.relative:
            for entry in own:
                entry.links = Links(location=place.shown)
    return places


def _checkout_of(folder: Path, has_commits: bool) -> Path | None:
    checkout = checkout_at(folder)
    if not checkout or (is_home_or_root(normal(checkout.root)) and checkout.root != folder and not has_commits):
        return None
    return checkout.root


def path_key(path: str) -> bytes:
    """What is remembered of a path, which may be that of a file that is kept out of the index."""
    return hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", path))).digest()[:8]


def link_commits(logs: list[tuple[Path, list[ReadFile]]], places: dict[ReadFile, Place], report: Report) -> None:
    """`logs` has each source's checkout and commits, newest first. A commit of two sources is kept once in a scope.

    A commit names only files that lie beside it in its segment, under today's names.
    """
    if not logs:
        return
    files = {(place.checkout, path_key(place.path)): file for file, place in places.items() if file.entries}
    scopes = {file: _only_scope(file) for file in files.values()}
    kept: dict[tuple[str, str], Entry] = {}
    for checkout, commits in logs:
        today: dict[bytes, bytes] = {}
        for commit in commits:
            changed = [(files.get((checkout, today.get(key, key))), marks) for key, _, marks in commit.changed]
            today |= {old: today.get(key, key) for key, old, _ in commit.changed if old}
            if not commit.entries:
                continue
            entry = commit.entries[0]
            # A file that is gone, or was never indexed, is not named, but hides nothing either.
            own = [(f, marks) for f, marks in changed if marks is not None and (not f or scopes[f] == entry.scope)]
            if changed and not own:
                commit.entries = []
                report.ignored += 1
                continue
            first = kept.setdefault((entry.scope, entry.id), entry)
            if first is not entry:
                commit.entries = []
            edits = {places[file].shown: marks for file, marks in own if file} | first.links.edits
            first.links = Links(edits=dict(sorted(edits.items())[: limits.LINKS]))


def _only_scope(file: ReadFile) -> str | None:
    """None if any of the file's documents is archived, or if they are in several scopes."""
    scopes = {None if entry.archived else entry.scope for entry in file.entries}
    return scopes.pop() if len(scopes) == 1 else None


def requests_in(files: list[ReadFile], projects: ScopeNames) -> list[tuple[Entry, Links]]:
    """Each request that led to reading or editing files, with those files."""
    sessions, requests = sessions_in(files), []
    for file in files:
        for talk, entries in _touching(file).items():
            requests += _requests_of(entries, _touched_files(talk, checkouts_of(talk, sessions, projects)))
    return requests


def checkouts_of(talk: Conversation, sessions: dict[str, Conversation], projects: ScopeNames) -> tuple[str, ...]:
    """A sub-agent may have a worktree of its own."""
    roots, own = projects.checkouts_of(workplace_of(talk, sessions)), projects.checkouts_of(talk.workplace)
    return roots if set(own).isdisjoint(roots) else roots + own


def recorded_requests(files: list[ReadFile]) -> list[tuple[Entry, Links]]:
    """The same for checkpoints' transcripts, whose paths are the repository's already."""
    talks = (each for file in files for each in _touching(file).items())
    return [request for talk, entries in talks for request in _requests_of(entries, _touched_files(talk, ()))]


def _touching(file: ReadFile) -> dict[Conversation, list[Entry]]:
    messages: dict[Conversation, list[Entry]] = {}
    for entry in (entry for entry in file.entries if entry.conversation.touches):
        messages.setdefault(entry.conversation, []).append(entry)
    return messages


def _touched_files(conversation: Conversation, roots: tuple[str, ...]) -> dict[str, Links]:
    """By the id of the request. `roots` are the checkouts of the agent's project; files outside them are left out."""
    edits: dict[str, dict[str, list[str]]] = {}
    reads: dict[str, set[str]] = {}
    for request, written, marks in conversation.touches:
        if path := in_project(written, conversation.workplace.directory, roots):
            if marks is None:
                reads.setdefault(request, set()).add(path)
            else:
                edits.setdefault(request, {}).setdefault(path, []).append(marks)
    return {request: _links(edits.get(request, {}), reads.get(request, ())) for request in edits | reads}


def _requests_of(messages: list[Entry], links: dict[str, Links]) -> list[tuple[Entry, Links]]:
    """Before settling changes ids. What was done before anything was said goes to the first message."""
    entries = {entry.id: entry for entry in reversed(messages)}
    return [(entries.get(request, messages[0]), own) for request, own in links.items()]


def link_requests(
    requests: list[tuple[Entry, Links]], settled: Iterable[Entry], kinship: Kinship, report: Report
) -> None:
    """A fork's copy of a request is not kept, so the original takes its files."""
    keys = {entry.replay_key for entry, _ in requests}
    copies: dict[tuple[object, ...], list[Entry]] = {}
    for entry in settled if requests else ():
        if entry.replay_key in keys:
            copies.setdefault((entry.scope, entry.archived, kinship.message(entry)), []).append(entry)
    for entry, links in requests:
        kept = copies.get((entry.scope, entry.archived, kinship.message(entry)))
        if not kept:
            continue
        holder = entry if entry in kept else max(kept, key=_kinship_with(entry))
        earlier = holder.links
        if earlier.edits or earlier.reads:
            paths = earlier.edits | links.edits
            edits = {path: [earlier.edits.get(path, ""), links.edits.get(path, "")] for path in paths}
            links = _links(edits, {*earlier.reads, *links.reads})
        if max(len(links.edits), len(links.reads)) > limits.LINKS:
            message = f"only {limits.LINKS} each of the files that it led to reading and editing are kept."
            report.warn(message, holder.path, holder.line)
            links = Links(None, dict(list(links.edits.items())[: limits.LINKS]), links.reads[: limits.LINKS])
        holder.links = links


def follow_renames(
    settled: Iterable[Entry],
    logs: list[tuple[Path, list[ReadFile]]],
    places: dict[ReadFile, Place],
    files: list[ReadFile],
) -> object:
    """Requests and citations name files as commits do, by today's names. One in use again stays with later ones.

    Returns all that decides the names in a request.
    """
    renames = _renames(logs, places)
    in_use = {(_only_scope(file), place.shown) for file, place in places.items()} if renames else set()

    def name_today(path: str, request: Entry) -> str:
        own = renames.get((request.scope, path_key(path)), [])
        later = [name for time, name in own if time > (request.updated_at or 0)]
        if later:
            return later[-1]
        return own[0][1] if own and (request.scope, path) not in in_use else path

    roots = cache(lambda scope, is_saved: _roots_of(scope, files, places, is_saved=is_saved))
    for entry in settled:
        for path in entry.cited_paths:
            is_kept = entry.updated_at is None and (entry.scope, path) in in_use
            today = path if is_kept else name_today(path, entry)
            own = roots(entry.scope, bool(MEMORY_ID.fullmatch(entry.id)))
            is_missing = bool(own) and not any(os.path.lexists(root / today) for root in own)
            if is_missing or today != path:
                entry.links = entry.links._replace(cited=entry.links.cited | {path: (today, is_missing)})
        if renames and entry.kind != "commit" and (entry.links.edits or entry.links.reads):
            edits: dict[str, list[str]] = {}
            for path, marks in entry.links.edits.items():
                edits.setdefault(name_today(path, entry), []).append(marks)
            entry.links = _links(edits, {name_today(path, entry) for path in entry.links.reads})
    return renames, sorted(ascii(each) for each in in_use if (each[0], path_key(each[1])) in renames)


def _roots_of(scope: str, files: list[ReadFile], places: dict[ReadFile, Place], *, is_saved: bool) -> set[Path]:
    """The folders that the scope's citations start from. A global memory may speak of any project.

    A hand-written one among notes alone may speak of code that lies elsewhere. What `remember` saved never does.
    """
    own = [file for file in files if scope != GLOBAL_SCOPE and _only_scope(file) == scope]
    with_code = (file for file in own if file.entries[0].kind == "code")
    found = {places[file].checkout if file in places else file.decision.folder for file in with_code}
    return found or {places[file].checkout for file in own if is_saved and file in places}


def _renames(
    logs: list[tuple[Path, list[ReadFile]]], places: dict[ReadFile, Place]
) -> dict[tuple[str | None, bytes], list[tuple[int, str]]]:
    """By scope and former name: when an indexed file lost that name, and its name today. Newest first."""
    files = {(place.checkout, path_key(place.path)): file for file, place in places.items() if logs and file.entries}
    renames: dict[tuple[str | None, bytes], list[tuple[int, str]]] = {}
    for checkout, commits in logs:
        today: dict[bytes, bytes] = {}
        for commit in commits:
            moved = {old: today.get(key, key) for key, old, _ in commit.changed if old}
            today |= moved
            time = (commit.entries[0].updated_at or 0) if commit.entries else 0
            for old, key in moved.items():
                if file := files.get((checkout, key)):
                    renames.setdefault((_only_scope(file), old), []).append((time, places[file].shown))
    return renames


def _kinship_with(copy: Entry) -> Callable[[Entry], tuple[bool, ...]]:
    fork = copy.conversation
    return lambda other: (other.session in (fork.session, fork.parent), other.conversation.opening == fork.opening)


def _links(edits: dict[str, list[str]], reads: Iterable[str]) -> Links:
    merged = {path: marks[0] if len(marks) == 1 else packed(unpacked("".join(marks))) for path, marks in edits.items()}
    return Links(None, dict(sorted(merged.items())), tuple(sorted(reads)))


@lru_cache(maxsize=4096)
def in_project(written: str, directory: str, roots: tuple[str, ...]) -> str | None:
    """Windows ignores case in the root, and the rest keeps its spelling."""
    if not written or written.startswith("~") or "://" in written:
        return None
    is_windows = is_windows_path(directory) or is_windows_path(written)
    if is_windows:
        written, directory = (text.replace("\\", "/").removeprefix("//?/") for text in (written, directory))
    is_absolute = written.startswith("/") or is_windows_path(written)
    path = posixpath.normpath(written if is_absolute else posixpath.join(directory, written))
    if not (directory or is_absolute):
        return None if path.split("/")[0] in (".", "..") else path
    for root in sorted(filter(None, roots), key=len, reverse=True):
        start = path[: len(root) + 1]
        if (start.lower() if is_windows else start) == f"{root}/":
            return _AGENT_WORKTREE.sub("", path[len(start) :]) or None
    return None
