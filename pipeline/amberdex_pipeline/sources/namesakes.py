"""Cursor and Claude Code name a folder after a directory, in a way that fits others too. Which ones may it be?"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from amberdex._core.checkouts import checkout_at
from amberdex_pipeline.sources.decision import Stamp
from amberdex_pipeline.sources.directories import holds, normal
from amberdex_pipeline.sources.repositories import Repositories

_WORD = re.compile("[A-Za-z0-9]+")
_FILE_URI = re.compile(r"file://(?:/(?=[A-Za-z]:))?")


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
