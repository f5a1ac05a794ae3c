"""Patterns as in .gitignore. Paths are absolute, with forward slashes, and a folder's ends in one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.common.decoding import decode
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source

# pathspec compiles these last segments to shortcuts that also match the folder above them.
_ANY_NAME = re.compile(r"(^!?|/)(\*\*|\*)(/?) *$")


class Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    description: str


class IgnoreRules:
    """One folder's patterns. As in git, a pattern judges a path itself; the walk deals with the folders above it."""

    def __init__(self, folder: Path, lines: Iterable[tuple[str, str]]) -> None:
        """`lines` are patterns, each with where it stands."""
        self._start = len(as_folder(folder))
        self._rules = [rule for line, where in lines if (rule := _rule(line, where))][::-1]

    @classmethod
    def from_file(cls, file: Path, folder: Path, report: Report) -> "IgnoreRules":
        usable = []
        for number, line in enumerate(decode(file.read_bytes()).split("\n"), 1):
            try:
                _compiled([line], file)
                usable.append((line, f"{file}:{number}"))
            except InvalidRequest:
                report.warn("this pattern is not valid, so it matches nothing.", str(file), number)
        return cls(folder, usable)

    def last_match(self, path: str) -> Rule | None:
        relative = path[self._start :]
        return next((rule for rule in self._rules if rule.regex.fullmatch(relative)), None)

    def ignores_folder(self, folder: Path) -> bool:
        """By itself or through a folder above it."""
        above = (as_folder(each) for each in (folder, *folder.parents))
        return any(ignored_by([self], path) for path in above if len(path) > self._start)


def ignored_by(stack: list[IgnoreRules], path: str) -> str | None:
    """The rule that ignores the path. The innermost folder that has a matching pattern decides."""
    for rules in reversed(stack):
        if rule := rules.last_match(path):
            return rule.description if rule.ignores else None
    return None


class SourcePatterns:
    """A source's include, exclude and archive patterns, and those of the sources that it was found in."""

    def __init__(self, source: Source) -> None:
        self.source = source
        root = source.path.resolve()
        folder = root if root.is_dir() else root.parent
        self._start = len(as_folder(folder))
        self._include = _compiled(source.include, f"include of {source.path}")
        self._archive = _compiled(source.archive, f"archive of {source.path}")
        self._exclude = IgnoreRules(folder, ((line, f"exclude of {source.path}") for line in source.exclude))
        self._outer = source.outer and SourcePatterns(source.outer)

    def rejection(self, path: str) -> str | None:
        if rule := ignored_by([self._exclude], path):
            return f"matches {rule}"
        if self.source.include and not path.endswith("/") and not self._include.match_file(path[self._start :]):
            return f"matches no include pattern of {self.source.path}"
        return self._outer.rejection(path) if self._outer else None

    def archiving(self, path: str) -> str | None:
        found = self._archive.check_file(path[self._start :]) if self.source.archive else None
        if found and found.include and found.index is not None:
            return f"archive of {self.source.path}: {self._archive.patterns[found.index].pattern!s}"
        return self._outer.archiving(path) if self._outer else None


def as_folder(path: Path) -> str:
    return path.as_posix().rstrip("/") + "/"


def _rule(line: str, where: str) -> Rule | None:
    spelled_out = _ANY_NAME.sub(lambda last: f"{last[1]}{'**/' if last[2] == '**' else ''}?*{last[3]}", line)
    for pattern in _compiled([spelled_out], where).patterns:
        if pattern.regex:
            return Rule(pattern.regex, bool(pattern.include), f"{where}: {line.strip()}")
    return None


def _compiled(lines: Iterable[str], where: object) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(lines, backend="simple")
    except (ValueError, re.error) as error:
        raise InvalidRequest(f"{where}: {error}. Write patterns as in .gitignore.") from None
