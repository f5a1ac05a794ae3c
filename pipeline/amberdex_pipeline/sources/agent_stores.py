"""What lies around OpenCode's and Cursor's stores of conversations, and is never a document of its own."""

import os
import re
from pathlib import Path

_JOURNAL = re.compile(r"(?:opencode.*\.db|.*\.vscdb)(?:-wal|-shm|-journal|\.backup)", re.IGNORECASE)
_OPENCODE_FILES = frozenset("log bin snapshot tool-output worktree repos account.json".split())


def is_opencode_tree(folder: Path) -> bool:
    if folder.name != "storage" or not os.path.isdir(folder / "session"):
        return False
    return folder.parent.name == "opencode" or os.path.isfile(folder / "migration") or _has_messages(folder)


def why_it_belongs_to_a_store(path: Path) -> str | None:
    name = path.name
    if _JOURNAL.fullmatch(name):
        return "a database's journal or backup"
    if name != "session" and is_opencode_tree(path.parent):
        return "a part of OpenCode's storage, which is read through its sessions"
    if name in _OPENCODE_FILES and _is_opencode_folder(path.parent):
        return "OpenCode's logs, copies of files, or logins"
    if name == "workspaceStorage" and os.path.isfile(path.parent / "globalStorage" / "state.vscdb"):
        return "an editor's state for each folder, which is read through its global database"
    return None


def _has_messages(storage: Path) -> bool:
    """A source tree may well have folders of these names, but not with OpenCode's ids in them."""
    return any((storage / "message").glob("ses_*"))


def _is_opencode_folder(folder: Path) -> bool:
    """A copy may have any name. A repository that holds a store keeps its own `bin`."""
    has_store = any(folder.glob("opencode*.db")) or is_opencode_tree(folder / "storage")
    return has_store and not os.path.exists(folder / ".git")
