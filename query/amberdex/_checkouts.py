"""Which repository a folder belongs to, and which worktrees that has."""

import os
from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    """`main` is `root` itself, unless that is a linked worktree."""

    root: Path
    main: Path


def checkout_at(path: Path) -> Checkout | None:
    """From the files alone, since a build asks about hundreds of directories."""
    root = next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)
    if not root:
        return None
    own = root / _line_of(root / ".git").removeprefix("gitdir:").strip()
    if not os.path.isfile(root / ".git") or own.parent.name != "worktrees":
        return Checkout(root, root)
    shared = own.parent.parent.resolve()
    if shared.name.startswith("."):  # shop/.git, or shop/.bare
        return Checkout(root, shared.parent)
    return Checkout(root, shared.with_name(shared.name.removesuffix(".git")))


def worktrees_of(main: Path) -> list[Path]:
    """git remembers a deleted worktree until it is pruned."""
    pointers = (_line_of(pointer) for pointer in (main / ".git/worktrees").glob("*/gitdir"))
    return [Path(pointer).parent for pointer in pointers if os.path.isabs(pointer)]


def _line_of(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return os.fsdecode(stream.readline(4096)).strip()
    except OSError:
        return ""
