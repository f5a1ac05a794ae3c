"""Working directories as transcripts spell them, on any system and perhaps long gone."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\\\|//")
_HOME = re.compile(r"(?:[a-z]:)?(?:/(?:home|[Uu]sers)/[^/]+|/root|(?:/private|/var)?/tmp|)")
# Folders in which people keep their projects.
_CONTAINER = re.compile(
    r"-(?:src|source|code|projects|work|workspaces?|dev|repos|git|github|documents|desktop|tmp|srv|opt|root"
    r"|(?:home|users)-[^-]+)(?=-)",
    re.IGNORECASE,
)


def normal(directory: str | Path) -> str:
    """With forward slashes and no trailing one, and in lower case where the system ignores case."""
    directory = str(directory).replace("\0", "")
    if _WINDOWS_PATH.match(directory):
        directory = directory.replace("\\", "/").lower().removeprefix("//?/")
    return posixpath.normpath(directory).rstrip("/")


def is_windows_path(path: str) -> bool:
    return bool(_WINDOWS_PATH.match(path))


def upwards(directory: str) -> Iterator[str]:
    """The directory, then each one above it."""
    while directory:
        yield directory
        directory = directory.rpartition("/")[0]


def holds(folder: str, directory: str) -> bool:
    return f"{directory}/".startswith(f"{folder}/")


def is_home_or_root(directory: str) -> bool:
    """A repository there, or in /tmp, holds dotfiles or litter, not the projects below it."""
    return bool(_HOME.fullmatch(directory)) or directory == normal(os.path.expanduser("~"))


def encoded(directory: str) -> str:
    """As Claude Code names a project's folder, but in lower case."""
    return re.sub(r"[^A-Za-z0-9-]", "-", directory).lower()


def decoded(name: str, known: Iterable[str]) -> str | None:
    """The directory that Claude Code's name stands for: a known one, or one on this machine."""
    name = name.lower()
    for directory in sorted(known):
        if encoded(directory) == name:
            return directory
    return next(_on_disk(_drive(name), name), None)


def every_decoding(name: str) -> list[str]:
    """The directories on this machine to which Claude Code gives this name. Only Windows ignores case."""
    drive = _drive(name.lower())
    found = filter(os.path.isdir, _on_disk(drive, name.lower()))
    return [path for path in found if drive or re.sub(r"[^A-Za-z0-9-]", "-", path) == name]


def _drive(name: str) -> str:
    return f"{name[0]}:" if re.match("[a-z]--", name) else ""


def guessed(name: str) -> str:
    """The encoding loses the slashes, so this takes all that follows the last usual home of projects as one name."""
    name = name.partition("--claude-worktrees-")[0]
    containers = list(_CONTAINER.finditer(name))
    rest = name[containers[-1].end() :] if containers else name
    return "/" + (rest.strip("-") or "root")


def _on_disk(folder: str, name: str) -> Iterator[str]:
    if encoded(folder) == name:
        yield folder
        return
    with suppress(OSError):
        for child in sorted(os.listdir(f"{folder}/")):
            path = f"{folder}/{child}"
            if f"{name}-".startswith(f"{encoded(path)}-"):
                yield from _on_disk(path, name)
