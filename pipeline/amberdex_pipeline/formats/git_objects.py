"""Files in git's object store, as far as a clone has them. Nothing is fetched or checked out."""

import subprocess
from contextlib import suppress
from functools import partial
from hashlib import sha1, sha256
from typing import NamedTuple

from amberdex_pipeline.formats import git_log
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.survey import Log

_SHA1_DIGITS = 40


class Blob(NamedTuple):
    hash: str
    size: int

    def has_content(self, content: memoryview) -> bool:
        """Known from its hash, without reading it."""
        return len(content) == self.size and _object_hash(b"blob", content, like=self.hash) == self.hash


def files_of(log: Log, commits: list[str]) -> dict[str, dict[str, str]]:
    """Each commit's regular files, with their blobs. One that lacks a tree is left out."""
    return git_log.as_far_as_possible(partial(_files_of, log), commits)[0]


def _files_of(log: Log, commits: list[str]) -> dict[str, dict[str, str]]:
    listed = git_log.output(log, "rev-list", "--no-walk", "--format=%H %T", "--stdin", hashes=commits)
    trees = dict(line.split() for line in listed.splitlines() if not line.startswith("commit "))
    # Unlike ls-tree, one comparison with the empty tree lists any number of trees.
    empty = _object_hash(b"tree", memoryview(b""), like=commits[0])
    pairs = [f"{empty} {tree}" for tree in set(trees.values())]
    files: dict[str, dict[str, str]] = {tree: {} for tree in trees.values()}
    own: dict[str, str] = {}
    for line in git_log.output(log, "diff-tree", "--stdin", "-r", "--raw", "--no-renames", hashes=pairs).split("\n"):
        if line.startswith(":000000 100"):
            facts, _, path = line.partition("\t")
            own[path] = facts.split()[3]
        elif line.startswith(empty):
            own = files[line.split()[1]]
    return {commit: files[tree] for commit, tree in trees.items()}


def blobs_among(log: Log, hashes: set[str]) -> dict[str, Blob]:
    """Those that the clone has."""

    def sized(some: list[str]) -> dict[str, Blob]:
        lines = git_log.output(log, "cat-file", "--batch-check", hashes=sorted(git_log.present(log, some))).splitlines()
        return {row[0]: Blob(row[0], int(row[2])) for row in map(str.split, lines) if row[1] == "blob"}

    return git_log.as_far_as_possible(sized, sorted(hashes))[0]


class BlobReader:
    """One `cat-file` for many blobs, started when the first is needed."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, blob: Blob) -> bytes | None:
        """None if it is damaged."""
        self._process = self._process or git.started(self._log.checkout, *git_log.SETTINGS, "cat-file", "--batch")
        asking, answers = self._process.stdin, self._process.stdout
        assert asking
        assert answers
        with suppress(OSError):
            asking.write(f"{blob.hash}\n".encode())
            asking.flush()
            if answers.readline() == f"{blob.hash} blob {blob.size}\n".encode():
                content = answers.read(blob.size)
                if answers.read(1) == b"\n":
                    return content
        self.close()  # git ends at a damaged object
        return None

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
        self._process = None


def _object_hash(kind: bytes, content: memoryview, *, like: str) -> str:
    digest = (sha1 if len(like) == _SHA1_DIGITS else sha256)(b"%s %d\0" % (kind, len(content)), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()
