"""What an index remembers about this machine. It lies outside the manifest, so it is never published."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

LOCAL_FOLDER = ".amberdex-local"
STATE_FILE = "state.json"
# The size and time of each indexed file, by its documents' scope and its path below its source.
STAMPS_FILE = "stamps.json"
_SEAL = b'{"crc32": "%08x", "record": %b}'
_RECORD_START = len(_SEAL % (0, b"")) - 1


class AddedSource(NamedTuple):
    """A source that `add` or `setup` named. It is this machine's, so it never enters amberdex.toml."""

    path: Path
    scope: str | None = None
    # Set for an agent's folder, of which only what was said in this project is read.
    project: Path | None = None
    include: tuple[str, ...] = ()


@dataclass(frozen=True)
class BuildCommand:
    """An `amberdex build` as it was typed in `directory`, what the config said then, and what was changed since."""

    directory: Path
    paths: tuple[Path, ...] = ()
    config: Path | None = None
    scope: str | None = None
    model: str | None = None
    rerank: bool | None = None
    config_sources: str | None = None
    config_model: str | None = None
    added: tuple[AddedSource, ...] = ()
    removed: tuple[Path, ...] = ()
    keep_history: bool = False
    commits: bool | None = None


class BuiltSource(NamedTuple):
    path: Path
    scope: str
    documents: int
    commit: str | None
    # Whether it gave conversations from outside the project's own files.
    private: bool = False


@dataclass(frozen=True)
class LocalState:
    build_id: str
    built_at: str
    command: BuildCommand | None
    sources: list[BuiltSource]

    def scope_at(self, folder: Path) -> str | None:
        """The scope of the most specific source that holds the folder."""
        holders = [source for source in self.sources if folder.is_relative_to(source.path)]
        return max(holders, key=lambda source: len(source.path.parts)).scope if holders else None

    def to_json(self, index: Path) -> str:
        """Paths are relative within the project, so that a moved or copied project does not read its old place."""
        project = index.resolve().parent
        sources = [source._asdict() for source in self.sources]
        content = vars(self) | {"command": self.command and vars(self.command), "sources": sources}
        return json.dumps(content, default=lambda path: shown(path, project), indent=1) + "\n"

    @classmethod
    def from_record(cls, content: dict[str, Any], index: Path) -> Self:
        project = index.resolve().parent
        if command := content["command"]:
            command["directory"] = project / command["directory"]
            command["paths"] = tuple(project / path for path in command["paths"])
            command["config"] = command["config"] and project / command["config"]
            command["removed"] = tuple(project / path for path in command["removed"])
            command["added"] = tuple(
                AddedSource(project / path, scope, own and project / own, tuple(include))
                for path, scope, own, include in command["added"]
            )
            command = BuildCommand(**command)
        sources = [BuiltSource(**source | {"path": project / source["path"]}) for source in content["sources"]]
        return cls(content["build_id"], content["built_at"], command, sources)


def shown(path: Path, folder: Path) -> str:
    """Relative to the folder if it lies in it."""
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def sealed(record: bytes) -> bytes:
    """JSON with its checksum, since a flipped byte in a path could bring back what was removed."""
    return _SEAL % (zlib.crc32(record), record)


def read_local_record(index: Path, name: str) -> dict[str, Any]:
    """Empty if the index has no such record, or a damaged one. None is needed for a right build of what is there."""
    record = _unsealed(index / LOCAL_FOLDER / name)
    return cast(dict[str, Any], json.loads(record)) if record else {}


def is_damaged(index: Path, name: str) -> bool:
    path = index / LOCAL_FOLDER / name
    return os.path.exists(path) and not _unsealed(path)


def read_local_state(index: Path) -> LocalState | None:
    """None if the index was built elsewhere or by the first release, or if the record is damaged."""
    try:
        return LocalState.from_record(read_local_record(index, STATE_FILE), index)
    except (ValueError, KeyError, TypeError):
        return None


def _unsealed(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    record = stored[_RECORD_START:-1]
    return record if sealed(record) == stored else None
