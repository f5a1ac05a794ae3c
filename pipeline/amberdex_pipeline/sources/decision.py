"""The one decision about a file or folder: whose it is, and whether it is read."""

import os
import time
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from amberdex_pipeline.config import Source

# File systems keep times in steps of up to this length.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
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
    is_too_new: bool = False

    @classmethod
    def of(cls, path: str | Path) -> "Stamp":
        try:
            status = os.stat(path)
        except OSError:  # its reader will say why
            return cls()
        tick = _FINE_TICK_NS if status.st_mtime_ns % 1_000_000_000 else _COARSE_TICK_NS
        is_too_new = abs(time.time_ns() - status.st_mtime_ns) < tick
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, is_too_new)

    def trusted(self) -> "Stamp":
        """The empty stamp, which matches none, if a further write could have left this one as it is."""
        return Stamp() if self.is_too_new else self


NO_STAMP = Stamp()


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
    stamp: Stamp = NO_STAMP
    # Whether it is a history that git ignores, and so the user's own though it lies in the project.
    is_private: bool = False

    @property
    def folder(self) -> Path:
        """The folder that `relative` starts from."""
        return self.path.parents[self.relative.count("/")] if not os.path.isabs(self.relative) else self.path
