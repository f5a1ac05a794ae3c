"""Writing files so that a crash leaves the old one or the new one."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

UNFINISHED = ".amberdex-partial"


@contextmanager
def replacing(path: Path, *, via: Path | None = None, mode: int = 0o666, durable: bool = True) -> Iterator[BinaryIO]:
    """What is written appears at `path` whole or not at all. If `durable`, even after a loss of power.

    Until then it lies at `via`. A writer with a lock names a fixed one, so that what a killed one left is written over.
    """
    via = via or unfinished_in(path.parent)
    try:
        with open(via, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
        if durable:
            sync_file(via)
        replace(via, path)
    finally:
        via.unlink(missing_ok=True)


def unfinished_in(folder: Path) -> Path:
    """A name that no other writer has."""
    return folder / f"{os.urandom(8).hex()}{UNFINISHED}"


def replace(source: Path, target: Path) -> None:
    for _ in range(100 if sys.platform == "win32" else 0):
        with suppress(PermissionError):  # Windows refuses while a reader has the target open
            return os.replace(source, target)
        time.sleep(0.02)
    return os.replace(source, target)


def sync_file(path: Path) -> None:
    with path.open("r+b" if sys.platform == "win32" else "rb") as stream:
        os.fsync(stream.fileno())


def sync_folder(path: Path) -> None:
    if sys.platform != "win32" and path.exists():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
