"""What git says: which files a checkout has, by which rule it ignores one, and its commit."""

import os
import re
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex_pipeline.config import Source

# A hook that runs amberdex sets these, and they would point git at another repository than the source's.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_LITERAL_PATHSPECS")
# https://user@host:443/team/shop.git and git@host:team/shop are one remote.
_URL = re.compile(r"(?:\w[\w+.-]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:]{2,}):(?!//))/?(.*)")


class GitFailure(Exception):
    """git is absent, or refuses the repository. The message is git's own reason."""


class Listing:
    """The files below a folder that git tracks, or would add."""

    def __init__(self, folder: Path) -> None:
        self._start = len(folder.as_posix().rstrip("/")) + 1
        listed = output(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        self._names = set(_composed(listed).split("\0"))
        self._folders: set[str] = set()
        for name in self._names:
            while (name := name.rpartition("/")[0]) and name not in self._folders:
                self._folders.add(name)

    def has(self, path: str) -> bool:
        name = _composed(path[self._start :]).removesuffix("/")
        return name in self._names or name in self._folders

    def is_foreign(self, folder: str) -> bool:
        """Whether the folder is a repository or worktree that this one does not track, not even as a submodule."""
        return _composed(folder[self._start :]) in self._names


def ignore_rule(path: Path) -> str | None:
    """The rule by which git ignores the path, as `file:line: pattern`."""
    fields = output(path.parent, "check-ignore", "-z", "-v", "--stdin", given=f"./{path.name}\0").split("\0")
    if len(fields) < 4 or fields[2].startswith("!"):
        return None
    file, line, pattern = fields[:3]
    return f"{file}:{line}: {pattern}"


def is_unignored(checkout: Path, name: str) -> bool:
    """Whether a `!` rule of a .gitignore has the path, which no rule of the clone's own can outrank."""
    fields = output(checkout, "check-ignore", "--no-index", "-z", "-v", "--stdin", given=f"./{name}\0").split("\0")
    if len(fields) < 4 or not fields[2].startswith("!"):
        return False
    # The user's global file may have that name too, and is given by its whole path.
    return Path(fields[0]).name == ".gitignore" and not Path(fields[0]).is_absolute()


def is_ignored_by(checkout: Path, name: str, own_rules: str) -> bool:
    """Whether git would ignore an untracked file that exists, if these were the clone's own rules."""
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    setting = output(checkout, "config", "--path", "--default", str(default), "core.excludesFile")
    with tempfile.TemporaryDirectory() as folder:
        (own := Path(folder, "exclude")).write_bytes(os.fsencode(own_rules))
        rule_files = filter(os.path.isfile, (checkout / setting.removesuffix("\n"), own))
        flags = ["--exclude-per-directory=.gitignore", *(f"--exclude-from={file}" for file in rule_files)]
        return not output(checkout, "--literal-pathspecs", "ls-files", "--others", *flags, "--", name)


def tracked(checkout: Path, names: list[str]) -> set[str]:
    """The tracked files at or below these paths."""
    return set(output(checkout, "--literal-pathspecs", "ls-files", "-z", "--cached", "--", *names).split("\0")) - {""}


def exclude_file(checkout: Path) -> Path:
    """The ignore rules that are this clone's alone."""
    return checkout / output(checkout, "rev-parse", "--git-path", "info/exclude").removesuffix("\n")


def head_commit(path: Path) -> str | None:
    folder = path if path.is_dir() else path.parent
    try:
        return checkout_at(folder) and (output(folder, "rev-parse", "--quiet", "--verify", "HEAD").strip() or None)
    except GitFailure:
        return None


def head_log(source: Source) -> Path | None:
    """The file that git appends to whenever HEAD moves."""
    checkout = checkout_at(source.path.resolve())
    try:
        return checkout and checkout.root / output(checkout.root, "rev-parse", "--git-path", "logs/HEAD").strip()
    except GitFailure:  # the build says why
        return None


def remote_of(root: Path) -> str | None:
    try:
        url = output(root, "config", "remote.origin.url").strip()
    except GitFailure:
        return None
    return remote_name(url, root) if url else None


def remote_name(url: str, root: Path) -> str:
    """Without credentials. A folder's is its real path."""
    if found := _URL.fullmatch(url):
        return f"{found[1] or found[2]}/{found[3].rstrip('/').removesuffix('.git')}".lower()
    return os.path.realpath(root / url.replace("\0", "").removeprefix("file://")).removesuffix(".git").rstrip("/")


def output(folder: Path, *arguments: str, given: str = "") -> str:
    command, environment = _command(folder, arguments)
    try:
        result = subprocess.run(command, input=os.fsencode(given), capture_output=True, env=environment, check=False)
    except OSError as error:
        raise GitFailure(f"git cannot be run: {error.strerror}") from None
    if result.returncode not in (0, 1):  # 1 only means that nothing was found
        raise GitFailure(os.fsdecode(result.stderr).strip().partition("\n")[0])
    return os.fsdecode(result.stdout)


def lines(folder: Path, *arguments: str, given: str) -> Iterator[bytes]:
    """For output that may not fit in memory."""
    command, environment = _command(folder, arguments)
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(os.fsencode(given))
        stdin.seek(0)
        with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=environment) as process:
            yield from process.stdout or ()
        if process.returncode:
            stderr.seek(0)
            raise GitFailure(os.fsdecode(stderr.readline()).strip())


def started(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    """For a command that answers each line of its input."""
    command, environment = _command(folder, arguments)
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)


def _command(folder: Path, arguments: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    # A repository's config may name a program as its fsmonitor, which reading its files must not run.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    return command, environment | {"GIT_NO_LAZY_FETCH": "1"}


def _composed(name: str) -> str:
    """On macOS git composes accents that the file system keeps apart."""
    return unicodedata.normalize("NFC", name)
