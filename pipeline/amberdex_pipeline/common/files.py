"""Files that hold the user's conversations: how they are hidden, written and shared."""

import os
import shutil
from pathlib import Path

from amberdex._core.atomic import replacing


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
    with replacing(path, via=path.with_name(".unfinished"), mode=0o600) as stream:
        stream.write(content)
