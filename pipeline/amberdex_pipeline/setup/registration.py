"""Our entries in an agent's config files: the one that starts the live server, and the hooks."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from amberdex._core.agents.spec import Agent, HookSettings, ServerList
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup.commands import (
    HOOK_TIMEOUT_SECONDS,
    NAME,
    SERVER_ARGUMENTS,
    command_line,
    hook_command,
    hook_words,
    server_command,
    variables,
)
from amberdex_pipeline.setup.editor import Editor, TextFile, read_text, settings_in, table_in
from amberdex_pipeline.setup.jsonc import Keys

_RUNS_THE_HOOK = re.compile(r"""amberdex(?:\.exe)?\\?["']? hook\b""", re.IGNORECASE)
# Copilot CLI also takes a command for one shell.
_COMMAND_KEYS = ("command", "bash", "powershell")


@dataclass(frozen=True)
class Registration(ABC):
    """One kind of entry in one file. Each method reads the file anew, since a running agent rewrites it."""

    noun: ClassVar[str]
    file: Path
    project: Project

    @abstractmethod
    def open(self) -> TextFile: ...

    @abstractmethod
    def commands(self) -> list[list[str]]:
        """The program and the arguments of each entry that setup wrote."""

    @abstractmethod
    def is_foreign(self) -> bool:
        """Whether someone else has entered amberdex there."""

    @abstractmethod
    def added(self, index: Path, scopes: list[str]) -> TextFile:
        """The file with current entries, not yet saved. What the user has added to one of ours stays."""

    @abstractmethod
    def take_out_of(self, opened: TextFile) -> None: ...

    def frame(self) -> tuple[str, ...]:
        """The words that are in the file only to hold the entries."""
        return ()

    def is_ours(self) -> bool:
        return bool(self.commands())

    def removed(self) -> TextFile:
        """The file without our entries, not yet saved."""
        self.take_out_of(opened := self.open())
        return opened

    def remove(self) -> None:
        if self.is_ours():
            self.removed().save()


@dataclass(frozen=True)
class Server(Registration):
    noun = "server"
    servers: ServerList

    def open(self) -> Editor:
        return Editor(self.file, self.project, f"{NAME} server", "name other agents with --agent")

    def frame(self) -> tuple[str, ...]:
        return (*self.servers.keys, *(str(word) for item in self.servers.header.items() for word in item))

    def entry(self) -> dict[str, Any] | None:
        entry: dict[str, Any] | None = self.open().get((*self.servers.keys, NAME))
        return entry

    def command(self) -> list[str]:
        """Whoever wrote it."""
        entry = self.entry() or {}
        parts = (entry.get("command", ""), entry.get("args", []))
        return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]

    def commands(self) -> list[list[str]]:
        return [words] if (words := self.command())[1 : len(SERVER_ARGUMENTS) + 1] == SERVER_ARGUMENTS else []

    def is_foreign(self) -> bool:
        return self.entry() is not None and not self.is_ours()

    def added(self, index: Path, scopes: list[str]) -> Editor:
        editor, servers, words = self.open(), self.servers, server_command(index, scopes)
        earlier = editor.get((*servers.keys, NAME)) or {}
        # An agent cannot start a server in a folder that has moved.
        entry = {key: value for key, value in earlier.items() if key != "cwd"} | dict(servers.settings)
        entry |= {"command": words} if servers.is_one_list else {"command": words[0], "args": words[1:]}
        if moved := variables():
            own = earlier.get(servers.variables_key)
            entry[servers.variables_key] = (own if isinstance(own, dict) else {}) | moved
        if entry != earlier:
            editor.begin_with(servers.header)
            editor.put((*servers.keys, NAME), entry)
        return editor

    def take_out_of(self, opened: TextFile) -> None:
        assert isinstance(opened, Editor)
        opened.delete((*self.servers.keys, NAME))
        opened.drop_if_alone(self.servers.header)


class _Hook(NamedTuple):
    # Of the command's text, and of what goes when it is taken out.
    keys: Keys
    whole: Keys
    command: str
    # Claude Code takes them as a list too. Setup writes none.
    arguments: list[str]

    @property
    def line(self) -> str:
        return shlex.join([self.command, *self.arguments]) if self.arguments else self.command

    @property
    def words(self) -> list[str] | None:
        """None unless setup wrote it."""
        return None if self.arguments else hook_words(self.command)


@dataclass(frozen=True)
class Hooks(Registration):
    """Under "hooks", each event has a list of commands, or of groups of them."""

    noun = "hook"
    agent: Agent
    settings: HookSettings

    def open(self) -> Editor:
        return Editor(self.file, self.project, f"{NAME} hook", "pass --no-hook")

    def frame(self) -> tuple[str, ...]:
        header = (str(word) for item in self.settings.header.items() for word in item)
        return ("hooks", *self.agent.dialect.events, *header)

    def lines(self) -> dict[str, list[str]]:
        """For each event, the command lines that run the hook, whoever wrote them."""
        editor = self.open()
        return {event: [hook.line for hook in self._at(event, editor)] for event in self.agent.dialect.events}

    def commands(self) -> list[list[str]]:
        """A file that setup has no cause to edit need not be well-formed."""
        if not _RUNS_THE_HOOK.search(read_text(self.file)):
            return []
        return [hook.words for hook in self._all() if hook.words]

    def is_foreign(self) -> bool:
        return any(not hook.words for hook in self._all())

    def entered_by_hand(self) -> Path | None:
        """A file in which the user has given this agent the hook."""
        return self.file if self.is_foreign() else next(filter(_events_hooked_in, self.settings.others), None)

    def events_without_it(self) -> list[str]:
        """Those at which none of the agent's files has an entry of the user's."""
        hooked: set[str | int] = {event for file in self.settings.others for event in _events_hooked_in(file)}
        hooked |= {hook.keys[1] for hook in self._all() if not hook.words}
        return [event for event in self.agent.dialect.events if event not in hooked]

    def added(self, index: Path, scopes: list[str]) -> Editor:
        editor, settings = self.open(), self.settings
        command = command_line(hook_command(self.agent, index, scopes))
        editor.begin_with(settings.header)
        for event in reversed(list(self.agent.dialect.events)):  # each goes in at the top
            ours = self._ours_at(event, editor)
            for hook in ours:
                if hook.command != command:
                    editor.put(hook.keys, command)
            if not ours:
                timeout = {settings.timeout_key: HOOK_TIMEOUT_SECONDS * settings.ticks_a_second}
                entry, matcher = {"type": "command", "command": command, **timeout}, self._matcher(event)
                editor.put(("hooks", event, 0), entry | matcher if settings.is_flat else matcher | {"hooks": [entry]})
        return editor

    def take_out_of(self, opened: TextFile) -> None:
        assert isinstance(opened, Editor)
        for event in self.agent.dialect.events:
            while ours := self._ours_at(event, opened):
                opened.delete(ours[0].whole)
        opened.drop_if_alone(self.settings.header)

    def _matcher(self, event: str) -> dict[str, str]:
        """It spares the agent a process for each event that can be no moment."""
        tools, dialect = self.agent.tools, self.agent.dialect
        names = {
            "tool": tools.watched,
            "failed tool": tools.shell,
            "compacting": ("manual",) if dialect.announces_idly else (),
        }.get(dialect.events[event])
        return {"matcher": "|".join(names)} if names else {}

    def _all(self) -> list[_Hook]:
        editor = self.open()
        return [hook for event in self.agent.dialect.events for hook in self._at(event, editor)]

    def _ours_at(self, event: str, editor: Editor) -> list[_Hook]:
        return [hook for hook in self._at(event, editor) if hook.words]

    @staticmethod
    def _at(event: str, editor: Editor) -> Iterator[_Hook]:
        return _hooks_among(editor.get(("hooks", event), list) or [], event)


def _hooks_among(items: list[Any], event: str) -> Iterator[_Hook]:
    """Of an event's entries, those that run amberdex's hook."""
    for number, item in enumerate(items):
        place: Keys = ("hooks", event, number)
        entries = [(place, item)]
        if isinstance(item, dict) and isinstance(group := item.get("hooks"), list):
            entries = [((*place, "hooks", position), entry) for position, entry in enumerate(group)]
        for keys, entry in entries:
            for key in _COMMAND_KEYS if isinstance(entry, dict) else ():
                if isinstance(entry.get(key), str):
                    arguments = list(map(str, given)) if isinstance(given := entry.get("args"), list) else []
                    hook = _Hook((*keys, key), place if len(entries) == 1 else keys, entry[key], arguments)
                    if _RUNS_THE_HOOK.search(hook.line):
                        yield hook


def _events_hooked_in(file: Path) -> list[str]:
    """A permission or a comment that names the command runs nothing."""
    lists = ((event, items) for event, items in table_in(settings_in(file), "hooks").items() if isinstance(items, list))
    return [event for event, items in lists if any(_hooks_among(items, event))]
