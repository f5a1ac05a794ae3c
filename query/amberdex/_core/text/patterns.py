"""Patterns that are compiled when first used. A hook's process needs few of a module's, and each takes a while."""

import re
from typing import Any, cast


class _Later:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        """Called once for each name, since it is then set."""
        setattr(self, name, found := getattr(re.compile(self._source, self._flags), name))
        return found


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    return cast(re.Pattern[str], _Later(source, flags))
