"""Which sources ask for commits, and the state of their repositories."""

from pathlib import Path
from typing import NamedTuple

from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.declared import Sources


class Log(NamedTuple):
    """The state of a source's repository. While it is the same, so are the source's commits."""

    source: Source
    checkout: Path
    # The source's path in the repository, or "" for all of it.
    within: str
    head: str
    # The oldest commits of a shallow clone, whose parents are missing.
    boundary: tuple[str, ...]
    # Whether the clone was made to lack old objects.
    is_partial: bool
    objects: Path


def logs_of(sources: Sources, report: Report) -> list[Log]:
    found = []
    for path, group in sorted(sources.at.items()):
        for source in (source for source in group if source.commits):
            try:
                found += _log_of(source, path)
            except git.GitFailure as failure:
                message = (
                    f"The commits of {source.path} cannot be read ({failure}). They need git and a repository. "
                    "To go without them, build with --no-commits, or set commits = false on the source."
                )
                if not source.outer:  # a config that merely lies in a source does not stop the build
                    raise InvalidRequest(message) from None
                report.warn(message, fault=True)
    return found


def _log_of(source: Source, path: Path) -> list[Log]:
    checkout = checkout_at(path)
    if not checkout:
        raise git.GitFailure("it is in no git repository")
    root = checkout.root
    asked = ("rev-parse", "--git-path", "shallow", "--git-path", "objects", "--quiet", "--verify", "HEAD")
    shallow, objects, *head = git.output(root, *asked).strip().split("\n")
    if not head:  # nothing is committed yet
        return []
    boundary = tuple((root / shallow).read_text("ascii").split()) if (root / shallow).is_file() else ()
    promisors = git.output(root, "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$")
    within = "" if path == root else path.relative_to(root).as_posix()
    return [Log(source, root, within, head[0], boundary, bool(promisors), root / objects)]


def head_log(source: Source) -> Path | None:
    """The file that git appends to whenever HEAD moves."""
    checkout = checkout_at(source.path.resolve())
    try:
        return checkout and checkout.root / git.output(checkout.root, "rev-parse", "--git-path", "logs/HEAD").strip()
    except git.GitFailure:  # the build says why
        return None
