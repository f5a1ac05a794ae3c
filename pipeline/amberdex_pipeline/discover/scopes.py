"""The scope that a folder or a transcript's working directory gives its documents."""

import posixpath
import re
from pathlib import Path

from amberdex._errors import quoted

MAX_SCOPE_CHARS = 256
_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\\\|//")


def scope_fault(scope: object) -> str | None:
    if isinstance(scope, str) and scope.strip() not in ("", "*") and scope.isprintable():
        return None if len(scope) <= MAX_SCOPE_CHARS else f"a scope has at most {MAX_SCOPE_CHARS} characters"
    return f"{quoted(scope)} is not a scope; write one such as project:shop"


def scope_of_folder(folder: Path) -> str:
    return _project(folder.resolve().name)


class Scopes:
    """Applies the config's [scopes], and notices directories that share a scope by accident of name."""

    def __init__(self, mapping: dict[str, str]) -> None:
        self._mapping = mapping
        self._folders = sorted(((_normal(key), scope) for key, scope in mapping.items()), reverse=True)
        self._directories: dict[str, set[str]] = {}
        self._spellings: dict[str, str] = {}

    def renamed(self, scope: str) -> str:
        return self._mapping.get(scope, scope)

    def of_directory(self, directory: str) -> str:
        spelled, directory = directory.replace("\\", "/").rstrip("/").rpartition("/")[2], _normal(directory)
        name = posixpath.basename(directory)
        for folder, scope in self._folders:
            if f"{directory}/".startswith(f"{folder}/"):
                return scope
        # Windows ignores case, so the first spelling that is seen stands for them all.
        name = self._spellings.setdefault(directory, spelled if spelled.lower() == name.lower() else name)
        return self.note(_project(name), directory)

    def note(self, scope: str, directory: str) -> str:
        self._directories.setdefault(scope, set()).add(_normal(directory))
        return scope

    def collisions(self) -> list[str]:
        return [
            f"{' and '.join(sorted(directories))} share the scope {scope}. If they are different projects, "
            "give them scopes of their own in amberdex.toml."
            for scope, directories in sorted(self._directories.items())
            if len(directories) > 1
        ]


def _project(name: str) -> str:
    printable = "".join(character if character.isprintable() else "_" for character in name)
    return f"project:{printable or 'root'}"[:MAX_SCOPE_CHARS]


def _normal(directory: str) -> str:
    if _WINDOWS_PATH.match(directory):
        directory = directory.replace("\\", "/").lower().removeprefix("//?/")
    return posixpath.normpath(directory).rstrip("/")
