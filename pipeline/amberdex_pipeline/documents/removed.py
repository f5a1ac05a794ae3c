"""How what `remove` erased is known again, in any file and without its text."""

import hashlib
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING

from amberdex._core.format.notes import shown
from amberdex._core.short_ids import MEMORY_ID
from amberdex_pipeline.config import Config
from amberdex_pipeline.documents.spool import Entry

if TYPE_CHECKING:
    from amberdex._core.format.documents import DocumentRow


def marks_of(entry: Entry, root: Path) -> list[str]:
    talk = entry.conversation
    if talk.session and entry.replay_key:
        opening = talk.opening if talk.replays_anew else None
        return message_marks(entry.steady_id, entry.replay_key, opening, entry.updated_at)
    if entry.kind == "commit":
        return [_hash(entry.steady_id)]
    return [_hash(shown(entry.file.decision.path, root), entry.steady_id)]


def message_marks(id: str, replay_key: str, opening: str | None, time: int | None) -> list[str]:
    """One for the message, one that a fork's copy has too, and one for a checkpoint's, whose text Entire may redact.

    Where a replay gets new ids and times, the same words are a copy only in a conversation with the same `opening`.
    """
    return [_hash(id, replay_key), _hash(replay_key, opening), *([_hash(id, time)] if time else [])]


def stored_marks(row: "DocumentRow") -> list[str]:
    """Those that a document of another machine's index still shows."""
    if row.kind == "commit":
        return [_hash(row.id)]
    return [_hash(row.location or row.path, row.id), *([_hash(row.id, row.updated_at)] if row.role else [])]


def goes_with(entry: "Entry | DocumentRow", sessions: Container[str]) -> bool:
    """What `remember` saved in a conversation outlasts it."""
    return entry.session in sessions and not MEMORY_ID.fullmatch(entry.id)


def is_removed(entry: Entry, config: Config) -> bool:
    sessions, marks = config.removed.sets
    talk = entry.conversation
    if goes_with(entry, sessions) or (talk.delegated and talk.parent in sessions):
        return True
    return bool(marks) and not marks.isdisjoint(marks_of(entry, config.home.root if config.home else Path()))


def forgetting_mark(file: Path, steady_id: str, root: Path) -> str:
    return _hash(shown(file, root), steady_id)


def is_forgotten(file: Path, steady_id: str, config: Config) -> bool:
    return bool(config.home and forgetting_mark(file, steady_id, config.home.root) in config.removed.forgotten)


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
