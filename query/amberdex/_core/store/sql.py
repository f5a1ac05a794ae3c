"""For format 1 alone: DuckDB as a read-only parquet reader that never writes, installs or connects."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from amberdex._core.errors import damaged
from amberdex._core.format.manifest import DATA_FOLDER

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
_READER = {**OFFLINE, "threads": "1", "temp_directory": "", "enable_external_file_cache": "false"}


def table_sql(path: Path) -> str:
    """The file as a SQL table. DuckDB reads a path as a glob, and `a=b` folders as columns."""
    literal = re.sub(r"[*?\[]", r"[\g<0>]", str(path)).replace("'", "''")
    return f"read_parquet('{literal}', hive_partitioning = false)"


class ParquetReader:
    """Runs SQL in which `{table}` stands for one file. One thread, so rows come in file order."""

    def __init__(self) -> None:
        self._connection: DuckDBPyConnection | None = None
        self._lock = threading.Lock()

    def rows(self, path: Path, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = self._run(path, sql, parameters, "fetchall")
        return rows

    def arrays(self, path: Path, sql: str, parameters: Sequence[object] = ()) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = self._run(path, sql, parameters, "fetchnumpy")
        return arrays

    def _run(self, path: Path, sql: str, parameters: Sequence[object], fetch: str) -> Any:
        import duckdb

        with self._lock:
            try:
                if self._connection is None:
                    self._connection = duckdb.connect(config={**_READER})
                    self._connection.execute("SET parquet_metadata_cache = true; SET enable_progress_bar = false")
                result = self._connection.execute(sql.replace("{table}", table_sql(path)), parameters or None)
                return getattr(result, fetch)()
            except (duckdb.Error, UnicodeDecodeError) as error:
                self._connection = None  # an internal error invalidates the database
                name = f"{DATA_FOLDER}/{path.name}"
                raise damaged(f"{name} cannot be read") from error
