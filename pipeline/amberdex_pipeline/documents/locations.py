"""Each file's path in its repository, by which commits and conversations name it."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from amberdex._core.checkouts import checkout_at
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.documents.spool import Links, ReadFile
from amberdex_pipeline.sources.directories import is_home_or_root, normal
from amberdex_pipeline.sources.patterns import as_folder


class Place(NamedTuple):
    checkout: Path
    path: str
    # The path without secrets.
    shown: str


def locate_files(files: list[ReadFile]) -> dict[ReadFile, Place]:
    """Gives documents their `location`. A submodule's files count as those of the repository that the source is in."""
    checkout_of = cache(_checkout_of)
    redacted = cache(without_secrets)
    of_source: dict[int, Path | None] = {}
    places = {}
    for file in files:
        decision, source = file.decision, file.decision.source
        if source.project or not file.entries:
            continue
        if id(source) not in of_source:
            of_source[id(source)] = checkout_of(decision.folder, bool(source.commits))
        if not (checkout := of_source[id(source)] or checkout_of(decision.path.parent, False)):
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
