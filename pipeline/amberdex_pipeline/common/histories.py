"""The conversations that Aider and SpecStory write into a project's own folder."""

from pathlib import Path

AIDER_FILE = ".aider.chat.history.md"
SPECSTORY_FOLDER = ".specstory"
_SPECSTORY_HISTORY = f"/{SPECSTORY_FOLDER}/history/"


def is_of_specstory(path: Path) -> bool:
    return _SPECSTORY_HISTORY in path.as_posix() and path.suffix == ".md" and not path.name.startswith(".")


def is_history(path: Path) -> bool:
    return path.name == AIDER_FILE or is_of_specstory(path)


def may_hold_histories(folder: Path) -> bool:
    return folder.name == SPECSTORY_FOLDER or _SPECSTORY_HISTORY in f"{folder.as_posix()}/"
