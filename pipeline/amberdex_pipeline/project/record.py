"""A project's record: the user's choices, which no build can make again."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from amberdex._core.atomic import sync_folder
from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.common.files import write_durably
from amberdex_pipeline.common.lock import exclusive

RECORD_FILE = "project.json"
_ERASURE_FILE = "erasure"
_VERSION = 1
_WAIT_SECONDS = 60


@dataclass
class Clone:
    """A repository's main checkout or a folder in none, with what tells it from others once it is gone from there."""

    path: str
    # The folder's first name, which its scope keeps.
    name: str
    remote: str | None = None
    head: str | None = None
    inode: int = 0


@dataclass
class Removal:
    """What one argument of `remove` took out."""

    # An id or a path. A path is relative if it lies in the project, so that it holds in every checkout.
    name: str
    is_path: bool = False
    # The same, if a source still holds it.
    path: str | None = None
    sessions: list[str] = field(default_factory=list)
    # See `documents/removed.py`.
    marks: list[str] = field(default_factory=list)


@dataclass
class Record:
    clones: list[Clone] = field(default_factory=list)
    # Where the clones lay before, and those of these folders that setup's entries may still name.
    former_folders: list[str] = field(default_factory=list)
    stale_folders: list[str] = field(default_factory=list)
    # Each index's selection by the index's path, which is relative if it lies in the project.
    indexes: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The checkout of each index that lies outside the project.
    checkouts: dict[str, str] = field(default_factory=dict)
    removals: list[Removal] = field(default_factory=list)
    # Changes with each removal. An index that has not seen it must erase before it does anything else.
    erasure: str = ""
    # Other tools' memories that `forget` has archived: the file of each, by its mark.
    forgotten: dict[str, str] = field(default_factory=dict)
    # For each agent's config file, what setup made in order to hold its entry.
    created: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The agents that were last set up with --no-hook.
    without_hook: list[str] = field(default_factory=list)
    # The ids of the said rules that were dismissed, or made into memories.
    dismissed_rules: list[str] = field(default_factory=list)

    @property
    def folders(self) -> list[str]:
        return [*(clone.path for clone in self.clones), *self.former_folders]

    def call_for_erasure(self) -> None:
        self.erasure = os.urandom(8).hex()

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        path = folder / RECORD_FILE
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > _VERSION:
                raise InvalidRequest(f"{path} was written by a later amberdex. Upgrade this one.")
            if stored["crc32"] != _checksum(content := stored["record"]):
                raise ValueError
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise DamagedRecord(path) from None
        content["clones"] = [Clone(**clone) for clone in content["clones"]]
        return cls(**content | {"removals": [Removal(**removal) for removal in content["removals"]]})


class DamagedRecord(InvalidRequest):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged, and it may have kept something out of the index. Restore it from a backup. Or delete "
            "that one file, and repeat `setup`, `add` and `remove`: the kept conversations stay."
        )


def data_folder() -> Path:
    from platformdirs import user_data_path

    return Path(os.path.realpath(os.environ.get("AMBERDEX_DATA") or user_data_path("amberdex", appauthor=False)))


def shared_erasure() -> str:
    """As a record's `erasure`, for what every project's index holds."""
    try:
        return (data_folder() / _ERASURE_FILE).read_bytes().hex()
    except OSError:
        return ""


def call_for_shared_erasure() -> None:
    write_durably(data_folder() / _ERASURE_FILE, os.urandom(8))


def projects_folder() -> Path:
    return data_folder() / "projects"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """For a change to anything in a project's folder."""
    try:
        for own in (folder.parent.parent, folder.parent, folder):
            own.mkdir(0o700, parents=True, exist_ok=True)
        with exclusive(folder, _WAIT_SECONDS):
            yield
    except OSError as error:
        raise UnwritableRecord(
            f"Cannot write to {folder} ({error.strerror or error}), where amberdex keeps this project's record. "
            "Check the free space and the permissions, or set AMBERDEX_DATA to another folder."
        ) from error


class UnwritableRecord(InvalidRequest):
    pass


@contextmanager
def transaction(folder: Path, new: Record) -> Iterator[Record]:
    """Yields the record as it is now, or the `new` one if there is none. What the caller changes in it is saved."""
    with locked(folder):
        stored = Record.read(folder)
        record, before = stored or new, stored and asdict(stored)
        yield record
        if (content := asdict(record)) != before:
            whole = {"version": _VERSION, "crc32": _checksum(content), "record": content}
            write_durably(folder / RECORD_FILE, json.dumps(whole, indent=1).encode() + b"\n")
            sync_folder(folder)


def _checksum(content: object) -> int:
    """A flipped bit in a path would bring back what was removed."""
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
