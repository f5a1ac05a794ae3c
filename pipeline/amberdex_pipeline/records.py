"""What a build notes about this machine for the next one, and for `status` and `build --check`."""

import hashlib
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from amberdex._format.local import BuiltSource, LocalState, shown
from amberdex._format.vocabulary import to_iso, to_milliseconds
from amberdex_pipeline.clean.spool import ReadFile
from amberdex_pipeline.commit import memory
from amberdex_pipeline.commit.folder import IndexFolder
from amberdex_pipeline.config import Config
from amberdex_pipeline.discover.git import head_commit
from amberdex_pipeline.discover.repositories import Location
from amberdex_pipeline.intake import Intake
from amberdex_pipeline.report import without_secrets


def known_directories(index: Path) -> dict[str, Location]:
    recalled = memory.recall(index, memory.DIRECTORIES).items()
    return {directory: Location(*found) for directory, found in recalled if isinstance(found, list) and len(found) == 2}


def file_digests(intake: Intake, index: Path) -> dict[str, str]:
    """For each file that has documents in the index, a hash of them and of where they lie."""
    parts: dict[ReadFile, list[bytes]] = {}
    for key, entries in intake.segments.items():
        place = ascii(tuple(key)).encode()
        for entry in entries:
            parts.setdefault(entry.file, []).append(place + entry.digest())
    project = index.resolve().parent
    return {
        without_secrets(shown(file.decision.path, project)): hashlib.sha256(b"".join(own)).hexdigest()[:16]
        for file, own in parts.items()
    }


def record_build(
    folder: IndexFolder, build_id: str, config: Config, intake: Intake, directories: dict[str, Location]
) -> None:
    counts = Counter(entry.file for entries in intake.segments.values() for entry in entries)
    documents: Counter[int] = Counter()
    for file, count in counts.items():
        documents[id(file.decision.source)] += count
    sources = [
        BuiltSource(source.path.resolve(), scope, documents[id(source)], head_commit(source.path.resolve()))
        for source, scope in intake.scopes.items()
    ]
    now = to_iso(to_milliseconds(datetime.now(UTC).replace(microsecond=0))) or ""
    files = {"build_id": build_id, "digests": file_digests(intake, folder.path)}
    state = LocalState(build_id, now, config.command, sources)
    memory.remember(folder, state, {memory.FILES: files, memory.DIRECTORIES: directories})
