"""Vectors that a build no longer needs are kept for a while, so that undoing a change embeds nothing again."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amberdex._format.local import LOCAL_FOLDER
from amberdex_pipeline.commit.memory import local_folder
from amberdex_pipeline.embed.log import VectorLog

MAX_BYTES = 256 << 20
MAX_SECONDS = 30 * 86_400
# Vectors are forgotten a file at a time, so a file is closed at this share of either bound.
_FILES = 16


class Retired:
    """Of one model. The bounds are for those of all models together."""

    def __init__(self, index: Path, model: bytes, vector_bytes: int) -> None:
        self._index = index
        self._suffix = f"{model.hex()}.retired"
        self._vector_bytes = vector_bytes

    def logs(self) -> list[VectorLog]:
        return [VectorLog(path, self._vector_bytes) for path in _files(self._index) if path.name.endswith(self._suffix)]

    def add(self, batches: Iterator[tuple[NDArray[Any], NDArray[np.uint8]]]) -> None:
        for digests, vectors in batches:
            logs = self.logs()
            if not logs or not _has_room(logs[-1].path):
                path = local_folder(self._index) / f"{time.time_ns()}.{self._suffix}"
                logs.append(VectorLog(path, self._vector_bytes))
            logs[-1].append(digests, vectors)
            forget_oldest(self._index)


def forget_oldest(index: Path) -> None:
    size = 0
    for path in reversed(_files(index)):
        with suppress(FileNotFoundError):  # a live index's finisher forgets them too
            size += path.stat().st_size
            if size > MAX_BYTES or _age(path) > MAX_SECONDS:
                path.unlink()


def _files(index: Path) -> list[Path]:
    """The oldest first. A name starts with the time at which the file was begun."""
    return sorted(path for path in (index / LOCAL_FOLDER).glob("*.retired") if path.name.partition(".")[0].isdigit())


def _age(path: Path) -> float:
    return time.time() - int(path.name.partition(".")[0]) / 1e9


def _has_room(path: Path) -> bool:
    return path.stat().st_size < MAX_BYTES // _FILES and _age(path) < MAX_SECONDS / _FILES
