"""The files that an agent reads by itself, and so need not be told of."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.checkouts import checkout_at
from amberdex._moments.event import Event

_IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")


class Loaded:
    def __init__(self, event: Event) -> None:
        """One of the agent's own files may be a link to another, or import others."""
        names, checkout = AGENTS_BY_NAME[event.agent].loads, checkout_at(Path(event.cwd))
        self._names = set(names)
        for file in ((checkout.root if checkout else Path(event.cwd)) / name for name in names):
            with suppress(OSError):
                imported = _IMPORT.findall(file.read_text("utf-8", "replace"))
                self._names |= {file.resolve().name, *map(posixpath.basename, imported)} - {"README.md"}

    def __contains__(self, path: str | None) -> bool:
        return posixpath.basename(path or "") in self._names
