"""Working directories as transcripts spell them, on any system and perhaps long gone."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from amberdex._core.checkouts import checkout_at

_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\\\|//")
_LONGEST_PATH = 4096
_HOME = re.compile(r"(?:[a-z]:)?(?:/(?:home|[Uu]sers)/[^/]+|/root|(?:/private|/var)?/tmp|)")


@dataclass
class Workplace:
    """What a file tells of where its agent worked, from which its project is found."""

    directory: str = ""
    # The name of Claude Code's folder for the directory that the session started in.
    encoded_directory: str = ""
    # All that Cursor and Gemini CLI may say of the directory.
    directory_slug: str = ""
    directory_hash: str = ""
    in_repository: bool = False
    remote: str | None = None
    # Each worktree that the agent entered, and the checkout that it came from.
    worktrees: dict[str, str] = field(default_factory=dict)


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


def is_in_repository(file: Path) -> bool:
    checkout = checkout_at(file.parent)
    return checkout is not None and not is_home_or_root(normal(checkout.root))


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


def holders(path: str) -> list[str]:
    """An absolute path and the folders above it, spelled as they are in it."""
    if len(path) > _LONGEST_PATH or not (path.startswith("/") or _WINDOWS_PATH.match(path)):
        return []
    return [path[: found.end()] for found in re.finditer(r"[^/\\]+", path)]


def hashed(directory: str) -> str:
    """As Gemini CLI names a project in a transcript."""
    return hashlib.sha256(directory.encode(errors="surrogatepass")).hexdigest()


def has_slug(directory: str, slug: str) -> bool:
    """Whether Cursor gives the directory's folder this name. Only Windows ignores case."""
    if _WINDOWS_PATH.match(directory):
        directory, slug = directory.lower(), slug.lower()
    return _words(directory) == _words(slug)


def with_slug(slug: str) -> list[str]:
    """The directories on this machine to which Cursor gives this name."""
    words = _words(slug.lower())
    drive = f"{words[0]}:" if os.name == "nt" and words else ""
    return [found for found in _with_words(drive, words[bool(drive) :]) if has_slug(found, slug)] if words else []


def _words(name: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", name)


def _with_words(folder: str, words: list[str]) -> Iterator[str]:
    """A folder whose name has no ASCII letter or digit leaves no trace in a slug."""
    if not words:
        yield folder
    with suppress(OSError):
        for child in sorted(os.listdir(f"{folder}/")):
            own, path = _words(child.lower()), f"{folder}/{child}"
            if own == words[: len(own)] and os.path.isdir(path) and (own or not os.path.islink(path)):
                yield from _with_words(path, words[len(own) :])


def _drive(name: str) -> str:
    return f"{name[0]}:" if re.match("[a-z]--", name) else ""


def _on_disk(folder: str, name: str) -> Iterator[str]:
    if encoded(folder) == name:
        yield folder
        return
    with suppress(OSError):
        for child in sorted(os.listdir(f"{folder}/")):
            path = f"{folder}/{child}"
            if f"{name}-".startswith(f"{encoded(path)}-"):
                yield from _on_disk(path, name)
