"""The entry that starts the live server, whatever the agent's PATH and working directory."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from amberdex._core.errors import InvalidRequest
from amberdex_models.fetch import cache_folder
from amberdex_pipeline.project.record import data_folder

NAME = "amberdex"
_ARGUMENTS = ["mcp", "--live", "--compact", "--index"]


def server_entry(index: Path, scopes: list[str]) -> dict[str, Any]:
    entry: dict[str, Any] = {"command": program(), "args": [*_ARGUMENTS, str(index), *scope_flags(scopes)]}
    # Agents pass on few of the shell's variables, and the server must find the models and the record.
    if os.environ.get("AMBERDEX_MODELS") or os.environ.get("XDG_CACHE_HOME"):
        entry["env"] = {"AMBERDEX_MODELS": os.path.abspath(cache_folder())}
    if os.environ.get("AMBERDEX_DATA") or os.environ.get("XDG_DATA_HOME"):
        entry["env"] = entry.get("env", {}) | {"AMBERDEX_DATA": str(data_folder())}
    return entry


def is_from_setup(entry: Any) -> bool:
    arguments = entry.get("args") if isinstance(entry, dict) else None
    return isinstance(arguments, list) and arguments[: len(_ARGUMENTS)] == _ARGUMENTS


def scope_flags(scopes: list[str]) -> list[str]:
    return [word for scope in scopes for word in ("--scope", scope)]


def program() -> str:
    folders = (os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts"))
    if not (found := shutil.which(NAME, path=os.pathsep.join(filter(None, folders)))):
        raise InvalidRequest(f"There is no {NAME} command in {folders[1]}. Install amberdex with pip, and run that.")
    return os.path.abspath(found)
