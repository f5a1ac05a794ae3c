"""The files under a source: ignore rules applied, links never followed."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from amberdex._errors import InvalidRequest
from amberdex._format.manifest import DATA_FOLDER, DEFAULT_FOLDER, FORMAT, MANIFEST
from amberdex_pipeline import limits
from amberdex_pipeline.commit.folder import RECORDS_FOLDER
from amberdex_pipeline.config import CONFIG_FILE, Source
from amberdex_pipeline.decoding import decode
from amberdex_pipeline.report import Report

_IGNORE_FILES = (".gitignore", ".amberdexignore")
_MACHINERY = frozenset(
    {".git", ".hg", ".svn", ".obsidian", ".DS_Store", "__pycache__", ".mypy_cache", ".pytest_cache"}
    | {".ruff_cache", ".gitattributes", DEFAULT_FOLDER, CONFIG_FILE, *_IGNORE_FILES}
)
_LEFT_OUT_FOLDERS = {
    "node_modules": "installed packages",
    ".trash": "deleted notes",
    ".ssh": "secrets: a folder of keys",
    ".gnupg": "secrets: a folder of keys",
    "subagent-artifacts": "copies of Pi sub-agent transcripts",
}
_SECRET_FILE = re.compile(
    r"\.env([._-].*|rc)?|.*\.(env|pem|key|p12|pfx|p8|jks|keystore|ppk|kdbx|tfstate)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials)|\.?credentials(\.json)?|auth\.json",
    re.IGNORECASE,
)

# A folder's rules, and what turns a path below the source into a path below that folder.
Rules = tuple[GitIgnoreSpec, str, int]


def patterns(lines: Iterable[str], where: object) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise InvalidRequest(f"{where}: {error}. Write patterns as in .gitignore.") from None


class Walk:
    def __init__(self, source: Source, output: Path, report: Report) -> None:
        self._root = source.path
        self._output = output.resolve()
        self._report = report
        self._include = patterns(source.include, f"include of {source.path}") if source.include else None
        self._exclude = patterns(source.exclude, f"exclude of {source.path}")

    def files(self) -> Iterator[tuple[Path, str]]:
        """Each file with its path relative to the source, in an order that no file system changes."""
        if self._root.is_dir():
            yield from self._folder(self._root, "", self._inherited_rules())
        elif self._is_readable(self._root, self._root.name, is_regular=self._root.is_file()):
            yield self._root, self._root.name

    def _folder(self, folder: Path, prefix: str, rules: list[Rules]) -> Iterator[tuple[Path, str]]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            rules = [*rules, *((spec, "", len(prefix)) for spec in self._rules_in(folder))]
        except OSError as error:
            self._report.skip(prefix or str(folder), f"cannot be read ({error.strerror})", fault=True)
            return
        if not prefix and self._is_index(folder):
            entries = [entry for entry in entries if entry.name not in (MANIFEST, DATA_FOLDER, RECORDS_FOLDER)]
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            relative = prefix + entry.name + "/" * is_folder
            if entry.name in _MACHINERY or (is_folder and self._is_index(path)):
                continue
            if self._is_ignored(relative, rules, is_folder):
                self._report.ignored += 1
            elif entry.is_symlink() or getattr(entry, "is_junction", bool)():
                self._report.skip(relative.rstrip("/"), "a symbolic link, which is not followed")
            elif not is_folder:
                if self._is_readable(path, relative, is_regular=entry.is_file()):
                    yield path, relative
            elif reason := _why_left_out(path, relative):
                self._report.skip(relative.rstrip("/"), reason)
            else:
                yield from self._folder(path, relative, rules)

    def _is_readable(self, path: Path, relative: str, *, is_regular: bool) -> bool:
        if not is_regular:
            self._report.skip(relative, "not a regular file")
        elif path.name.endswith((".bak", ".orig", ".swp", "~")):
            self._report.skip(relative, "a backup copy")
        elif _SECRET_FILE.fullmatch(path.name):
            self._report.skip(relative, "secrets: an environment, key or credentials file")
        else:
            return True
        return False

    def _is_ignored(self, relative: str, rules: list[Rules], is_folder: bool) -> bool:
        if self._exclude.match_file(relative):
            return True
        if self._include and not is_folder and not self._include.match_file(relative):
            return True
        for spec, added, removed in reversed(rules):
            verdict = spec.check_file(added + relative[removed:]).include
            if verdict is not None:
                return verdict
        return False

    def _is_index(self, folder: Path) -> bool:
        if folder.resolve() == self._output:
            return True
        try:
            with (folder / MANIFEST).open("rb") as stream:
                return f'"format": "{FORMAT}"'.encode() in stream.read(2 << 20)
        except OSError:
            return False

    def _rules_in(self, folder: Path) -> Iterator[GitIgnoreSpec]:
        for path in (folder / name for name in _IGNORE_FILES):
            if path.is_file():
                usable = []
                for number, line in enumerate(decode(path.read_bytes()).split("\n"), 1):
                    try:
                        patterns([line], path)
                        usable.append(line)
                    except InvalidRequest:
                        self._report.warn("this pattern is not valid, so it matches nothing.", str(path), number)
                yield patterns(usable, path)

    def _inherited_rules(self) -> list[Rules]:
        """The rules of the repository around the source, unless they ignore the very folder asked for."""
        root = self._root.resolve()
        top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
        above = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
        rules = [(spec, f"{root.relative_to(f).as_posix()}/", 0) for f in above for spec in self._rules_in(f)]
        return [rule for rule in rules if not rule[0].match_file(rule[1])]


def _why_left_out(folder: Path, relative: str) -> str | None:
    if relative.count("/") > limits.FOLDER_DEPTH:
        return f"nested over the limit of {limits.FOLDER_DEPTH} folders"
    if os.path.isfile(folder / "pyvenv.cfg"):
        return "a Python environment"
    return _LEFT_OUT_FOLDERS.get(folder.name)
