"""The commands that agents are given. They work whatever an agent's PATH, working directory and shell."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from amberdex._core.agents.spec import VARIABLES_BY_FLAG, Agent
from amberdex._core.errors import InvalidRequest
from amberdex_models.fetch import cache_folder
from amberdex_pipeline.project.record import data_folder

NAME = "amberdex"
SERVER_ARGUMENTS = ["mcp", "--live", "--compact", "--index"]
# The hook gives up sooner by itself. This is for a process that cannot even start.
HOOK_TIMEOUT_SECONDS = 10
_PLAIN = r"[\w./:=+-]"
# What one of the shells expands or ends between double quotes.
_ACTIVE_IN_QUOTES = '$`"\\\\!\u201c\u201d\u201e'


def server_command(index: Path, scopes: list[str]) -> list[str]:
    return [_program(), *SERVER_ARGUMENTS, str(index), *_scope_flags(scopes)]


def hook_command(agent: Agent, index: Path, scopes: list[str]) -> list[str]:
    """Other agents run Claude Code's entry too, so that one names none."""
    flags = [] if agent.name == "claude-code" else ["--agent", agent.name]
    for flag, variable in VARIABLES_BY_FLAG.items():
        flags += [flag, Path(folder).as_posix()] if (folder := variables().get(variable)) else []
    return [Path(_program()).as_posix(), "hook", *flags, "--index", index.as_posix(), *_scope_flags(scopes)]


def search_command(index: Path, scopes: list[str]) -> list[str]:
    return [Path(_program()).as_posix(), "search", "--index", index.as_posix(), *_scope_flags(scopes)]


def remember_command(index: Path) -> list[str]:
    return [Path(_program()).as_posix(), "remember", "--index", index.as_posix()]


def variables() -> dict[str, str]:
    """Agents pass on few of the shell's variables, and our commands must find the models and the record."""
    moved = {}
    if os.environ.get("AMBERDEX_MODELS") or os.environ.get("XDG_CACHE_HOME"):
        moved["AMBERDEX_MODELS"] = os.path.abspath(cache_folder())
    if os.environ.get("AMBERDEX_DATA") or os.environ.get("XDG_DATA_HOME"):
        moved["AMBERDEX_DATA"] = str(data_folder())
    return moved


def command_line(words: list[str]) -> str:
    """The same words in sh and in PowerShell, since an agent may use either."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """PowerShell takes what starts with a quotation mark for a string, and not for a program. So the start is bare."""
    start = re.match(f"{_PLAIN}*", word)
    assert start
    runs = re.findall(f"([{_ACTIVE_IN_QUOTES}]+)|([^{_ACTIVE_IN_QUOTES}]+)", word[start.end() :])
    return start[0] + "".join(f"'{active}'" if active else f'"{calm}"' for active, calm in runs)


def hook_words(line: str) -> list[str] | None:
    """Only of the very form that setup writes or once wrote, so that a command of the user's is never replaced."""
    try:
        words = shlex.split(line)
    except ValueError:
        return None
    if len(words) % 2 or words[1:2] != ["hook"] or line not in (command_line(words), shlex.join(words)):
        return None
    if not re.fullmatch(r"(--agent )?(--models )?(--data )?--index( --scope)*", " ".join(words[2::2])):
        return None
    program, index = Path(words[0]), Path(words[words.index("--index") + 1])
    return words if program.stem == NAME and program.is_absolute() and index.is_absolute() else None


def _scope_flags(scopes: list[str]) -> list[str]:
    return [word for scope in scopes for word in ("--scope", scope)]


def _program() -> str:
    folders = (os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts"))
    if not (found := shutil.which(NAME, path=os.pathsep.join(filter(None, folders)))):
        raise InvalidRequest(f"There is no {NAME} command in {folders[1]}. Install amberdex with pip, and run that.")
    return os.path.abspath(found)
