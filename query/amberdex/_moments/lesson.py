"""One line of what is told at a file."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from amberdex._moments.markers import key_of

_MOST_BYTES = 1 << 20


class Lesson(NamedTuple):
    id: str
    path: str | None
    day: str
    text: str
    # What led to it, to be shown if there is room.
    asked: str = ""
    is_memory: bool = False
    # Whether the agent has just replaced lines that it wrote.
    is_replaced: bool = False
    # That the lines which it speaks of have changed.
    fault: str | None = None
    # What the user said against it.
    correction: str | None = None

    @property
    def key(self) -> str:
        return key_of(self.text if self.is_memory else self.id)


def lines_of(file: Path) -> list[str]:
    if not os.path.isfile(file):
        return []
    with file.open("rb") as stream:
        return stream.read(_MOST_BYTES).decode(errors="replace").split("\n")


def day_of(milliseconds: int | None) -> str:
    return "" if milliseconds is None else time.strftime("%Y-%m-%d", time.localtime(max(milliseconds, 0) // 1000))
