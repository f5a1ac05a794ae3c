"""What a spec says of an agent."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

Names = tuple[str, ...]
# Each folder or database of every project's transcripts, and the files of a folder that are transcripts.
# Settings and login tokens lie beside them.
Stores = dict[Path, Names]


class Arguments(NamedTuple):
    """What an agent's tools call their arguments. Of several names, the first with a value counts."""

    command: Names = ("command",)
    directory: Names = ()
    path: Names = ()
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


class ServerList(NamedTuple):
    file: Path
    # The keys that lead to the servers.
    keys: Names
    # What this agent wants in an entry besides the command.
    settings: Mapping[str, str] = {}
    is_in_project: bool = True
    remark: str = ""


class HookSettings(NamedTuple):
    file: Path
    # The agent runs the hooks of these files too.
    others: tuple[Path, ...]


class Agent(ABC):
    """Places are methods, since they follow the environment. `root` is a checkout, and `repository` the main one."""

    name: str
    title: str
    program: str
    tools: Tools
    # The files of instructions and memories that it puts in its own context.
    loads: Names = ("AGENTS.md", "CLAUDE.md")
    # The formats that it writes besides the one of its own name. Each format has a reader of its name.
    other_formats: Names = ()
    # Folders that only repeat other files, by how their paths end, and what they hold.
    copies: tuple[tuple[str, str], ...] = ()

    @abstractmethod
    def home(self) -> Path: ...

    @abstractmethod
    def stores(self) -> Stores: ...

    def servers(self, root: Path, repository: Path) -> ServerList | None:
        """Never a list for all projects, whose sessions would see this one's conversations."""
        return None

    def hooks(self, root: Path) -> HookSettings | None:
        return None

    def bookkeeping(self, path: Path) -> str | None:
        """What the file or folder is, if it is one that the agent keeps beside its transcripts."""
        return None

    def is_installed(self) -> bool:
        import shutil  # slow to import, and no hook needs it

        return self.home().is_dir() or any(map(os.path.exists, self.stores())) or bool(shutil.which(self.program))


def moved_by(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
