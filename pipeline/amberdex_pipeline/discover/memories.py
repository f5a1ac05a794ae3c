"""Claude Code's memory files name no directory, and two directories can share the folder that holds them."""

import json
from contextlib import suppress
from itertools import islice
from pathlib import Path

from amberdex._checkouts import worktrees_of
from amberdex_pipeline.discover.directories import encoded, every_decoding, normal
from amberdex_pipeline.discover.repositories import is_of_project
from amberdex_pipeline.document import Workplace

_LINES_TO_A_DIRECTORY = 200


def why_memory_is_in_doubt(folder: Path, project: Path) -> str | None:
    """For a memory folder whose name fits both this project and another."""
    if folder.name != "memory":
        return None
    name = folder.parent.name
    trees = (encoded(normal(tree)) for tree in (project, *worktrees_of(project)))
    if not name.lower().startswith(tuple(trees)):
        return None
    started_in = filter(None, map(_first_directory, folder.parent.glob("*.jsonl")))
    users = {*every_decoding(name), *(each for each in started_in if encoded(normal(each)) == name.lower())}
    others = sorted(user for user in users if not is_of_project(Workplace(user), project, {}))
    if others and len(others) < len(users):
        return f"Claude Code keeps the memories of {others[0]} in this folder too"
    return None


def _first_directory(transcript: Path) -> str | None:
    if not transcript.is_file():
        return None
    with suppress(OSError), transcript.open("rb") as stream:
        for line in islice(stream, _LINES_TO_A_DIRECTORY):
            with suppress(ValueError, RecursionError):
                if isinstance(entry := json.loads(line), dict) and isinstance(entry.get("cwd"), str):
                    return str(entry["cwd"])
    return None
