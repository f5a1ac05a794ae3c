"""Which documents of a segment have a successor."""

import re

from amberdex_pipeline.clean.spool import Entry

_VERSION_FOLDER = re.compile(r"(?:^|/)v([0-9]{1,2})/")


def mark_superseded(entries: list[Entry]) -> None:
    named = {target for entry in entries for target in entry.supersedes}
    if named:
        for entry in entries:
            entry.superseded |= entry.id.lower() in named or not named.isdisjoint(entry.other_names)
    _mark_older_versions(entries)


def _mark_older_versions(entries: list[Entry]) -> None:
    """Code in v3/ is superseded if there is a v4/ beside it."""
    versions: dict[str, list[tuple[int, Entry]]] = {}
    for entry in entries:
        if entry.kind == "code" and entry.path and (match := _VERSION_FOLDER.search(entry.path)):
            versions.setdefault(entry.path[: match.start()], []).append((int(match[1]), entry))
    for siblings in versions.values():
        newest = max(version for version, _ in siblings)
        for version, entry in siblings:
            entry.superseded |= version < newest
