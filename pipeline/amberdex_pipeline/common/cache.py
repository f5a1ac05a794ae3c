"""A cache in one SQLite file: notes, what each file gave, its history, and vectors. Losing it costs only time."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from amberdex._core.format.notes import CACHE_FILE, checksum
from amberdex_pipeline.common.files import hide_from_git

# Notes of the write side, besides those in `_core/format/notes.py`.
# A digest of each file's documents, by which `build --check` names what changed.
FILES_NOTE = "files"
# The repository of each directory that an agent worked in, for when that directory is gone.
DIRECTORIES_NOTE = "directories"
# What the last build saw of the files without reading them, which models it was told to use, and what it reported.
SURVEY_NOTE = "survey"
# The record's `erasure` that the index has last "begun", and the one that it has "done".
ERASURE_NOTE = "erasure"
# The stamp that each of the index's files had when it was last known to be intact.
INTACT_NOTE = "intact"
# What the live builder is doing.
ACTIVITY_NOTE = "activity"

# Vectors that the index no longer has are kept within these bounds, so that undoing a change embeds nothing again.
MAX_RETIRED_BYTES = 256 << 20
MAX_VECTOR_SECONDS = 30 * 86_400

# `vectors` are on their way into the index, and `retired` have left it.
Table = Literal["notes", "files", "settled", "history", "vectors", "retired"]
Result = TypeVar("Result")

_TABLES: tuple[Table, ...] = ("notes", "files", "settled", "history", "vectors", "retired")
# Deleted rows are overwritten.
_SETTINGS = "PRAGMA secure_delete = ON; PRAGMA synchronous = OFF;"
_SCHEMA = "".join(
    f"CREATE TABLE IF NOT EXISTS {table} (key BLOB PRIMARY KEY, checksum INT, written INT, value BLOB);"
    for table in _TABLES
)
_BUSY_SECONDS = 60
_KEYS_AT_ONCE = 900
_NOT_THE_FILE = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "NOMEM")


class Cache:
    """Each call has a connection and a transaction of its own, so any process may call at any time."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @classmethod
    def of(cls, index: Path) -> Self:
        return cls(index / CACHE_FILE)

    def get(self, table: Table, keys: list[bytes] | None = None) -> dict[bytes, bytes]:
        """The intact rows with these keys, or all."""

        def select(cache: sqlite3.Connection) -> dict[bytes, bytes]:
            sql = f"SELECT CAST(key AS BLOB), CAST(value AS BLOB), checksum FROM {table}"
            queries = [(sql, [])] if keys is None else [(f"{sql} WHERE {among}", own) for among, own in _among(keys)]
            rows = (row for query in queries for row in cache.execute(*query))
            return {key: value for key, value, own in rows if key and value and checksum(key, value) == own}

        return self._run(select) if self._file.exists() else {}

    def keys(self, table: Table) -> set[bytes]:
        sql = f"SELECT CAST(key AS BLOB) FROM {table}"
        return self._run(lambda cache: {key for (key,) in cache.execute(sql)}) if self._file.exists() else set()

    def put(self, table: Table, rows: Mapping[bytes, bytes], *, without: Iterable[bytes] = ()) -> None:
        gone, now = list(without), int(time.time())

        def change(cache: sqlite3.Connection) -> None:
            for among, own in _among(gone):
                cache.execute(f"DELETE FROM {table} WHERE {among}", own)
            values = ((key, checksum(key, value), now, value) for key, value in rows.items())
            cache.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?, ?)", values)

        if rows or gone:
            self._run(change)

    def note(self, **notes: Mapping[str, Any]) -> None:
        self.put("notes", {name.encode(): json.dumps(content).encode() for name, content in notes.items()})

    def forget_old_vectors(self) -> None:
        def delete(cache: sqlite3.Connection) -> None:
            for table in ("vectors", "retired"):
                oldest = cache.execute(f"SELECT written FROM {table} ORDER BY rowid LIMIT 1").fetchone()
                if oldest and oldest[0] < (limit := time.time() - MAX_VECTOR_SECONDS):
                    cache.execute(f"DELETE FROM {table} WHERE written < ?", [limit])
            if newest := cache.execute(
                "SELECT rowid, length(value) FROM retired ORDER BY rowid DESC LIMIT 1"
            ).fetchone():
                cache.execute("DELETE FROM retired WHERE rowid <= ?", [newest[0] - MAX_RETIRED_BYTES // newest[1]])

        self._run(delete)

    def erase(self) -> None:
        """All that was made from documents, so that nothing of a removed one stays."""
        script = "".join(f"DELETE FROM {table};" for table in _TABLES if table != "notes")
        self._run(lambda cache: cache.executescript(f"{script} VACUUM"))

    def _run(self, work: Callable[[sqlite3.Connection], Result], *, may_start_anew: bool = True) -> Result:
        if is_new := not self._file.exists():
            self._file.parent.mkdir(exist_ok=True)
            hide_from_git(self._file.parent)
        try:
            with closing(sqlite3.connect(self._file, _BUSY_SECONDS)) as cache, cache:
                cache.executescript("PRAGMA auto_vacuum = FULL;" * is_new + _SETTINGS + _SCHEMA)
                return work(cache)
        except (sqlite3.Error, UnicodeError, TypeError) as error:
            if not may_start_anew or any(cause in getattr(error, "sqlite_errorname", "") for cause in _NOT_THE_FILE):
                raise OSError(f"{self._file}: {error}") from error
        for damaged in (self._file, Path(f"{self._file}-journal")):
            damaged.unlink(missing_ok=True)
        return self._run(work, may_start_anew=False)


def _among(keys: list[bytes]) -> list[tuple[str, list[bytes]]]:
    groups = (keys[start : start + _KEYS_AT_ONCE] for start in range(0, len(keys), _KEYS_AT_ONCE))
    return [(f"key IN ({','.join('?' * len(group))})", group) for group in groups]
