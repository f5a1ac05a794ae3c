"""The files that an agent reads by itself, and so need not be told of."""

import posixpath
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.checkouts import checkout_at
from amberdex._moments.event import Event

_IMPORT = r"(?<!\S)@(\S+\.md)\b"


class Loaded:
    def __init__(self, event: Event) -> None:
        self._event = event

    def __contains__(self, path: str | None) -> bool:
        return path is not None and posixpath.basename(path) in self._names

    def states(self, rule: str) -> bool:
        """Whether a line of those files says the same."""
        from amberdex._core.text.rule_subjects import repeats

        return any(repeats(line, rule) for line in self._lines)

    @cached_property
    def _lines(self) -> list[str]:
        lines = []
        for file in self._own_files():
            with suppress(OSError):
                lines += (text := file.read_text("utf-8", "replace")).splitlines()
                for imported in re.findall(_IMPORT, text):
                    lines += (file.parent / imported).read_text("utf-8", "replace").splitlines()
        return lines

    def _own_files(self) -> list[Path]:
        checkout = checkout_at(here := Path(self._event.cwd))
        return [(checkout.root if checkout else here) / name for name in AGENTS_BY_NAME[self._event.agent].loads]

    @cached_property
    def _names(self) -> set[str]:
        """One of the agent's own files may be a link to another, or import others."""
        names = set(AGENTS_BY_NAME[self._event.agent].loads)
        for file in self._own_files():
            with suppress(OSError):
                imported = re.findall(_IMPORT, file.read_text("utf-8", "replace"))
                names |= {file.resolve().name, *map(posixpath.basename, imported)} - {"README.md"}
        return names
