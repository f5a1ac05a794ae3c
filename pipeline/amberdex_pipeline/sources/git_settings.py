"""Where the user's global ignore rules are, read from git's config files for when git cannot say."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from amberdex._core.checkouts import Checkout

_LINE = re.compile(r"\s*(?:\[(?P<section>(?:[^\]\"]|\"[^\"]*\")*)\])?\s*(?:(?P<key>[\w-]+)\s*=(?P<value>.*))?")
_IF_IN_FOLDER = re.compile(r'(?i:includeif)\s+"gitdir(?P<any_case>/i)?:(?P<pattern>.+)"')
_DEEPEST_INCLUDE = 10  # as in git


def global_ignore_file(checkout: Checkout) -> Path:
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
