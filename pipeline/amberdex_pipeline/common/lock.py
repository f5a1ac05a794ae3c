"""One writer at a time."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amberdex._core.errors import InvalidRequest

_RETRY_SECONDS = 0.05


class Busy(InvalidRequest):
    def __init__(self, path: Path) -> None:
        super().__init__(f"Another build or publish is writing to {path}. Try again when it has ended.")


class Overtaken(Busy):
    """Another writer has changed the index, or what it is to hold. Starting again will do."""

    # The chunks that were embedded before that. They are in the cache.
    embedded = 0


@contextmanager
def exclusive(folder: Path, wait_seconds: float = 0) -> Iterator[None]:
    """A lock that the system lets go of when its holder dies, and that leaves no file in the index."""
    deadline = time.monotonic() + wait_seconds
    while (descriptor := _locked(folder)) is None:
        if time.monotonic() >= deadline:
            raise Busy(folder)
        time.sleep(_RETRY_SECONDS)
    try:
        yield
    finally:
        os.close(descriptor)


def _locked(folder: Path) -> int | None:
    if sys.platform == "win32":
        try:
            return os.open(folder / ".amberdex-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            return None
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
