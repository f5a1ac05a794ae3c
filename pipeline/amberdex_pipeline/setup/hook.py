"""Our hook among the others in Claude Code's settings. A change is read back before it is written."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amberdex._core.errors import InvalidRequest
from amberdex._core.write_side import EVENT_NAME
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup import files, jsonc
from amberdex_pipeline.setup.created import Created
from amberdex_pipeline.setup.server import program, scope_flags

# The hook gives up sooner by itself. This is for a process that cannot even start.
_TIMEOUT_SECONDS = 10
_GROUPS = ("hooks", EVENT_NAME)
_RUNS_THE_HOOK = re.compile(r"""amberdex(?:\.exe)?\\?["']? hook\b""", re.IGNORECASE)
_REMEDY = "Mend it, or pass --no-hook."


def hook_command(index: Path, scopes: list[str]) -> str:
    return shlex.join([program(), "hook", "--index", str(index), *scope_flags(scopes)])


def mentions_the_hook(file: Path) -> bool:
    """For a file that setup does not edit, and that need therefore not be well-formed."""
    return bool(_RUNS_THE_HOOK.search(files.read_text(file)))


class HookRegistration:
    """Of the file as it is now. A running agent rewrites its file, so make a new one just before writing."""

    def __init__(self, file: Path, project: Project) -> None:
        self._file, self.created = file, Created(file, project)
        self._text = files.read_text(file)
        try:
            self._content = jsonc.parse(self._text)
        except (ValueError, RecursionError) as error:
            raise self._malformed(str(error)) from None
        self._depth, self._groups = self._look_up()
        commands = dict(_commands(self._groups))
        self._ours = {keys: command for keys, command in commands.items() if _is_from_setup(command)}
        self.commands = list(self._ours.values())
        self.is_ours = bool(self._ours)
        self.is_foreign = any(_RUNS_THE_HOOK.search(commands[keys]) for keys in commands.keys() - self._ours.keys())

    def text_with(self, command: str) -> str | None:
        """None if the file has it already. What the user has changed in our entry, such as its timeout, stays."""
        if self._ours and all(command == earlier for earlier in self._ours.values()):
            return None
        text = self._text
        for keys in self._ours:
            text = jsonc.inserted(jsonc.without(text, (*keys, "command")), (*keys, "command"), command)
        if not self._ours:
            entry = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
            text = jsonc.inserted(text, (*_GROUPS, 0), {"hooks": [entry]})
        return self._checked(text, {command})

    def text_without(self) -> str:
        text = self._text
        for keys in reversed(self._ours):
            group = keys[:-2]
            is_alone = len(_at(jsonc.parse(text), group)["hooks"]) == 1
            text = jsonc.without(text, group if is_alone else keys)
        for depth in range(len(_GROUPS), self.created.depth_before(len(_GROUPS)), -1):
            if not _at(jsonc.parse(text), _GROUPS[:depth]):
                text = jsonc.without(text, _GROUPS[:depth])
        return self._checked(text, set())

    def add(self, command: str) -> None:
        if (text := self.text_with(command)) is None:
            return
        if not self.is_ours:
            self.created.note(self._depth)
        files.write_text(self._file, text)

    def remove(self) -> None:
        self.created.write_or_delete(self.text_without())

    def _look_up(self) -> tuple[int, list[Any]]:
        """How many of the keys the file has, and the event's groups of hooks."""
        value = self._content
        for depth, key in enumerate(_GROUPS):
            if not isinstance(value, dict):
                raise self._malformed(f"{_GROUPS[depth - 1] if depth else 'its top'} does not hold keys and values")
            if key not in value:
                return depth, []
            value = value[key]
        if not isinstance(value, list):
            raise self._malformed(f"{EVENT_NAME} is not a list")
        return len(_GROUPS), value

    def _checked(self, text: str, wanted: set[str]) -> str:
        """The edited text, if it has just the wanted commands of ours, and no other command or setting differs."""
        files.check_writable(self._file)
        try:
            ours, *rest = _parts(jsonc.parse(text))
            if ours == wanted and rest == [*_parts(self._content)[1:]]:
                return text
        except ValueError:
            pass
        raise InvalidRequest(f"{self._file} cannot be edited without changing more than its amberdex hook. {_REMEDY}")

    def _malformed(self, reason: str) -> InvalidRequest:
        return InvalidRequest(f"{self._file} is malformed ({reason}), and is left as it is. {_REMEDY}")


def _parts(content: dict[str, Any]) -> tuple[set[str], list[str], dict[str, Any]]:
    """Our commands, the event's other commands, and the rest of the settings."""
    events = content.get("hooks", {})
    commands = [command for _, command in _commands(events.get(EVENT_NAME, []))]
    ours = set(filter(_is_from_setup, commands))
    rest = content | {"hooks": events | {EVENT_NAME: None}}
    return ours, [command for command in commands if command not in ours], rest


def _commands(groups: list[Any]) -> Iterator[tuple[jsonc.Keys, str]]:
    for number, group in enumerate(groups):
        entries = group.get("hooks") if isinstance(group, dict) else None
        for position, entry in enumerate(entries if isinstance(entries, list) else []):
            if isinstance(entry, dict) and isinstance(entry.get("command"), str):
                yield (*_GROUPS, number, "hooks", position), entry["command"]


def _is_from_setup(command: str) -> bool:
    """Only the very form that `hook_command` writes, so that a command of the user's is never replaced."""
    try:
        words = shlex.split(command)
    except ValueError:
        return False
    match words:
        case [path, "hook", "--index", index, *flags] if flags == scope_flags(flags[1::2]):
            is_absolute = Path(path).is_absolute() and Path(index).is_absolute()
            return is_absolute and Path(path).stem == "amberdex" and shlex.join(words) == command
    return False


def _at(content: Any, keys: jsonc.Keys) -> Any:
    for key in keys:
        content = content[key]
    return content
