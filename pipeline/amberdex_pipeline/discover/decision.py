"""The one decision about a file or folder: whose it is, and whether it is read."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from amberdex_pipeline.config import Source

IGNORED_BY_GIT = "ignored by git"


class Outcome(Enum):
    READ = auto()
    # Left out. The report says nothing of machinery, counts what is ignored, and lists the rest.
    MACHINERY = auto()
    IGNORED = auto()
    SKIPPED = auto()
    UNREADABLE = auto()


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

    @property
    def folder(self) -> Path:
        """The folder that `relative` starts from."""
        return self.path.parents[self.relative.count("/")] if not os.path.isabs(self.relative) else self.path
