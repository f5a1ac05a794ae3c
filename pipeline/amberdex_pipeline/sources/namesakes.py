"""Cursor and Claude Code name a folder after a directory, in a way that fits others too. Which ones may it be?"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from amberdex._core.checkouts import checkout_at, worktrees_of
from amberdex_pipeline.sources.decision import Stamp
from amberdex_pipeline.sources.directories import Workplace, encoded, fits, fitting, holds, normal
from amberdex_pipeline.sources.repositories import Repositories, is_of_project

_WORD = re.compile("[A-Za-z0-9]+")
_FILE_URI = re.compile(r"file://(?:/(?=[A-Za-z]:))?")
_LINES_TO_A_DIRECTORY = 200


def named_in(files: Iterable[Path], name: str) -> set[str]:
    """The directories with the words of this name that the files mention, in any path."""
    return {directory for file in files for directory in _named_in(file, Stamp.of(file), name)}


def remains_of_others(name: str, existing: Iterable[str]) -> set[str]:
    """`my/shop` may be gone while `my` is left. A repository beside the project, as `shop` is to `shop-api`, is no
    such trace."""
    words, own = _WORD.findall(name), set(map(normal, existing))
    found = set()
    for folder in {
        os.path.dirname(step) for directory in own for step in (directory, *map(str, Path(directory).parents))
    }:
        start = len(_WORD.findall(folder))
        for end in range(start + 1, len(words)):
            other = f"{folder.rstrip('/')}/{'-'.join(words[start:end])}"
            is_apart = not any(holds(normal(other), directory) for directory in own)
            if is_apart and os.path.isdir(other) and not checkout_at(Path(other)):
                found.add(f"{other}/{'-'.join(words[end:])}")
    return found


def are_of_one_project(directories: Iterable[str]) -> bool:
    repositories = Repositories([], [], {})
    locations = (repositories.locate(normal(directory), may_guess=False) for directory in directories)
    return len({location.root or location.directory for location in locations}) <= 1


def stand_in(agent: str, name: str) -> str:
    """A directory that is no project's, so that what is in doubt gets a scope of its own."""
    return f"/{agent}-{name.strip('-')}"


def is_stand_in(directory: str) -> bool:
    return directory.startswith(("/cursor-", "/claude-")) and directory.count("/") == 1


@lru_cache(maxsize=4096)
def _named_in(file: Path, stamp: Stamp, name: str) -> frozenset[str]:
    words = _WORD.findall(name)
    if not words or not os.path.isfile(file):
        return frozenset()
    spelled = r"[^A-Za-z0-9\n]{1,40}".join(words)
    start = r"(?:/[^A-Za-z0-9\s/]{0,40}|(?=[A-Za-z]:))"
    pattern = re.compile(rf"(?<![\w./\\~-]){start}{spelled}(?![\w-]|\.\w)", re.IGNORECASE)
    last = max(words[-2:], key=len).lower()
    found: set[str] = set()
    with suppress(OSError), file.open(encoding="utf-8", errors="replace") as stream:
        for line in stream:
            if last in line.lower():
                for text in _strings(line):
                    found.update(pattern.findall(_FILE_URI.sub(" ", unquote(text)) if "file://" in text else text))
    return frozenset(found)


def _strings(line: str) -> Iterator[str]:
    """Those of a line of JSON, without their escapes, or else the line."""
    try:
        pending = [json.loads(line)]
    except (ValueError, RecursionError):
        pending = [line.replace("\\\\", "\\")]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value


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
    place = Workplace(encoded_directory=name)
    existing = fitting(place)
    started_in = {found for each in folder.glob("*.jsonl") if (found := _first_directory(each, Stamp.of(each)))}
    traces = (claude / "history.jsonl", folder / "sessions-index.json", *memory.glob("*.md"))
    named = {each for each in started_in | named_in(traces, name) if fits(place, each)}
    return {*existing, *(named or (each for each in remains_of_others(name, existing) if fits(place, each)))}


@lru_cache(maxsize=1 << 14)
def _first_directory(transcript: Path, stamp: Stamp) -> str | None:
    if not transcript.is_file():
        return None
    with suppress(OSError), transcript.open("rb") as stream:
        for line in islice(stream, _LINES_TO_A_DIRECTORY):
            with suppress(ValueError, RecursionError):
                if isinstance(entry := json.loads(line), dict) and isinstance(entry.get("cwd"), str):
                    return str(entry["cwd"])
    return None
