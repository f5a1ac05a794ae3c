"""`keep_history`: when an agent deletes a transcript, its messages stay as plain records in the index's folder.

They are copied from the last build, so they are the redacted ones.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amberdex._format.local import read_local_record
from amberdex._format.manifest import SegmentEntry
from amberdex._format.vocabulary import Trait, to_iso
from amberdex_pipeline.commit import memory
from amberdex_pipeline.commit.folder import IndexFolder, hide_from_git, replace_durably
from amberdex_pipeline.config import Config
from amberdex_pipeline.discover.sources import history_folder
from amberdex_pipeline.intake import Intake


def save_deleted_transcripts(config: Config, folder: IndexFolder, intake: Intake) -> list[Path]:
    """The files of records that were written. A transcript that only moved, as into an archive, needs none."""
    roots = [source.path.resolve() for source in config.sources]
    known = read_local_record(folder.path, memory.TRANSCRIPTS).items()
    gone = [
        (path, own) for path, own in known if not os.path.lexists(path) and any(map(Path(path).is_relative_to, roots))
    ]
    if not gone or not folder.previous:
        return []
    present = {entry.id for file in intake.files for entry in file.entries}
    segments = [s for s in folder.previous.segments if all(map(folder.has_intact, _files(s)))]
    written = []
    for path, (relative, *sessions) in gone:
        found = (record for segment in segments for record in _records(folder, segment, relative, set(sessions)))
        if records := [record for record in found if record["id"] not in present]:
            label = re.sub(r"[^A-Za-z0-9-]", "_", sessions[0] if len(sessions) == 1 else Path(relative).name)
            name = f"{label[:60]}-{hashlib.sha256(ascii(path).encode()).hexdigest()[:8]}"
            written.append(_write(folder, f"{name}.jsonl", records))
    return written


def _files(segment: SegmentEntry) -> Iterator[Any]:
    return (part.files[table] for part in segment.stored for table in ("documents", "chunks", "lookups"))


def _records(folder: IndexFolder, entry: SegmentEntry, relative: str, sessions: set[str]) -> Iterator[dict[str, Any]]:
    segment = folder.open(entry)
    if not len(numbers := segment.lookup("path", relative)):
        return
    facts, _ = segment.facts()
    ends = facts.chunks.cumsum()
    for number, row in zip(numbers.tolist(), segment.documents(numbers.tolist()), strict=True):
        if row.session not in sessions:
            continue
        chunks = segment.chunks(range(int(ends[number] - facts.chunks[number]), int(ends[number])))
        record = {
            "id": row.id,
            "scope": entry.scope,
            "kind": row.kind,
            "session": row.session,
            "title": row.title if facts.traits[number] & Trait.OPENS_THREAD else None,
            "role": row.role,
            "updated_at": to_iso(row.updated_at),
            "subagent": bool(facts.traits[number] & Trait.SUBAGENT),
            "archived": entry.archived,
            "edits": dict(row.edits),
            "reads": list(row.reads),
            "text": "".join(chunk.text for chunk in chunks),
        }
        yield {key: value for key, value in record.items() if value}


def _write(folder: IndexFolder, name: str, records: list[dict[str, Any]]) -> Path:
    sessions = history_folder(folder.path)
    sessions.mkdir(parents=True, exist_ok=True)
    hide_from_git(sessions.parent)
    path, unfinished = sessions / name, folder.scratch / "history"
    earlier = path.read_bytes() if path.exists() else b""
    unfinished.write_bytes(earlier + "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records).encode())
    replace_durably(unfinished, path)
    return path
