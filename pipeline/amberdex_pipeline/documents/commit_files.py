"""The files of each commit, under today's names. A commit names only files that lie beside it in its segment."""

import hashlib
import os
import unicodedata
from pathlib import Path

from amberdex_pipeline.common import limits
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.documents.locations import Place
from amberdex_pipeline.documents.spool import Entry, Links, ReadFile


def path_key(path: str) -> bytes:
    """What is remembered of a path, which may be that of a file that is kept out of the index."""
    return hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", path))).digest()[:8]


def link_commits(logs: list[tuple[Path, list[ReadFile]]], places: dict[ReadFile, Place], report: Report) -> None:
    """`logs` has each source's checkout and commits, newest first. A commit of two sources is kept once in a scope."""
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
