"""Writing files so that a crash leaves the old one or the new one."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path


def hide_from_git(folder: Path) -> None:
    """Or `git add -A` would commit whole transcripts. A .gitignore that someone has edited stays as it is."""
    rules = folder / ".gitignore"
    if not rules.exists() or not rules.stat().st_size:
        rules.write_bytes(b"*\n")


def write_durably(path: Path, content: bytes) -> None:
    """Whole or not at all, and readable by this user alone. The caller holds a lock on the folder."""
    unfinished = path.with_name(".unfinished")
    with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(content)
    replace_durably(unfinished, path)


def replace_durably(source: Path, target: Path) -> None:
    sync_file(source)
    replace(source, target)


def sync_file(path: Path) -> None:
    with path.open("r+b" if sys.platform == "win32" else "rb") as stream:
        os.fsync(stream.fileno())


def replace(source: Path, target: Path) -> None:
    for _ in range(100 if sys.platform == "win32" else 0):
        with suppress(PermissionError):  # Windows refuses while a reader has the target open
            return os.replace(source, target)
        time.sleep(0.02)
    return os.replace(source, target)


def sync_folder(path: Path) -> None:
    if sys.platform != "win32" and path.exists():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
