"""Which documents of a segment have a successor."""

import posixpath
import re

from amberdex_pipeline.documents.spool import Entry

_VERSION_FOLDER = re.compile(r"(?<![^/])v([0-9]{1,2})/")
_LEAST_TWINS_OF_A_REWRITE = 20


def mark_superseded(entries: list[Entry]) -> None:
    """A mark that private documents alone cause is told apart, since it must not be published."""
    public = [entry for entry in entries if not entry.private]
    _mark(public)
    if len(public) < len(entries):
        current = [entry for entry in public if not entry.superseded]
        _mark(entries)
        for entry in current:
            entry.superseded_privately = entry.superseded


def _mark(entries: list[Entry]) -> None:
    named = {target for entry in entries for target in entry.supersedes}
    if named:
        for entry in entries:
            entry.superseded |= entry.id.lower() in named or not named.isdisjoint(entry.other_names)
    _mark_older_versions(entries)
    _mark_rewritten_folders(entries)


def _mark_older_versions(entries: list[Entry]) -> None:
    """v3/a.py is superseded if there is a v4/a.py. A file that no later version has may well be in use."""
    versions: dict[tuple[str, str], list[tuple[int, Entry]]] = {}
    for entry in entries:
        if entry.kind == "code" and entry.path:
            for match in _VERSION_FOLDER.finditer(entry.path):
                around = entry.path[: match.start()], entry.path[match.end() :]
                versions.setdefault(around, []).append((int(match[1]), entry))
    for twins in versions.values():
        newest = max(version for version, _ in twins)
        for version, entry in twins:
            entry.superseded |= version < newest


def _mark_rewritten_folders(entries: list[Entry]) -> None:
    """A rewrite of a library moves and renames files. It shows in that most of the old names recur somewhere."""
    folders: dict[str, dict[int, list[Entry]]] = {}
    for entry in entries:
        if entry.kind == "code" and entry.path and (match := _VERSION_FOLDER.search(entry.path)):
            folders.setdefault(entry.path[: match.start()], {}).setdefault(int(match[1]), []).append(entry)
    for versions in folders.values():
        newest = _file_names(versions.pop(max(versions)))
        for older in versions.values():
            names = _file_names(older)
            if len(names & newest) >= max(len(names) / 2, _LEAST_TWINS_OF_A_REWRITE):
                for entry in older:
                    entry.superseded = True


def _file_names(entries: list[Entry]) -> set[str]:
    return {posixpath.basename(entry.path or "") for entry in entries}
