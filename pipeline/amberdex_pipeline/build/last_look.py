"""What the last build saw of the files, by which a refresh knows that it has nothing to do."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from amberdex._core.format.notes import read_note
from amberdex_pipeline.common.cache import DIRECTORIES_NOTE, SURVEY_NOTE, Cache
from amberdex_pipeline.config import Config
from amberdex_pipeline.sources.decision import NO_STAMP, Decision, Stamp
from amberdex_pipeline.sources.repositories import Location
from amberdex_pipeline.sources.survey import Survey

if TYPE_CHECKING:
    from amberdex_pipeline.documents.spool import ReadFile

# Past this many changed files, reading them twice could cost more than the update that it might spare.
_MOST_FILES_TO_TRY = 50


class _SharedFile(NamedTuple):
    """One in an agent's folder, which all projects share. It may change, and still give this project the same."""

    stamp: list[Any]
    neighbours: dict[str, list[int]]
    # A hash of what it gave. Empty for another project's.
    gave: str
    # Whether it is this project's alone, so that a change is sure to be news.
    is_own: bool


def look_at(config: Config, surveyed: Survey, files: list["ReadFile"]) -> dict[str, Any]:
    """For the cache's note."""
    if not all(file.frozen for file in files):
        return {"fingerprint": None}
    shared = [file for file in files if file.decision.source.project and not file.decision.source.is_history]
    others = (file for file in files if not file.decision.source.project)
    return {
        "fingerprint": surveyed.fingerprint(config),
        "neighbours": {path: stamp for file in others for path, stamp in file.neighbours.items()},
        "shared": dict(map(_noted, shared)),
    }


def gives_the_same(seen: dict[str, Any], config: Config, surveyed: Survey, index: Path) -> bool:
    if not seen["fingerprint"] or seen["fingerprint"] != surveyed.fingerprint(config) or _differ(seen["neighbours"]):
        return False
    before = {key: _SharedFile(*file) for key, file in seen["shared"].items()}
    now = {_key(decision): decision for decision in surveyed.wanted if decision.source.project}
    if any(file.gave for key, file in before.items() if key not in now):
        return False
    changed = []
    for key, decision in now.items():
        file = before.get(key)
        has_changed = not file or decision.stamp == NO_STAMP or decision.stamp != Stamp(*file.stamp)
        if has_changed and file and file.is_own:
            return False
        if has_changed or (file and _differ(file.neighbours)):
            changed.append(decision)
    if not changed or len(changed) > _MOST_FILES_TO_TRY:
        return not changed
    files = _read(changed, config, index)
    after = dict(map(_noted, files))
    is_same = all(file.gave == (before[key].gave if key in before else "") for key, file in after.items())
    if not (is_same and all(file.frozen for file in files)):
        return False
    with suppress(OSError):
        Cache.of(index).note(**{SURVEY_NOTE: seen | {"shared": {key: after.get(key) or before[key] for key in now}}})
    return True


def known_directories(index: Path) -> dict[str, Location]:
    return {directory: Location(*found) for directory, found in read_note(index, DIRECTORIES_NOTE).items()}


def _read(decisions: list[Decision], config: Config, index: Path) -> list["ReadFile"]:
    from amberdex_pipeline.documents.reading import Batch, read_batch

    with tempfile.TemporaryDirectory() as scratch:
        files: list[tuple[Decision, bytes | None]] = [(decision, None) for decision in decisions]
        return read_batch(Batch(files, Path(scratch, "spool"), config, known_directories(index)))


def _noted(file: "ReadFile") -> tuple[str, _SharedFile]:
    neighbours = {path: list(stamp) for path, stamp in file.neighbours.items()}
    is_own = bool(file.entries) and not any(talk.is_whole for talk in file.conversations)
    return _key(file.decision), _SharedFile(list(file.decision.stamp.trusted()), neighbours, file.gave, is_own)


def _differ(stamps: dict[str, list[Any]]) -> bool:
    return any(Stamp.of(path) != Stamp(*stamp) for path, stamp in stamps.items())


def _key(decision: Decision) -> str:
    """A hash, since a file's name may hold a secret."""
    return hashlib.sha256(os.fsencode(decision.path)).hexdigest()[:16]
