"""What the ignore files rule out. In a repository git says so; elsewhere its patterns are matched here."""

import os
import re
import shlex
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from amberdex._core.checkouts import Checkout, checkout_at
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.decision import IGNORED_BY_GIT
from amberdex_pipeline.sources.exclusions import GIT_IGNORE, OWN_IGNORE
from amberdex_pipeline.sources.patterns import IgnoreRules, ignored_by

_LINE = re.compile(r"\s*(?:\[(?P<section>(?:[^\]\"]|\"[^\"]*\")*)\])?\s*(?:(?P<key>[\w-]+)\s*=(?P<value>.*))?")
_IF_IN_FOLDER = re.compile(r'(?i:includeif)\s+"gitdir(?P<any_case>/i)?:(?P<pattern>.+)"')
_DEEPEST_INCLUDE = 10  # as in git


@dataclass(frozen=True)
class Ignoring:
    """The rules in force in one folder. `git_rules` count only where there is no `listing`."""

    listing: git.Listing | None
    git_rules: list[IgnoreRules]
    own_rules: list[IgnoreRules]

    @classmethod
    def above(cls, root: Path, outermost: Path, report: Report) -> "Ignoring":
        """What holds for a source from the repository around it, and from the `outermost` source around it.

        Naming an ignored folder asks for its files.
        """
        checkout = checkout_at(root)
        tops = [outermost, checkout.root] if checkout else [outermost]

        def inherited(name: str, top: Path) -> list[IgnoreRules]:
            folders = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
            found = (rules for folder in folders for rules in _rules_in(folder, name, report))
            return [rules for rules in found if not rules.ignores_folder(root)]

        own_rules = inherited(OWN_IGNORE, min(tops, key=lambda top: len(top.parts)))
        if not checkout:
            return cls(None, inherited(GIT_IGNORE, outermost), own_rules)
        if checkout.root == root or is_ignored(root):
            return cls(None, inherited(GIT_IGNORE, checkout.root), own_rules)
        if listing := _listing(root, report):
            return cls(listing, [], own_rules)
        standing = [rules for rules in _standing_rules(root, report) if not rules.ignores_folder(root)]
        return cls(None, standing + inherited(GIT_IGNORE, checkout.root), own_rules)

    def entering(self, folder: Path, names: Container[str], report: Report) -> "Ignoring":
        rules = self
        if ".git" in names:
            listing = _listing(folder, report)
            excluded = [] if listing else _standing_rules(folder, report)
            rules = replace(rules, listing=listing, git_rules=excluded)
        if GIT_IGNORE in names and not rules.listing:
            rules = replace(rules, git_rules=rules.git_rules + _rules_in(folder, GIT_IGNORE, report))
        if OWN_IGNORE in names:
            rules = replace(rules, own_rules=rules.own_rules + _rules_in(folder, OWN_IGNORE, report))
        return rules

    def without_git(self) -> "Ignoring":
        return Ignoring(None, [], self.own_rules)

    def rejection(self, path: str) -> str | None:
        if self.listing and not self.listing.has(path):
            return IGNORED_BY_GIT
        rule = ignored_by(self.git_rules, path) or ignored_by(self.own_rules, path)
        return rule and f"matches {rule}"


def is_ignored(path: Path) -> bool:
    try:
        return git.ignore_rule(path) is not None
    except git.GitFailure:
        return False


def _listing(folder: Path, report: Report) -> git.Listing | None:
    try:
        return git.Listing(folder)
    except git.GitFailure as failure:
        report.warn(f"git cannot list the files of {folder} ({failure}). Its ignore files are applied without git.")
        return None


def _standing_rules(folder: Path, report: Report) -> list[IgnoreRules]:
    """The user's global rules, then the clone's own, which outrank them."""
    if not (checkout := checkout_at(folder)):
        return []
    files = (_global_ignore_file(checkout), checkout.shared / "info/exclude")
    return [IgnoreRules.from_file(file, checkout.root, report) for file in files if os.path.isfile(file)]


def _rules_in(folder: Path, name: str, report: Report) -> list[IgnoreRules]:
    file = folder / name
    return [IgnoreRules.from_file(file, folder, report)] if os.path.isfile(file) else []


def _global_ignore_file(checkout: Checkout) -> Path:
    """Read from git's config files, for when git cannot say."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
    system = [] if os.environ.get("GIT_CONFIG_NOSYSTEM") else [os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")]
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    users = [Path(chosen)] if chosen else [folder / "config", Path.home() / ".gitconfig"]
    configs = [*map(Path, system), *users, checkout.shared / "config"]
    named = [value for config in configs for value in _excludes_files(config, checkout, ())]
    return checkout.root / os.path.expanduser(named[-1]) if named else folder / "ignore"


def _excludes_files(config: Path, checkout: Checkout, including: tuple[Path, ...]) -> Iterator[str]:
    if len(including) > _DEEPEST_INCLUDE or config in including or not os.path.isfile(config):
        return
    for section, key, value in _settings(config):
        if (section.lower(), key) == ("core", "excludesfile"):
            yield value
        elif key == "path" and _includes(section, config, checkout):
            yield from _excludes_files(config.parent / os.path.expanduser(value), checkout, (*including, config))


def _settings(config: Path) -> Iterator[tuple[str, str, str]]:
    section = ""
    with suppress(OSError):
        for line in config.read_text("utf-8-sig", "surrogateescape").splitlines():
            if found := _LINE.match(line):
                section = (found["section"] or section).strip()
                if found["key"]:
                    words = shlex.shlex(found["value"], posix=True)
                    words.whitespace_split, words.commenters, words.quotes = True, "#;", '"'
                    with suppress(ValueError):  # a quote that is not closed
                        yield section, found["key"].lower(), " ".join(words)


def _includes(section: str, config: Path, checkout: Checkout) -> bool:
    if not (condition := _IF_IN_FOLDER.fullmatch(section)):
        return section.lower() == "include"
    pattern, folder = os.path.expanduser(condition["pattern"]), checkout.shared.as_posix()
    if pattern.startswith("./"):
        pattern = config.parent.as_posix() + pattern[1:]
    pattern = ("" if os.path.isabs(pattern) else "*/") + pattern + ("*" if pattern.endswith("/") else "")
    return fnmatchcase(folder.lower(), pattern.lower()) if condition["any_case"] else fnmatchcase(folder, pattern)
