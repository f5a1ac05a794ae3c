"""The one decision about a file or folder: whose it is, and whether it is read."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from amberdex_pipeline.config import Source

IGNORED_BY_GIT = "ignored by git"


class Outcome(Enum):
    READ = auto()
    # Left out. The report says nothing of machinery, counts what is ignored, and lists the rest.
    MACHINERY = auto()
    IGNORED = auto()
    SKIPPED = auto()
    UNREADABLE = auto()


class Stamp(NamedTuple):
    """What the file system says of a file, which changes whenever its bytes do."""

    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0
    inode: int = 0

    @classmethod
    def of(cls, path: str | Path) -> "Stamp":
        try:
            status = os.stat(path)
        except OSError:  # its reader will say why
            return cls()
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@dataclass(frozen=True, slots=True)
class Decision:
    """A folder that is left out stands for everything in it."""

    path: Path
    relative: str
    source: Source
    outcome: Outcome
    reason: str = ""
    # The pattern that archives the file.
    archived_by: str | None = None
    stamp: Stamp = Stamp()  # noqa: RUF009

    @property
    def folder(self) -> Path:
        """The folder that `relative` starts from."""
        return self.path.parents[self.relative.count("/")] if not os.path.isabs(self.relative) else self.path
