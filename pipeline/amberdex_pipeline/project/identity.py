"""Which record is a folder's. A project is known by its repository, wherever that lies."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from amberdex._core.checkouts import Checkout, checkout_at
from amberdex_pipeline.project.record import Clone, DamagedRecord, Record, projects_folder
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.directories import is_home_or_root, normal


def repository_at(folder: Path) -> Checkout | None:
    """A repository at the home folder holds dotfiles, and not the projects below it."""
    checkout = checkout_at(folder)
    return checkout if checkout and (checkout.root == folder or not is_home_or_root(normal(checkout.root))) else None


def repository_of(root: Path) -> Checkout | None:
    """The one whose root this is."""
    return checkout if (checkout := checkout_at(root)) and checkout.root == root else None


def clone_at(root: Path) -> Clone:
    if not (checkout := repository_of(root)):
        return Clone(str(root), root.name, inode=_inode(root))
    return Clone(
        str(checkout.main), checkout.main.name, git.remote_of(root), git.head_commit(root), _inode(checkout.shared)
    )


def records(name: str | None = None) -> Iterator[tuple[Path, Record]]:
    """A damaged one is an error only if it is of a project with this name."""
    for folder in sorted(projects_folder().glob("*")):
        try:
            if record := Record.read(folder):
                yield folder, record
        except DamagedRecord:
            if name is not None and folder.name.rpartition("-")[0] == _label(name):
                raise
        except PermissionError:
            continue


def find_record(root: Path, here: Clone, hint: Path | None) -> tuple[Path, Clone | None] | None:
    """Its folder, and the clone in it that this one is, unless this is a new one.

    `hint` is the record that the folder's index was last built with. An index moves with its folder, but is also
    copied with it.
    """
    known = sorted(records(here.name), key=lambda each: each[0] != hint)
    clones = [(folder, clone) for folder, record in known for clone in record.clones]
    for folder, clone in clones:
        if clone.path == here.path and (folder == hint or _is_still(clone, here, root)):
            return folder, clone
    for folder, clone in clones:
        if (folder == hint or _was(clone, here, root)) and _is_gone(clone):
            return folder, clone
    for folder, clone in clones:
        if here.remote and here.remote in (clone.path, clone.remote) and _shares_history(clone, here, root):
            return folder, None
    return next(((folder, None) for folder, clone in clones if clone.remote == here.path), None)


def new_folder(here: Clone) -> Path:
    """One that has lost only its record is taken again, with its conversations."""
    names = (
        f"{_label(here.name)}-{hashlib.sha256(ascii((here.path, n)).encode()).hexdigest()[:10]}" for n in range(999)
    )
    folders = (projects_folder() / name for name in names)
    return next(folder for folder in folders if not _is_another_s(folder, here))


def is_taken(folder: str, record: Record) -> bool:
    """Whether one of the project's folders holds something else now."""
    clone = next((clone for clone in record.clones if clone.path == folder), None)
    if not os.path.exists(Path(folder, ".git")):
        return not clone and os.path.isdir(folder) and any(not name.startswith(".") for name in os.listdir(folder))
    return not clone or _is_gone(clone)


def _is_another_s(folder: Path, here: Clone) -> bool:
    record = Record.read(folder)
    # Another command may have made this project's a moment ago.
    return bool(record and here not in record.clones)


def _is_still(clone: Clone, here: Clone, root: Path) -> bool:
    """Whether the folder has the same project as before, and not another that took its place."""
    if clone.remote and here.remote:
        is_renamed = clone.inode == here.inode and _has_commit(root, clone.head)
        return clone.remote == here.remote or is_renamed
    return not clone.head or _has_commit(root, clone.head)


def _was(clone: Clone, here: Clone, root: Path) -> bool:
    """Projects from one template share its commits, so a commit alone is not enough."""
    if clone.remote and here.remote:
        return clone.remote == here.remote and (clone.inode == here.inode or clone.name == here.name)
    is_alike = clone.inode == here.inode or clone.name == here.name
    return is_alike and _has_commit(root, clone.head)


def _shares_history(clone: Clone, here: Clone, root: Path) -> bool:
    """The clone may have been given a remote of its own since it was last seen, as is done with a template's."""
    return here.remote == clone.path or _is_gone(clone) or git.remote_of(Path(clone.path)) in (here.remote, None)


def _is_gone(clone: Clone) -> bool:
    path = Path(clone.path)
    if bare := next((own for own in (path / ".bare", Path(f"{path}.git")) if _inode(own) == clone.inode), None):
        return not bare.is_dir()
    return not path.is_dir() or not _is_still(clone, clone_at(path), path)


def _has_commit(root: Path, commit: str | None) -> bool:
    with suppress(git.GitFailure):
        return bool(commit and git.output(root, "rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}"))
    return False


def _inode(path: Path) -> int:
    return path.stat().st_ino if path.exists() else 0


def _label(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:40]
