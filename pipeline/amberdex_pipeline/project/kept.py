"""Kept conversations: a file of JSON Lines for each session, with its sub-agents, as it was read and redacted.

The first line is a `Header`. Each thread then has a line about itself, and one for each message.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from amberdex_pipeline.common.files import write_durably
from amberdex_pipeline.project import identity
from amberdex_pipeline.project.project import Project

_AGENTS = "conversations"
# What is kept of a `Conversation`, and of a `Document`.
THREAD_FIELDS = ("title", "parent", "ended_at", "replays_anew", "opening", "delegated", "is_whole")
MESSAGE_FIELDS = (
    *("id", "role", "updated_at", "text", "path", "line", "thread"),
    *("replay_key", "subagent", "archived", "edits", "reads", "tags"),
)


class Header(NamedTuple):
    session: str
    # The transcripts that it was copied from.
    origins: list[str]
    # A hash of the messages that they had then, and one of the rules by which they were read.
    digest: str = ""
    rules: str = ""
    # Whether it has messages that they no longer had.
    outlives: bool = False


@dataclass
class Thread:
    origin: str | None
    # None for the project's own.
    scope: str | None
    about: dict[str, Any]
    # One that its transcript has lost is marked "gone".
    messages: list[dict[str, Any]] = field(default_factory=list)


def agents_folder(project: Project) -> Path | None:
    """For what setup's sources gave. All of the project's checkouts share it."""
    return project.folder and project.folder / _AGENTS


def own_folder(project: Project) -> Path | None:
    """For what other sources gave. They may hold other projects' conversations, so only this index reads it."""
    return project.folder and project.folder / f"{_AGENTS}-{_hash(project.first_name)[:8]}"


def every_folder(project: Project) -> list[Path]:
    return sorted(project.folder.glob(f"{_AGENTS}*")) if project.folder else []


def names_kept_by_others(project: Project) -> set[str]:
    """Another project has lain in one of this one's folders, so a transcript's directory says too little."""
    ours, names = {str(project.main), *project.record.folders}, set()
    for folder, record in identity.records():
        if folder != project.folder and not ours.isdisjoint(record.folders):
            names |= {path.name for path in files_in(folder / _AGENTS)}
    return names and names - {path.name for path in files_in(agents_folder(project))}


def files_in(folder: Path | None) -> list[Path]:
    return sorted(folder.glob("*.jsonl"), key=str) if folder else []


def stamp(project: Project | None) -> str:
    """It changes whenever a kept conversation does."""
    folders = every_folder(project) if project else []
    files = ((entry.name, entry.stat()) for folder in folders for entry in os.scandir(folder))
    with suppress(FileNotFoundError):  # another checkout's build is writing
        return _hash(ascii(sorted((name, status.st_size, status.st_mtime_ns) for name, status in files)))
    return os.urandom(8).hex()


@lru_cache(maxsize=1 << 14)
def file_name(session: str) -> str:
    return f"{re.sub('[^A-Za-z0-9-]', '_', session)[:40]}-{_hash(session)[:12]}.jsonl"


def read_header(path: Path) -> Header | None:
    try:
        with path.open("rb") as stream:
            return Header(**json.loads(stream.readline()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def read_threads(path: Path) -> tuple[list[Thread], list[int]]:
    """With the numbers of the lines that are damaged."""
    threads: list[Thread] = []
    damaged = []
    for number, line in enumerate(path.read_bytes().splitlines()[1:] if path.exists() else (), 2):
        try:
            if "about" in (value := json.loads(line)):
                threads.append(Thread(**value))
            elif isinstance(value["id"], str) and isinstance(value["text"], str):
                threads = threads or [Thread(None, None, {})]
                threads[-1].messages.append(value)
            else:
                raise TypeError
        except (ValueError, KeyError, TypeError):
            damaged.append(number)
    return threads, damaged


def write(
    path: Path,
    session: str,
    threads: list[Thread],
    digest: str = "",
    rules: str = "",
    *,
    save: Callable[[Path, bytes], None] = write_durably,
) -> None:
    """The caller holds the project's lock."""
    if not (threads := [thread for thread in threads if thread.messages]):
        path.unlink(missing_ok=True)
        return
    origins = sorted({thread.origin for thread in threads if thread.origin})
    outlives = any(message.get("gone") for thread in threads for message in thread.messages)
    lines = [Header(session, origins, digest, rules, outlives)._asdict(), *_lines(threads)]
    path.parent.mkdir(0o700, exist_ok=True)
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    save(path, text.encode(errors="backslashreplace"))


def _lines(threads: list[Thread]) -> Iterator[dict[str, Any]]:
    for thread in threads:
        yield {"origin": thread.origin, "scope": thread.scope, "about": thread.about}
        yield from ({key: value for key, value in message.items() if value} for message in thread.messages)


def _hash(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()
