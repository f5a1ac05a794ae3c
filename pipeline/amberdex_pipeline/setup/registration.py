"""Our entries in an agent's config files: the one that starts the live server, and the hooks."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from amberdex._core.agents.spec import ServerList
from amberdex._core.errors import InvalidRequest
from amberdex._core.write_side import EVENT_NAME
from amberdex_models.fetch import cache_folder
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.project.record import data_folder
from amberdex_pipeline.setup.editor import Editor, read_text
from amberdex_pipeline.setup.jsonc import Keys

_NAME = "amberdex"
_SERVER_ARGUMENTS = ["mcp", "--live", "--compact", "--index"]
# The hook gives up sooner by itself. This is for a process that cannot even start.
_HOOK_TIMEOUT_SECONDS = 10
_RUNS_THE_HOOK = re.compile(r"""amberdex(?:\.exe)?\\?["']? hook\b""", re.IGNORECASE)


@dataclass(frozen=True)
class Registration(ABC):
    """One kind of entry in one file. Each method reads the file anew, since a running agent rewrites it."""

    file: Path
    project: Project

    @abstractmethod
    def open(self) -> Editor: ...

    @abstractmethod
    def keys(self) -> tuple[str, ...]:
        """Those of the containers that hold the entries."""

    @abstractmethod
    def commands(self) -> list[list[str]]:
        """The arguments of each entry that setup wrote."""

    @abstractmethod
    def is_foreign(self) -> bool:
        """Whether someone else has entered amberdex there."""

    @abstractmethod
    def added(self, index: Path, scopes: list[str]) -> Editor:
        """The file with current entries, not yet saved. What the user has added to one of ours stays."""

    @abstractmethod
    def removed(self) -> Editor:
        """The file without our entries, not yet saved."""

    def is_ours(self) -> bool:
        return bool(self.commands())

    def remove(self) -> None:
        if self.is_ours():
            self.removed().save()


@dataclass(frozen=True)
class Server(Registration):
    servers: ServerList

    def open(self) -> Editor:
        return Editor(self.file, self.project, f"{_NAME} server", "name other agents with --agent")

    def keys(self) -> tuple[str, ...]:
        return self.servers.keys

    def commands(self) -> list[list[str]]:
        arguments = (self.open().get((*self.keys(), _NAME)) or {}).get("args")
        if isinstance(arguments, list) and arguments[: len(_SERVER_ARGUMENTS)] == _SERVER_ARGUMENTS:
            return [arguments]
        return []

    def is_foreign(self) -> bool:
        return self.open().get((*self.keys(), _NAME)) is not None and not self.is_ours()

    def added(self, index: Path, scopes: list[str]) -> Editor:
        editor, keys = self.open(), (*self.keys(), _NAME)
        earlier = editor.get(keys) or {}
        # An agent cannot start a server in a folder that has moved.
        entry = {key: value for key, value in earlier.items() if key != "cwd"}
        entry |= {**self.servers.settings, **server_entry(index, scopes)}
        if isinstance(earlier.get("env"), dict):
            entry["env"] = earlier["env"] | entry["env"]
        if entry != earlier:
            editor.put(keys, entry)
        return editor

    def removed(self) -> Editor:
        editor = self.open()
        editor.delete((*self.keys(), _NAME))
        return editor


class Event(NamedTuple):
    """One at which an agent runs the hook."""

    name: str
    # The tools that it is for, if not for all.
    matcher: str | None = None


@dataclass(frozen=True)
class Hooks(Registration):
    """Under "hooks", each event has a list of groups, and each group a list of commands."""

    events: tuple[Event, ...] = (Event(EVENT_NAME),)

    def open(self) -> Editor:
        return Editor(self.file, self.project, f"{_NAME} hook", "pass --no-hook")

    def keys(self) -> tuple[str, ...]:
        return ("hooks", *(event.name for event in self.events))

    def commands(self) -> list[list[str]]:
        if not mentions_the_hook(self.file):
            return []
        return [shlex.split(command) for command in self._every_command() if _is_from_setup(command)]

    def is_foreign(self) -> bool:
        return any(_RUNS_THE_HOOK.search(command) and not _is_from_setup(command) for command in self._every_command())

    def added(self, index: Path, scopes: list[str]) -> Editor:
        editor, command = self.open(), shlex.join([_program(), "hook", "--index", str(index), *_scope_flags(scopes)])
        for event in self.events:
            ours = [hook for hook in _hooks_at(event, editor) if _is_from_setup(hook.command)]
            for hook in ours:
                if hook.command != command:
                    editor.put((*hook.keys, "command"), command)
            if not ours:
                entry = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}
                matcher = {"matcher": event.matcher} if event.matcher else {}
                editor.put(("hooks", event.name, 0), {**matcher, "hooks": [entry]})
        return editor

    def removed(self) -> Editor:
        editor = self.open()
        for event in self.events:
            while hook := next((hook for hook in _hooks_at(event, editor) if _is_from_setup(hook.command)), None):
                editor.delete(hook.keys[:-2] if hook.is_alone_in_group else hook.keys)
        return editor

    def _every_command(self) -> list[str]:
        editor = self.open()
        return [hook.command for event in self.events for hook in _hooks_at(event, editor)]


class _Hook(NamedTuple):
    keys: Keys
    command: str
    is_alone_in_group: bool


def _hooks_at(event: Event, editor: Editor) -> Iterator[_Hook]:
    for number, group in enumerate(editor.get(("hooks", event.name), list) or []):
        if isinstance(group, dict) and isinstance(entries := group.get("hooks"), list):
            for position, entry in enumerate(entries):
                if isinstance(entry, dict) and isinstance(entry.get("command"), str):
                    yield _Hook(("hooks", event.name, number, "hooks", position), entry["command"], len(entries) == 1)


def mentions_the_hook(file: Path) -> bool:
    """A file that setup has no cause to edit need not be well-formed."""
    return bool(_RUNS_THE_HOOK.search(read_text(file)))


def _is_from_setup(command: str) -> bool:
    """Only the very form that setup writes, so that a command of the user's is never replaced."""
    try:
        words = shlex.split(command)
    except ValueError:
        return False
    match words:
        case [path, "hook", "--index", index, *flags] if flags == _scope_flags(flags[1::2]):
            is_absolute = Path(path).is_absolute() and Path(index).is_absolute()
            return is_absolute and Path(path).stem == "amberdex" and shlex.join(words) == command
    return False


def server_entry(index: Path, scopes: list[str]) -> dict[str, Any]:
    """It starts the live server, whatever the agent's PATH and working directory."""
    entry: dict[str, Any] = {"command": _program(), "args": [*_SERVER_ARGUMENTS, str(index), *_scope_flags(scopes)]}
    # Agents pass on few of the shell's variables, and the server must find the models and the record.
    if os.environ.get("AMBERDEX_MODELS") or os.environ.get("XDG_CACHE_HOME"):
        entry["env"] = {"AMBERDEX_MODELS": os.path.abspath(cache_folder())}
    if os.environ.get("AMBERDEX_DATA") or os.environ.get("XDG_DATA_HOME"):
        entry["env"] = entry.get("env", {}) | {"AMBERDEX_DATA": str(data_folder())}
    return entry


def _scope_flags(scopes: list[str]) -> list[str]:
    return [word for scope in scopes for word in ("--scope", scope)]


def _program() -> str:
    folders = (os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts"))
    if not (found := shutil.which(_NAME, path=os.pathsep.join(filter(None, folders)))):
        raise InvalidRequest(f"There is no {_NAME} command in {folders[1]}. Install amberdex with pip, and run that.")
    return os.path.abspath(found)
