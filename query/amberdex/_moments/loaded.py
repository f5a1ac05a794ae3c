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
_FOR_SOME_FILES = r"\A---\s*\n(?:(?!---).*\n)*?paths:"


class Loaded:
    def __init__(self, event: Event) -> None:
        self._event, self._agent = event, AGENTS_BY_NAME[event.agent]

    def __contains__(self, path: str | None) -> bool:
        if path is None:
            return False
        for folder in self._agent.rule_folders:
            if (inside := f"/{path}".partition(f"/{folder}/")[2]) and _always_holds(self._root / folder / inside):
                return True
        return posixpath.basename(path) in self._names

    def states(self, rule: str) -> bool:
        """Whether a line of those files says the same."""
        from amberdex._core.text.rule_subjects import repeats

        return any(repeats(line, rule) for line in self._lines)

    @cached_property
    def _lines(self) -> list[str]:
        lines = []
        rules = (file for folder in self._agent.rule_folders for file in (self._root / folder).rglob("*.md"))
        for file in (*self._own_files(), *filter(_always_holds, rules)):
            with suppress(OSError):
                lines += (text := file.read_text("utf-8", "replace")).splitlines()
                for imported in re.findall(_IMPORT, text):
                    lines += (file.parent / imported).read_text("utf-8", "replace").splitlines()
        return lines

    @cached_property
    def _root(self) -> Path:
        checkout = checkout_at(here := Path(self._event.cwd))
        return checkout.root if checkout else here

    def _own_files(self) -> list[Path]:
        return [self._root / name for name in self._agent.loads]

    @cached_property
    def _names(self) -> set[str]:
        """One of the agent's own files may be a link to another, or import others."""
        names = set(self._agent.loads)
        for file in self._own_files():
            with suppress(OSError):
                imported = re.findall(_IMPORT, file.read_text("utf-8", "replace"))
                names |= {file.resolve().name, *map(posixpath.basename, imported)} - {"README.md"}
        return names


def _always_holds(rule: Path) -> bool:
    with suppress(OSError):
        return rule.suffix == ".md" and not re.match(_FOR_SOME_FILES, rule.read_text("utf-8", "replace"))
    return False
