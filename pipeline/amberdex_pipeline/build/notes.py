"""What a build notes about this machine for the next one, and for `status`, `search` and `build --check`."""

import hashlib
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from amberdex._core.format.notes import BuiltSource, LocalState, read_note, shown
from amberdex._core.format.vocabulary import GLOBAL_SCOPE, to_iso, to_milliseconds
from amberdex_pipeline.build.last_look import look_at
from amberdex_pipeline.common.cache import SURVEY_NOTE, Cache
from amberdex_pipeline.common.report import without_secrets
from amberdex_pipeline.config import Config
from amberdex_pipeline.documents import checkpoint_reading
from amberdex_pipeline.documents.intake import Intake
from amberdex_pipeline.documents.spool import ReadFile, documents_in
from amberdex_pipeline.sources.git import head_commit
from amberdex_pipeline.sources.memory_folders import global_folder
from amberdex_pipeline.sources.repositories import Location
from amberdex_pipeline.sources.survey import Survey

_NOT_ON_DISK = ("commit", checkpoint_reading.READER)


def file_digests(intake: Intake, index: Path) -> dict[str, str]:
    """For each file that has documents in the index, a hash of them and of where they lie."""
    parts: dict[ReadFile, list[bytes]] = {}
    for key, contents in intake.contents.items():
        place = ascii(tuple(key)).encode()
        for file in dict.fromkeys(each.file for each in contents):
            parts.setdefault(file, []).append(place)
        for each in contents:
            parts[each.file].append(each.digest())
    folders = _folder_names(intake, index)
    return {
        f"{folders[id(file.decision.source)]}/{_stored_path(file)}".removeprefix("./"): _hash(b"".join(own))
        for file, own in parts.items()
    }


def note_build(
    index: Path,
    build_id: str,
    config: Config,
    survey: Survey,
    intake: Intake,
    directories: dict[str, Location],
    kept: str,
    *,
    only_news: bool,
) -> None:
    """With `only_news`, the report loses what an earlier build has already said. `kept` is a `kept.stamp`."""
    told = set(read_note(index, SURVEY_NOTE).get("told", ())) if only_news else set()
    seen = {
        **look_at(config, survey, intake.files),
        "kept": kept,
        "models": [config.model, config.rerank],
        "told": intake.report.leave_out(told),
    }
    now = to_iso(to_milliseconds(datetime.now(UTC).replace(microsecond=0))) or ""
    Cache.of(index).note(
        sources=LocalState(build_id, now, _built_sources(intake)).to_note(index),
        stamps={"build_id": build_id, **_stamps(intake, index)},
        files={"build_id": build_id, "digests": file_digests(intake, index)},
        survey={"build_id": build_id, **seen},
        directories=directories,
        global_memories={"ids": _global_memories(intake, config)},
    )


def _global_memories(intake: Intake, config: Config) -> list[str]:
    folder = config.home and global_folder(config.home)
    live = (entry for key, entries in intake.segments.items() if key == (GLOBAL_SCOPE, False) for entry in entries)
    return [entry.id for entry in live if entry.file.decision.source.path == folder]


def _built_sources(intake: Intake) -> list[BuiltSource]:
    documents: Counter[int] = Counter()
    with_transcripts = set()
    for each in (each for contents in intake.contents.values() for each in contents):
        documents[id(each.file.decision.source)] += documents_in(each)
        if each.part_of and each.file.sessions:
            with_transcripts.add(id(each.file.decision.source))
    sources = []
    for source, scope in intake.scopes.items():
        path = source.path.resolve()
        is_private = source.is_private or (source.is_outside and id(source) in with_transcripts)
        commit = None if is_private else head_commit(path)
        sources.append(BuiltSource(path, scope, documents[id(source)], commit, is_private))
    return sources


def _stamps(intake: Intake, index: Path) -> dict[str, Any]:
    folders = _folder_names(intake, index)
    numbers = {source: number for number, source in enumerate(folders)}
    files: dict[str, list[tuple[int, int, int]]] = {}
    for key, contents in intake.contents.items():
        for file in dict.fromkeys(each.file for each in contents if each.file.reader not in _NOT_ON_DISK):
            source, stamp = numbers[id(file.decision.source)], file.decision.stamp
            files.setdefault(f"{key.scope} {_stored_path(file)}", []).append((source, stamp.size, stamp.modified_ns))
    return {"folders": list(folders.values()), "files": files}


def _folder_names(intake: Intake, index: Path) -> dict[int, str]:
    """By the identity of their source, whose hash is slow."""
    project = index.resolve().parent
    firsts = {id(file.decision.source): file.decision for file in reversed(intake.files)}
    return {source: without_secrets(shown(decision.folder, project)) for source, decision in firsts.items()}


def _stored_path(file: ReadFile) -> str:
    """Below its source, without secrets. Its documents mostly have it ready."""
    relative = file.decision.relative
    is_ready = file.reader == "commit" or (file.entries and file.entries[0].path == relative)
    return relative if is_ready else without_secrets(relative)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
