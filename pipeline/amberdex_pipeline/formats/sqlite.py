"""Another program's SQLite database, read in place: nothing is written, and only the named tables can be read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from amberdex_pipeline.common import limits
from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields

_SIGNATURE = b"SQLite format 3\0"
_VERSION_BYTE, _WITH_LOG = 18, b"\x02"
_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"
_BUSY_SECONDS = 5


class Database:
    def __init__(self, connection: sqlite3.Connection, allowed: tuple[str, ...]) -> None:
        self._connection = connection
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.row_factory = sqlite3.Row
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.tables = {name for (name,) in names if name in allowed}
        connection.set_authorizer(self._authorize)

    def rows(self, sql: str, *parameters: object) -> Iterator[Fields]:
        return (Fields(dict(row)) for row in self._connection.execute(sql, parameters))

    def columns(self, table: str) -> set[str]:
        if table not in self.tables:
            return set()
        return {name for name, *_ in self._connection.execute(f"SELECT * FROM {table} LIMIT 0").description}

    def _authorize(self, action: int, table: str | None, *_: str | None) -> int:
        is_allowed = action == sqlite3.SQLITE_SELECT or (action == sqlite3.SQLITE_READ and table in self.tables)
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def is_database(file: SourceFile) -> bool:
    return file.head.startswith(_SIGNATURE)


@contextmanager
def opened(file: SourceFile, path: Path, tables: tuple[str, ...]) -> Iterator[Database]:
    """`file` is read again when the database's log changes."""
    try:
        with closing(_connect(path, file.neighbour(Path(f"{path}-wal")))) as connection:
            yield Database(connection, tables)
    except sqlite3.Error as error:
        raise Unreadable(f"the database cannot be read ({error}). Close its program and try again") from None


def json_object(value: object, name: str, file: SourceFile) -> Fields:
    """A value that is text or bytes. NULL reads as empty, and so does a bad one, which is reported."""
    if not value:
        return Fields(None)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    too_long = lenient_json.Invalid(f"over the limit of {limits.LINE_CHARS // limits.MIB} MiB a row")
    parsed = lenient_json.parse(text) if len(text) <= limits.LINE_CHARS else too_long
    if not isinstance(parsed, dict | None):
        file.reject(f"{name}: {parsed.reason if isinstance(parsed, lenient_json.Invalid) else 'not a JSON object'}")
    return Fields(parsed)


def _connect(path: Path, log: Path) -> sqlite3.Connection:
    """`mode=ro` alone would create the log and its index, or write to the index."""
    with path.open("rb") as stream:
        has_log = stream.read(_VERSION_BYTE + 1)[_VERSION_BYTE:] == _WITH_LOG
    uri = f"{path.absolute().as_uri()}?mode=ro"
    if not has_log or (log.exists() and os.path.exists(f"{path}-shm")):
        return sqlite3.connect(f"{uri}&readonly_shm=1", _BUSY_SECONDS, uri=True)
    if not (log.exists() and log.stat().st_size):
        return sqlite3.connect(f"{uri}&immutable=1", uri=True)
    # A log without its index is a copy that no program has open. In this mode the index is built in memory.
    connection = sqlite3.connect(f"{uri}&vfs={_WITHOUT_LOCKS}", uri=True)
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection
