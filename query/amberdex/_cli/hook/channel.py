"""The hook's way to a live server, which has the index open and the model loaded.

Each server has a Unix socket in a temporary folder that only its user can enter, and a pointer to that folder beside
the index's cache. It says who it is, gets one request, and replies, each as a line of JSON.
"""

import json
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import amberdex
from amberdex._cli.hook.flags import deadline_seconds
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex._moments.event import Event, Opened
from amberdex._moments.told import Told

if TYPE_CHECKING:
    from socket import socket

HAS_CHANNEL = sys.platform != "win32"
POINTER_PREFIX, FOLDER_PREFIX, SOCKET = "server-", "amberdex-hook-", "socket"
# The server of a suspended agent accepts a connection, and says nothing.
_GREETING_SECONDS = 0.25
# The rest is kept for the hook's own search.
_SHARE_OF_DEADLINE = 0.25
# A server may have been started before an upgrade that kept the version.
_INSTALLED_AT = os.stat(__file__).st_mtime_ns


class Request(NamedTuple):
    event: Event
    scopes: list[str]
    told: Told
    global_ids: frozenset[str] = frozenset()

    def to_line(self) -> bytes:
        told = self.told._asdict() | {"keys": sorted(self.told.keys)}
        return line_of([self.event._asdict(), self.scopes, told, sorted(self.global_ids)])

    @classmethod
    def from_line(cls, line: bytes) -> "Request":
        event, scopes, told, global_ids = json.loads(line)
        files = tuple(Opened(*opened) for opened in event["files"])
        told = Told(**told | {"keys": frozenset(told["keys"])})
        return cls(Event(**event | {"files": files}), scopes, told, frozenset(global_ids))


class Reply(NamedTuple):
    text: str
    warnings: list[str]


def line_of(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def identity(locations: list[str]) -> bytes:
    """All that a hook and a server must share, for either to give the same text."""
    places = [location if "://" in location else os.path.realpath(location) for location in locations]
    return line_of([amberdex.__version__, _INSTALLED_AT, os.environ.get("TZ"), places])


def ask_a_server(locations: list[str], request: Request) -> Reply | None:
    """None at any fault. The hook then does the work, and finds the fault itself if it is the index's."""
    until = time.monotonic() + deadline_seconds() * _SHARE_OF_DEADLINE
    for connection in connections(Path(locations[0])):
        if time.monotonic() > until:
            break
        with suppress(OSError, ValueError, TypeError), connection.makefile("rb") as lines:
            if lines.readline() == identity(locations):
                connection.settimeout(max(until - time.monotonic(), 0))
                connection.sendall(request.to_line())
                return Reply(*json.loads(lines.readline()))
    return None


def connections(index: Path) -> Iterator["socket"]:
    """To each server of the index. What a killed one has left is removed."""
    for pointer in _pointers(index):
        from socket import AF_UNIX, socket

        with suppress(OSError, ValueError), socket(AF_UNIX) as connection:
            folder = Path(os.fsdecode(pointer.read_bytes()))
            try:
                if not _is_a_private_channel(folder):
                    continue
                connection.settimeout(_GREETING_SECONDS)
                connection.connect(str(folder / SOCKET))
            except (FileNotFoundError, ConnectionRefusedError):
                pointer.unlink()
                remove_folder(folder)
            else:
                yield connection


def remove_folder(folder: Path) -> None:
    with suppress(OSError):
        if _is_a_private_channel(folder):
            (folder / SOCKET).unlink(missing_ok=True)
            folder.rmdir()


def _pointers(index: Path) -> list[Path]:
    with suppress(OSError), os.scandir(index / LOCAL_FOLDER) as entries:
        named = (entry for entry in entries if HAS_CHANNEL and entry.name.startswith(POINTER_PREFIX))
        return sorted(Path(entry) for entry in named if entry.is_file(follow_symlinks=False))
    return []


def _is_a_private_channel(folder: Path) -> bool:
    """A pointer may have come with a repository, or from another user of a shared index."""
    if not folder.is_absolute() or not folder.name.startswith(FOLDER_PREFIX):
        return False
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077
