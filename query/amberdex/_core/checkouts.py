"""Which repository a folder belongs to, and which worktrees that has."""

import os
from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    """`main` is `root` itself, unless that is a linked worktree. For a bare repository it need not exist."""

    root: Path
    main: Path
    # git's own folder, which all worktrees share.
    shared: Path


def checkout_at(path: Path) -> Checkout | None:
    """From the files alone, since a build asks about hundreds of directories."""
    root = next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)
    if not root:
        return None
    if not os.path.isfile(root / ".git"):
        return Checkout(root, root, (root / ".git").resolve())
    own = (root / _line_of(root / ".git").removeprefix("gitdir:").strip()).resolve()
    if own.parent.name != "worktrees":
        return Checkout(root, root, own)
    shared = own.parent.parent
    if shared.name.startswith("."):  # shop/.git, or shop/.bare
        return Checkout(root, shared.parent, shared)
    return Checkout(root, shared.with_name(shared.name.removesuffix(".git")), shared)


def branch_at(path: Path) -> str | None:
    if not (checkout := checkout_at(path)):
        return None
    own = checkout.root / ".git"
    if os.path.isfile(own):
        own = checkout.root / _line_of(own).removeprefix("gitdir:").strip()
    return _line_of(own / "HEAD").partition("ref: refs/heads/")[2] or None


def worktrees_of(folder: Path) -> list[Path]:
    """The linked ones, given a checkout's `root` or `main`. git remembers a deleted worktree until it is pruned."""
    checkout = checkout_at(folder) if os.path.exists(folder / ".git") else None
    bare = (folder / ".bare", Path(f"{folder}.git"), folder)
    pointers = (
        file for shared in ([checkout.shared] if checkout else bare) for file in shared.glob("worktrees/*/gitdir")
    )
    return sorted(Path(os.path.normpath(file.parent / _line_of(file))).parent for file in pointers if _line_of(file))


def checkouts_beside(checkout: Checkout) -> list[Path]:
    """The repository's other checkouts that are still there, the main one first."""
    trees = dict.fromkeys((checkout.main, *worktrees_of(checkout.root)))
    found = (checkout_at(tree) for tree in trees if tree != checkout.root and os.path.exists(tree / ".git"))
    return [other.root for other in found if other and other.shared == checkout.shared]


def _line_of(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return os.fsdecode(stream.readline(4096)).strip()
    except OSError:
        return ""
