"""Edits of other programs' config files. Comments, order, a byte order mark, the mode and links stay as they are."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from amberdex._core.atomic import replacing
from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup import jsonc, toml
from amberdex_pipeline.setup.jsonc import Keys

# Every entry that setup writes has this.
ENTRY_MARK = "--index"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class TextFile:
    """A file as it is now, and the text that it is to have.

    The record notes the paths and the containers that setup made, so that removal takes those away and nothing else.
    """

    def __init__(self, file: Path, project: Project) -> None:
        self._file, self._project = file, project
        self.text = self._original = read_text(file)
        self._made: list[Keys] = []

    def replace(self, text: str) -> None:
        if text != self.text:
            _check_writable(self._file)
        self.text = text

    def save(self) -> None:
        if self.text == self._original:
            return
        if ENTRY_MARK in self.text:
            self._note_what_is_made()
        paths, target = [Path(path) for path in self._noted().get("paths", [])], self._file.resolve()
        if target in paths and "".join(self.text.split()) in ("", "{}"):
            target.unlink()
            for folder in filter(paths.__contains__, target.parents):
                with suppress(OSError):  # it holds something else by now
                    folder.rmdir()
        else:
            write_text(self._file, self.text)
        if ENTRY_MARK not in self.text and self._noted():
            with self._project.changing() as record:
                record.created.pop(str(self._file), None)

    def has_made_the_file(self) -> bool | None:
        """None if there is no record of it."""
        return str(self._file.resolve()) in noted["paths"] if (noted := self._noted()) else None

    def _has_made(self, container: Keys) -> bool:
        noted = self._noted()
        # An older note has how many of the keys were there before.
        return list(container) in noted.get("containers", []) or len(container) > noted.get("depth", len(container))

    def _note_what_is_made(self) -> None:
        """A note of entries that the user has deleted since no longer holds."""
        if ENTRY_MARK not in self._original:
            target = self._file.resolve()
            # Of several files in a folder that setup made, the last to go takes it along.
            ours = {path for note in self._project.record.created.values() for path in note.get("paths", [])}
            folders = [folder for folder in target.parents if str(folder) in ours or not folder.exists()]
            noted: dict[str, Any] = {"paths": list(map(str, folders if target.exists() else (target, *folders)))}
        elif self._made:
            noted = {"paths": []} | self._noted()
        else:
            return
        containers = dict.fromkeys((*map(tuple, noted.get("containers", [])), *self._made))
        with self._project.changing() as record:
            record.created[str(self._file)] = noted | {"containers": list(map(list, containers))}

    def _noted(self) -> dict[str, Any]:
        return self._project.record.created.get(str(self._file), {})


class Editor(TextFile):
    """A JSON or TOML file. Each edit is made to the text and to the data, and the two must agree."""

    def __init__(self, file: Path, project: Project, subject: str, way_out: str) -> None:
        """For errors: `subject` is what is being edited, and `way_out` how to go on without that."""
        super().__init__(file, project)
        self._subject, self._way_out = subject, way_out
        self._syntax: Any = toml if file.suffix == ".toml" else jsonc
        try:
            self._content = self._syntax.parse(self.text)
        except (ValueError, RecursionError) as error:
            raise self._malformed(str(error)) from None

    def get(self, keys: tuple[str, ...], kind: type = dict) -> Any:
        """None if the file lacks it."""
        value = self._content
        for name, key in pairwise(("its top", *keys)):
            self._expect(name, value, dict)
            if key not in value:
                return None
            value = value[key]
        self._expect(keys[-1], value, kind)
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """Replaces a member. A last key of 0 adds a first item to a list."""
        with self._read_back(keys):
            parent = self._content
            for depth, key in enumerate(keys[:-1], 1):
                if isinstance(key, str) and key not in parent:
                    parent[key] = {} if isinstance(keys[depth], str) else []
                    self._made.append(keys[:depth])
                parent = parent[key]
            if isinstance(parent, list):
                parent.insert(0, value)
            else:
                if keys[-1] in parent:
                    self.text = self._syntax.without(self.text, keys)
                parent[keys[-1]] = value
            self.text = self._syntax.inserted(self.text, keys, value)

    def begin_with(self, header: Mapping[str, object]) -> None:
        """Only a file that is empty."""
        for key, value in () if self._content else header.items():
            self.put((key,), value)
            self._made.append((key,))

    def drop_if_alone(self, header: Mapping[str, object]) -> None:
        for key in header if self._content == header else ():
            if self._has_made((key,)):
                self.delete((key,))

    def delete(self, keys: Keys) -> None:
        """And the containers that setup made for it, if they are empty then."""
        with self._read_back(keys):
            del _at(self._content, keys[:-1])[keys[-1]]
            self.text = self._syntax.without(self.text, keys)
        if len(keys) > 1 and _at(self._content, keys[:-1]) in ({}, []) and self._has_made(keys[:-1]):
            self.delete(keys[:-1])

    @contextmanager
    def _read_back(self, keys: Keys) -> Iterator[None]:
        _check_writable(self._file)
        with suppress(ValueError, TOMLKitError):
            yield
            written = self._syntax.parse(self.text)
            if _without_empty(deepcopy(written), keys) == _without_empty(deepcopy(self._content), keys):
                self._content = written
                return
        raise InvalidRequest(
            f"{self._file} cannot be edited without changing more than its {self._subject}. "
            f"Edit that by hand, or {self._way_out}."
        )

    def _expect(self, name: str, value: object, kind: type) -> None:
        if not isinstance(value, kind):
            raise self._malformed(f"{name} is not a list" if kind is list else f"{name} does not hold keys and values")

    def _malformed(self, reason: str) -> InvalidRequest:
        return InvalidRequest(
            f"{self._file} is malformed ({reason}), and is left as it is. Mend it, or {self._way_out}."
        )


def _at(content: Any, keys: Keys) -> Any:
    """None if a member on the way is missing."""
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else content and content[key]
    return content


def _without_empty(content: Any, keys: Keys) -> Any:
    """Along the keys. A TOML table that has no header of its own goes with its last member."""
    for depth in range(len(keys) - 1, 0, -1):
        if _at(content, keys[:depth]) == {}:
            del _at(content, keys[: depth - 1])[keys[depth - 1]]
    return content


def read_text(file: Path) -> str:
    """Empty if there is no such file."""
    try:
        return file.read_bytes().removeprefix(_BYTE_ORDER_MARK).decode(errors="surrogateescape")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read ({error.strerror}). Mend that, and run setup again.") from None


def settings_in(file: Path) -> dict[str, Any]:
    """Empty if the file cannot be read: it is the agent's, and the agent's to complain of."""
    try:
        return table_in((toml if file.suffix == ".toml" else jsonc).parse(read_text(file)))
    except (ValueError, RecursionError, InvalidRequest):
        return {}


def table_in(content: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content if isinstance(content, dict) else {}


def write_text(file: Path, text: str) -> None:
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    has_mark = target.exists() and target.read_bytes().startswith(_BYTE_ORDER_MARK)
    with replacing(target, mode=0o600) as stream:
        stream.write((_BYTE_ORDER_MARK if has_mark else b"") + text.encode(errors="surrogateescape"))
        if target.exists():
            shutil.copymode(target, stream.name)


def _check_writable(file: Path) -> None:
    target = file.resolve()
    folder = next(folder for folder in target.parents if folder.exists())
    if blocked := [path for path in (target, folder) if path.exists() and not os.access(path, os.W_OK)]:
        raise InvalidRequest(f"{blocked[0]} is read-only. Make it writable, or name other agents with --agent.")
