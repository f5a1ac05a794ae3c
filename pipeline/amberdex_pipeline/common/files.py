"""Files that hold the user's conversations: how they are hidden, written and shared."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from amberdex._core.atomic import replace, replacing, sync_file
from amberdex._core.store.threads import side_by_side

_UNFINISHED = ".unfinished"


def hide_from_git(folder: Path) -> None:
    """Or `git add -A` would commit whole transcripts. A .gitignore that someone has edited stays as it is."""
    rules = folder / ".gitignore"
    if not rules.exists() or not rules.stat().st_size:
        rules.write_bytes(b"*\n")


def link_or_copy(source: Path, target: Path) -> None:
    """An index's files never change, so two indexes can have one copy."""
    try:
        os.link(source.resolve(), target)
    except FileExistsError:
        pass
    except OSError:
        shutil.copyfile(source, target)


def write_durably(path: Path, content: bytes) -> None:
    """Whole or not at all, and readable by this user alone. The caller holds a lock on the folder."""
    with replacing(path, via=path.with_name(_UNFINISHED), mode=0o600) as stream:
        stream.write(content)


@contextmanager
def writing_durably(folder: Path) -> Iterator[Callable[[Path, bytes], None]]:
    """As `write_durably`, for many files of one folder. They appear at the end, and wait for the disk together."""
    targets: dict[Path, Path] = {}

    def write(path: Path, content: bytes) -> None:
        staged = folder / f"{_UNFINISHED}-{len(targets)}"
        with open(staged, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(content)
        targets[staged] = path

    try:
        yield write
        side_by_side(sync_file, list(targets))
        for staged, path in targets.items():
            replace(staged, path)
    finally:
        delete_unfinished(folder)


def delete_unfinished(folder: Path) -> None:
    """Also what a killed writer left."""
    for path in folder.glob(f"{_UNFINISHED}*"):
        path.unlink()
