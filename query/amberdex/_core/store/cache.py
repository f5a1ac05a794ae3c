"""The bounded memory cache for what is worked out or loaded: filters, terms' scores and titles."""

import os
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from amberdex._core.errors import InvalidRequest, quoted

_MEMORY_MB = 256
_REFRESH_SECONDS = 10
_ENTRY_OVERHEAD = 512


def number_from_environment(name: str, default: float) -> float:
    text = os.environ.get(name)
    if not text:
        return default
    try:
        if 0 <= float(text) < 1e12:
            return float(text)
    except ValueError:
        pass
    raise InvalidRequest(f"{name} is {quoted(text)}. Set it to a number, 0 or more.")


def refresh_seconds() -> float:
    return number_from_environment("AMBERDEX_REFRESH_SECONDS", _REFRESH_SECONDS)


def memory_budget() -> int:
    return int(number_from_environment("AMBERDEX_MEMORY_MB", _MEMORY_MB) * (1 << 20))


class Cache:
    """Least recently used out first. Keys hold content-named paths, so no entry is ever stale."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._used = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Hashable, value: Any, size: int) -> None:
        size += _ENTRY_OVERHEAD
        with self._lock:
            self._used += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = (value, size)
            while self._used > self._capacity:
                self._used -= self._entries.popitem(last=False)[1][1]

    def keep_only(self, paths: set[str]) -> None:
        """Free what belongs to files of an earlier build. A key's first item is its file's path."""
        with self._lock:
            for key in [key for key in self._entries if isinstance(key, tuple) and key[0] not in paths]:
                self._used -= self._entries.pop(key)[1]
