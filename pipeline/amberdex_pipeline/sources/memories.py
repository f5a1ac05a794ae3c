"""Claude Code's memory files name no directory, and two directories can share the folder that holds them."""

import json
from contextlib import suppress
from itertools import islice
from pathlib import Path

from amberdex._core.checkouts import worktrees_of
from amberdex_pipeline.sources.directories import Workplace, encoded, every_decoding, normal
from amberdex_pipeline.sources.namesakes import named_in, remains_of_others
from amberdex_pipeline.sources.repositories import is_of_project

_LINES_TO_A_DIRECTORY = 200


def why_memory_is_in_doubt(folder: Path, project: Path, aliases: tuple[str, ...]) -> str | None:
    """For a memory folder whose name fits both this project and another."""
    if folder.name != "memory":
        return None
    trees = (encoded(normal(tree)) for tree in (project, *worktrees_of(project), *map(Path, aliases)))
    if not folder.parent.name.lower().startswith(tuple(trees)):
        return None
    users = possible_directories(folder)
    others = sorted(user for user in users if not is_of_project(Workplace(user), project, {}, aliases))
    if others and len(others) < len(users):
        return f"Claude Code may keep the memories of {others[0]} in this folder too"
    return None


def possible_directories(memory: Path) -> set[str]:
    """Those that exist, and those that left a trace: Claude Code's lists outlast the transcripts that it deletes."""
    folder, name = memory.parent, memory.parent.name
    claude = folder.parent.parent

    def fitting(directories: set[str]) -> set[str]:
        return {each for each in directories if encoded(normal(each)) == name.lower()}

    existing = every_decoding(name)
    started_in = set(filter(None, map(_first_directory, folder.glob("*.jsonl"))))
    traces = (claude / "history.jsonl", folder / "sessions-index.json", *memory.glob("*.md"))
    named = fitting(started_in | named_in(traces, name))
    return {*existing, *(named or fitting(remains_of_others(name, existing)))}


def _first_directory(transcript: Path) -> str | None:
    if not transcript.is_file():
        return None
    with suppress(OSError), transcript.open("rb") as stream:
        for line in islice(stream, _LINES_TO_A_DIRECTORY):
            with suppress(ValueError, RecursionError):
                if isinstance(entry := json.loads(line), dict) and isinstance(entry.get("cwd"), str):
                    return str(entry["cwd"])
    return None
