"""What a spec says of an agent."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amberdex._core.agents.dialect import Dialect

Names = tuple[str, ...]
# Each folder or database of every project's transcripts, and the files of a folder that are transcripts.
# Settings and login tokens lie beside them.
Stores = dict[Path, Names]
# The files of a store that is a project's own, and so need not say which project they are of.
MOVED_MEMORIES = ("/*.md",)
# An agent may not pass these on, and not every agent lets a hook's entry set variables. So the hook has flags for them.
VARIABLES_BY_FLAG = {"--models": "AMBERDEX_MODELS", "--data": "AMBERDEX_DATA"}


class Arguments(NamedTuple):
    """What an agent's tools call their arguments. Of several names, the first with a value counts."""

    command: Names = ("command",)
    directory: Names = ()
    path: Names = ()
    # Which lines a read asks for. `lines` is a pair of the first and the last.
    first_line: Names = ("offset",)
    lines_skipped: Names = ()
    last_line: Names = ()
    line_count: Names = ("limit",)
    lines: Names = ()
    written: Names = ()
    replaced: Names = ()
    # A list of changes to one file, each with its own `written` and `replaced`.
    changes: Names = ()
    patch: Names = ("input", "patch")
    plan: Names = ("plan",)
    steps: Names = ("todos",)
    step: Names = ("content",)


class Tools(NamedTuple):
    """An agent's tools, by what they do."""

    arguments: Arguments
    shell: Names = ()
    read: Names = ()
    edit: Names = ()
    patch: Names = ()
    plan: Names = ()
    checklist: Names = ()
    # The result of these is a sub-agent's report.
    delegate: Names = ()

    @property
    def watched(self) -> Names:
        """Those whose calls the hook hears of."""
        return (*self.read, *self.edit, *self.patch, *self.shell)


class ServerList(NamedTuple):
    file: Path
    # The keys that lead to the servers.
    keys: Names
    # What this agent wants in an entry besides the command.
    settings: Mapping[str, object] = {}
    is_in_project: bool = True
    # Whether `command` is one list of the program and its arguments.
    is_one_list: bool = False
    variables_key: str = "env"
    # What a new file needs at its top.
    header: Mapping[str, object] = {}


class HookSettings(NamedTuple):
    file: Path
    # The agent runs the hooks of these files too.
    others: tuple[Path, ...]
    # Whether an event's list holds commands, and not groups of them.
    is_flat: bool = False
    timeout_key: str = "timeout"
    ticks_a_second: int = 1
    header: Mapping[str, object] = {}


class Agent(ABC):
    """Places are methods, since they follow the environment. `root` is a checkout, and `repository` the main one."""

    name: str
    title: str
    program: str
    tools: Tools
    dialect: Dialect
    # What the user must still do in the agent. Setup does none of it for them.
    approvals: Names = ()
    hook_approval: str = ""
    # The files of instructions and memories that it puts in its own context.
    loads: Names = ("AGENTS.md", "CLAUDE.md")
    # It loads every Markdown file under these too, unless the file says which `paths` it is for.
    rule_folders: Names = ()
    # The formats that it writes besides the one of its own name. Each format has a reader of its name.
    other_formats: Names = ()
    # Folders that only repeat other files, by how their paths end, and what they hold.
    copies: tuple[tuple[str, str], ...] = ()

    @abstractmethod
    def home(self) -> Path: ...

    @abstractmethod
    def stores(self) -> Stores: ...

    def memories(self, root: Path) -> Path | None:
        """A folder outside the stores in which the agent keeps what it remembers in this checkout."""
        return None

    def stores_at(self, root: Path) -> Stores:
        folder = self.memories(root)
        return self.stores() | ({folder: MOVED_MEMORIES} if folder and not root.is_relative_to(folder) else {})

    def servers(self, root: Path, repository: Path) -> ServerList | None:
        """Never a list for all projects, whose sessions would see this one's conversations."""
        return None

    @abstractmethod
    def hooks(self, root: Path) -> HookSettings | Path:
        """An agent that runs no commands at its events gets a script that does, at the path."""

    def skill(self, root: Path) -> Path | None:
        """Where an agent without servers learns when and how to search."""
        return None

    def has_sent(self, event: Mapping[str, Any]) -> bool:
        """Whether an event is evidently this agent's, and not Claude Code's."""
        return False

    def name_of(self, event: Mapping[str, Any]) -> object:
        return event.get("hook_event_name")

    def bookkeeping(self, path: Path) -> str | None:
        """What the file or folder is, if it is one that the agent keeps beside its transcripts."""
        return None

    def is_installed(self) -> bool:
        import shutil  # slow to import, and no hook needs it

        return self.home().is_dir() or any(map(os.path.exists, self.stores())) or bool(shutil.which(self.program))


def moved_by(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
