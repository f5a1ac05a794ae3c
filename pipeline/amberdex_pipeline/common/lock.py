"""One writer at a time."""

import os
import sys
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
    # An idle refresh takes no lock, and so imports neither library.
    from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

    patience, pause = stop_after_delay(wait_seconds), wait_fixed(_RETRY_SECONDS)
    retrying = Retrying(stop=patience, wait=pause, retry=retry_if_exception_type(Busy), reraise=True)
    descriptor = retrying(_locked, folder)
    try:
        yield
    finally:
        os.close(descriptor)


def _locked(folder: Path) -> int:
    if sys.platform == "win32":  # it cannot lock a folder, but deletes this file with its holder
        try:
            return os.open(folder / ".amberdex-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            raise Busy(folder) from None
    from filelock import lock_descriptor

    # On the folder itself, since a FileLock leaves its file behind.
    descriptor = os.open(folder, os.O_RDONLY)
    if not lock_descriptor(descriptor, blocking=False):
        os.close(descriptor)
        raise Busy(folder)
    return descriptor
