"""Our entry in one agent's list of servers. A change is read back before it is written."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from tomlkit.exceptions import TOMLKitError

from amberdex._core.agents.spec import ServerList
from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup import files, jsonc, toml
from amberdex_pipeline.setup.created import Created
from amberdex_pipeline.setup.server import NAME, is_from_setup


class Registration:
    """Of the file as it is now. A running agent rewrites its file, so make a new one just before writing."""

    def __init__(self, servers: ServerList, project: Project) -> None:
        self._file, self._settings, self.created = servers.file, servers.settings, Created(servers.file, project)
        self._keys = (*servers.keys, NAME)
        self._is_toml = self._file.suffix == ".toml"
        self._parse: Callable[[str], Any] = toml.parse if self._is_toml else jsonc.parse
        self._inserted = toml.inserted if self._is_toml else jsonc.inserted
        self._without = toml.without if self._is_toml else jsonc.without
        self._text = files.read_text(self._file)
        try:
            self._content = self._parse(self._text)
        except (ValueError, RecursionError) as error:
            raise self._malformed(str(error)) from None
        self._depth, self.entry = self._look_up()
        self.is_ours = is_from_setup(self.entry)
        self.is_foreign = self.entry is not None and not self.is_ours

    def text_with(self, entry: dict[str, Any]) -> str | None:
        """None if the file has it already. What the user has added to our entry stays."""
        earlier = self.entry or {}
        # An agent cannot start a server in a folder that has moved.
        entry = {key: value for key, value in earlier.items() if key != "cwd"} | self._settings | entry
        if isinstance(earlier.get("env"), dict):
            entry["env"] = earlier["env"] | entry["env"]
        if entry == earlier:
            return None
        return self._checked(
            lambda: self._inserted(self._without(self._text, self._keys) if earlier else self._text, self._keys, entry),
            entry,
        )

    def text_without(self) -> str:
        text = self._checked(lambda: self._without(self._text, self._keys), None)
        depth_before = self.created.depth_before(len(self._keys))
        for depth in range(len(self._keys) - 1, depth_before, -1):
            if _at(self._parse(text), self._keys[:depth]) == {}:
                text = self._without(text, self._keys[:depth])
        return text

    def add(self, entry: dict[str, Any]) -> None:
        if (text := self.text_with(entry)) is None:
            return
        if self.entry is None:
            self.created.note(self._depth)
        files.write_text(self._file, text)

    def remove(self) -> None:
        self.created.write_or_delete(self.text_without())

    def _look_up(self) -> tuple[int, Any]:
        """How many of the keys the file has, and the entry."""
        value = self._content
        for depth, key in enumerate(self._keys):
            if not isinstance(value, dict):
                raise self._malformed(f"{self._keys[depth - 1] if depth else 'its top'} does not hold keys and values")
            if key not in value:
                return depth, None
            value = value[key]
        if not isinstance(value, dict):
            raise self._malformed(f"{NAME} does not hold keys and values")
        return len(self._keys), value

    def _checked(self, edit: Callable[[], str], entry: dict[str, Any] | None) -> str:
        """The edited text, if nothing but our entry differs in it."""
        files.check_writable(self._file)
        try:
            text = edit()
            content = self._parse(text)
            if _at(content, self._keys) == entry and self._rest(content) == self._rest(self._content):
                return text
        except (ValueError, TOMLKitError):
            pass
        raise InvalidRequest(
            f"{self._file} cannot be edited without changing more than its {NAME} server. "
            "Edit that by hand, or name other agents with --agent."
        )

    def _rest(self, content: dict[str, Any]) -> dict[str, Any]:
        rest = servers = deepcopy(content)
        for key in self._keys[:-1]:
            servers = servers.setdefault(key, {})
        servers.pop(NAME, None)
        return rest

    def _malformed(self, reason: str) -> InvalidRequest:
        return InvalidRequest(
            f"{self._file} is malformed ({reason}), and is left as it is. Mend it, or name other agents with --agent."
        )


def _at(content: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        content = content.get(key) if content else None
    return content
