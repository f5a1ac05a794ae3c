"""Which documents of a segment have a successor."""

import re

from amberdex_pipeline.clean.spool import Entry

_VERSION_FOLDER = re.compile(r"(?<![^/])v([0-9]{1,2})/")


def mark_superseded(entries: list[Entry]) -> None:
    named = {target for entry in entries for target in entry.supersedes}
    if named:
        for entry in entries:
            entry.superseded |= entry.id.lower() in named or not named.isdisjoint(entry.other_names)
    _mark_older_versions(entries)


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
