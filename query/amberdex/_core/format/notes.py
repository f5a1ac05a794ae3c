"""The notes in an index's cache: what its last build saw of this machine. The cache is never published."""

import _sqlite3 as sqlite3  # the package around it adds only adapters, for which it imports datetime
import json
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, cast

from amberdex._core.checkouts import checkout_at

LOCAL_FOLDER = ".amberdex-local"
CACHE_FILE = f"{LOCAL_FOLDER}/cache.db"
# The build's time and its sources.
SOURCES_NOTE = "sources"
# The size and time of each indexed file, by its documents' scope and its path below its source.
STAMPS_NOTE = "stamps"
# The project that the index belongs to, where that lay, and what was selected for it.
PROJECT_NOTE = "project"
# The ids of the index's memories that the user saved for all projects.
GLOBAL_NOTE = "global_memories"
# Where the copy of the team's index lies, if this one is read with it.
TEAM_NOTE = "team"
_BUSY_SECONDS = 2


class BuiltSource(NamedTuple):
    path: Path
    scope: str
    documents: int
    commit: str | None
    # Whether it gave documents that `publish` leaves out.
    private: bool = False


class LocalState(NamedTuple):
    build_id: str
    built_at: str
    sources: list[BuiltSource]

    def scope_at(self, folder: Path) -> str | None:
        """The scope of the most specific source that holds the folder."""
        holders = [source for source in self.sources if folder.is_relative_to(source.path)]
        return max(holders, key=lambda source: len(source.path.parts)).scope if holders else None

    def home(self, here: Path) -> str | None:
        """The scope that is meant in this folder, which may be in a worktree of a source."""
        checkout = checkout_at(here)
        return self.scope_at(here) or (checkout and self.scope_at(checkout.main / here.relative_to(checkout.root)))

    def to_note(self, index: Path) -> dict[str, Any]:
        """Paths are relative beside the index, so that they hold in a moved or copied project."""
        beside = index.resolve().parent
        sources = [source._asdict() | {"path": shown(source.path, beside)} for source in self.sources]
        return self._asdict() | {"sources": sources}


def shown(path: Path, folder: Path) -> str:
    """Relative to the folder if it lies in it."""
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def checksum(key: bytes, value: bytes) -> int:
    """Of a row. SQLite itself would not notice a flipped bit."""
    return zlib.crc32(value, zlib.crc32(key))


def open_cache(index: Path) -> "closing[sqlite3.Connection]":
    # SQLite must first undo the change of a writer that was killed.
    mode = "rw" if (index / f"{CACHE_FILE}-journal").exists() else "ro"
    return closing(sqlite3.connect(f"{(index / CACHE_FILE).absolute().as_uri()}?mode={mode}", _BUSY_SECONDS, uri=True))


def read_note(index: Path, name: str) -> dict[str, Any]:
    """Empty if there is no such note, or a damaged one. None is needed for a right build."""
    try:
        with open_cache(index) as cache:
            row = cache.execute("SELECT value, checksum FROM notes WHERE key = ?", [name.encode()]).fetchone()
        return cast(dict[str, Any], json.loads(row[0])) if row and checksum(name.encode(), row[0]) == row[1] else {}
    except (sqlite3.Error, TypeError, UnicodeError):
        return {}


def read_local_state(index: Path) -> LocalState | None:
    """None if the index was built elsewhere, or has lost its cache."""
    if not (note := read_note(index, SOURCES_NOTE)):
        return None
    beside = index.resolve().parent
    sources = [BuiltSource(**source | {"path": beside / source["path"]}) for source in note["sources"]]
    return LocalState(note["build_id"], note["built_at"], sources)


def global_memories(location: str) -> frozenset[str]:
    """By saving these, the user has asked that their own agents read them, but not the rest of the global scope."""
    return frozenset(() if "://" in location else read_note(Path(location), GLOBAL_NOTE).get("ids", ()))
