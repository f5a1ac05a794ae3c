"""What a conversation has been told since it was last compacted."""

import json
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._moments.event import Event
from amberdex._moments.markers import Recorded, last_summary_in, recorded_in

_KEPT_SECONDS = 30 * 86_400
_SCANNED_AT_ONCE = 512 << 10
# A line that matters may have been half written.
_SCANNED_AGAIN = 64 << 10
_OWED, _PAID, _COMPACTED = "owed", "paid", "compacted"


class Told(NamedTuple):
    keys: frozenset[str] = frozenset()
    # In milliseconds.
    compacted_at: int | None = None
    # A moment whose text the agent could not take then.
    owed: str | None = None


class Ledger:
    """A small file for each conversation, with keys and no text. Events may come at once, so it is only appended to.

    Some agents' transcripts have the markers too, and stay right in a fork. But they lag behind a tool's event.
    """

    def __init__(self, event: Event) -> None:
        dialect, self._recorded = AGENTS_BY_NAME[event.agent].dialect, None
        if dialect.transcript_has == "replies" and event.transcript and not event.subagent:
            self._recorded = _scanned(Path(event.transcript).expanduser(), recorded_in)
        self._is_recorded_in_time = self._recorded is not None and event.moment not in ("file", "failure")
        is_start_late = dialect.starts_late and event.moment == "prompt" and event.session
        self._owed_unannounced = "start" if is_start_late else None
        if dialect.transcript_has == "summaries" and event.transcript:
            self._recorded = _scanned(Path(event.transcript).expanduser(), last_summary_in)
            self._owed_unannounced = _COMPACTED if self._recorded.start else None
        name = f"{event.session}\0{event.subagent}\0{self._recorded and self._recorded.start}".encode(errors="replace")
        self._file = _folder() / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}" if event.session else None

    def read(self) -> Told:
        keys, compacted_at, owed = set[str](), None, self._owed_unannounced
        if self._recorded:
            keys, compacted_at = set(self._recorded.keys), self._recorded.compacted_at
        for line in self._file.read_text("utf-8", "replace").splitlines() if self._file and self._file.exists() else ():
            name, _, value = line.partition(" ")
            if name in (_OWED, _PAID):
                owed = value or None
            elif name == _COMPACTED and value.isdecimal():
                compacted_at = int(value)
            else:
                keys.add(name)
        return Told(frozenset(keys), compacted_at, owed)

    def add(self, keys: set[str]) -> None:
        if keys and not self._is_recorded_in_time:
            self._write("a", *sorted(keys))

    def owe(self, moment: str | None) -> None:
        self._write("a", f"{_OWED} {moment}" if moment else _PAID)

    def is_first_to_hear(self, event: Event, entry: str) -> bool:
        """An agent may run several entries of the hook at once. The first to put its name to an event answers it."""
        if not self._file:
            return True
        what, who = (
            f"{zlib.crc32(ascii(each).encode()):08x}"
            for each in ((event.moment, event.prompt, event.files, event.command), entry)
        )
        claims = self._file.with_suffix(".heard")
        claims.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with claims.open("a", encoding="utf-8") as stream:
            stream.write(f"{what} {who}\n")
        return claims.read_text("utf-8", "replace").partition(f"{what} ")[2].startswith(who)

    def start_anew(self) -> None:
        """At a compaction, which takes what was told out of the agent's context."""
        self._recorded = None
        self._write("w", f"{_COMPACTED} {time.time_ns() // 1_000_000}")

    def _write(self, mode: str, *lines: str) -> None:
        if not self._file:
            return
        if not self._file.exists():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._file.name.endswith("0"):  # one conversation in sixteen pays for it
                _forget_old(self._file.parent)
        with self._file.open(mode, encoding="utf-8") as stream:
            stream.write("".join(f"{line}\n" for line in lines))


def _scanned(transcript: Path, scan: Callable[[Path, int], Recorded]) -> Recorded:
    """A transcript only grows, so a long one is read from where an earlier event stopped."""
    if not transcript.is_file() or (stat := transcript.stat()).st_size < _SCANNED_AT_ONCE:
        return scan(transcript, 0)
    note = _folder() / f"{zlib.crc32(bytes(transcript)):08x}-{stat.st_ino:x}.scanned"
    end, earlier = 0, Recorded(set())
    with suppress(OSError, ValueError, TypeError):  # another event may be writing it
        size, keys, *compaction = json.loads(note.read_bytes())
        if size <= stat.st_size:
            end, earlier = size, Recorded(set(keys), *compaction)
    found = scan(transcript, max(end - _SCANNED_AGAIN, 0))
    if not found.start:
        found = earlier._replace(keys=earlier.keys | found.keys)
    if stat.st_size - end > _SCANNED_AGAIN:
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_text(json.dumps([stat.st_size, sorted(found.keys), *found[1:]]), "utf-8")
    return found


def _folder() -> Path:
    """Not by platformdirs, whose import would be a good part of an event's time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "amberdex" / "told"


def _forget_old(folder: Path) -> None:
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry)
