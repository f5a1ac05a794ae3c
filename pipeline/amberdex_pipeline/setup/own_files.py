"""Files that are ours from top to bottom: a script that runs the hook, and a skill."""

import json
import re
import shlex
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from amberdex._core.agents.spec import Agent
from amberdex_pipeline.setup.commands import (
    HOOK_TIMEOUT_SECONDS,
    command_line,
    hook_command,
    remember_command,
    search_command,
)
from amberdex_pipeline.setup.editor import TextFile, read_text
from amberdex_pipeline.setup.registration import Registration

_SIGNATURE = "Written by `amberdex setup`"


@dataclass(frozen=True)
class _OwnFile(Registration):
    agent: Agent

    @abstractmethod
    def _text(self, index: Path, scopes: list[str]) -> str: ...

    @abstractmethod
    def _commands_in(self, text: str) -> list[list[str]]: ...

    def open(self) -> TextFile:
        return TextFile(self.file, self.project)

    def commands(self) -> list[list[str]]:
        with suppress(ValueError):  # the user has edited it
            return self._commands_in(text) if _SIGNATURE in (text := read_text(self.file)) else []
        return []

    def is_foreign(self) -> bool:
        return bool(read_text(self.file).strip()) and not self.is_ours()

    def added(self, index: Path, scopes: list[str]) -> TextFile:
        opened = self.open()
        opened.replace(self._text(index, scopes))
        return opened

    def take_out_of(self, opened: TextFile) -> None:
        opened.replace("")

    def remove(self) -> None:
        if self.is_ours():
            self.removed().save()
            self.file.unlink(missing_ok=True)  # also where the record has no note of it


@dataclass(frozen=True)
class Plugin(_OwnFile):
    noun = "hook"

    def _text(self, index: Path, scopes: list[str]) -> str:
        return self._script(hook_command(self.agent, index, scopes))

    def is_current(self) -> bool:
        """Whether all but its command is what this release writes."""
        return read_text(self.file) in map(self._script, self.commands())

    def _script(self, words: list[str]) -> str:
        command = json.dumps(words)
        asking = _template("ask.js").replace("$TIMEOUT", str(HOOK_TIMEOUT_SECONDS * 1000)).replace("$COMMAND", command)
        events = _template(f"{self.agent.name}.js").replace("$TOOLS", json.dumps(self.agent.tools.watched))
        return f"{asking}\n{events}"

    def _commands_in(self, text: str) -> list[list[str]]:
        return [json.loads(found) for found in re.findall(r"(?m)^const COMMAND = (\[.*\]);", text)]


@dataclass(frozen=True)
class Skill(_OwnFile):
    noun = "skill"

    def _text(self, index: Path, scopes: list[str]) -> str:
        commands = {"$COMMAND": search_command(index, scopes), "$REMEMBER": remember_command(index)}
        return re.sub(r"\$(?:COMMAND|REMEMBER)", lambda name: command_line(commands[name[0]]), _template("skill.md"))

    def _commands_in(self, text: str) -> list[list[str]]:
        return [shlex.split(found) for found in re.findall(r'(?m)^(.*) "QUESTION"', text)]


def _template(name: str) -> str:
    return (files("amberdex_pipeline.setup") / "templates" / name).read_text(encoding="utf-8")
