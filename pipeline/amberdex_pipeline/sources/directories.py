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
_NOT_IN_A_NAME = re.compile("[^A-Za-z0-9-]")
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

    @property
    def claude_name(self) -> str:
        """That of the checkout, where the session started in one of Claude Code's worktrees."""
        return self.encoded_directory.partition("--claude-worktrees-")[0]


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
    return _NOT_IN_A_NAME.sub("-", directory).lower()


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
    return fitting(Workplace(directory_slug=slug))


def fits(place: Workplace, directory: str) -> bool:
    """Whether the name or hash that an agent left in place of its directory may be this one's."""
    if name := place.claude_name:
        if is_windows_path(directory):
            return encoded(normal(directory)) == name.lower()
        return _NOT_IN_A_NAME.sub("-", normal(directory)) == name
    if place.directory_slug:
        return has_slug(directory, place.directory_slug)
    return place.directory_hash in (hashed(directory), hashed(str(Path(directory))))


def fitting(place: Workplace, known: Iterable[str] = ()) -> list[str]:
    """The directories that such a name or hash fits: `known` ones, and those on this machine that a name leads to."""
    words = _words((place.claude_name or place.directory_slug).lower())
    drive = f"{words[0]}:" if os.name == "nt" and words else ""
    on_disk = _with_words(drive, words[bool(drive) :]) if words else ()
    return sorted({directory for directory in (*known, *on_disk) if fits(place, directory)})


def _words(name: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", name)


def _with_words(folder: str, words: list[str]) -> Iterator[str]:
    """A folder whose name has no ASCII letter or digit leaves no word in a name."""
    if not words:
        yield folder
    with suppress(OSError):
        for child in sorted(os.listdir(f"{folder}/")):
            own, path = _words(child.lower()), f"{folder}/{child}"
            if own == words[: len(own)] and os.path.isdir(path) and (own or not os.path.islink(path)):
                yield from _with_words(path, words[len(own) :])
