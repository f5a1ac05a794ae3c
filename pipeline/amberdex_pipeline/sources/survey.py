"""Every decision about a build's sources, and the state of their repositories, before any file is read."""

import hashlib
import marshal
from pathlib import Path
from typing import NamedTuple

from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.revision import installation
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.sources import git
from amberdex_pipeline.sources.checkpoint_refs import Tip, tips_in
from amberdex_pipeline.sources.decision import NO_STAMP, Decision, Outcome, Stamp
from amberdex_pipeline.sources.declared import Sources, check_sources
from amberdex_pipeline.sources.memory_folders import with_memories
from amberdex_pipeline.sources.repositories import forget_answers
from amberdex_pipeline.sources.walk import decisions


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


class Recording(NamedTuple):
    """The state of a repository's checkpoints."""

    log: Log
    tips: tuple[Tip, ...]
    is_private: bool


def recordings_of(sources: Sources, report: Report) -> list[Recording]:
    """One for a repository: that of a source for which the config names them, or else of the outermost."""
    asking = [(path, source) for path, group in sorted(sources.at.items()) for source in group if source.checkpoints]
    found: dict[Path, Recording] = {}
    for path, source in sorted(asking, key=lambda each: (each[1].has_private_checkpoints, bool(each[1].outer))):
        try:
            for log in (log for log in _log_of(source, path) if log.checkout not in found):
                # A config that merely lies in a subfolder cannot publish the whole repository's conversations.
                is_private = source.is_private or source.has_private_checkpoints or bool(source.outer and log.within)
                found[log.checkout] = Recording(log._replace(head=""), tips_in(log.checkout), is_private)
        except git.GitFailure as failure:
            message = (
                f"The checkpoints of {source.path} cannot be read ({failure}). They need git and a repository. "
                "To go without them, build with --no-checkpoints, or set checkpoints = false on the source."
            )
            if not source.outer:
                raise InvalidRequest(message) from None
            report.warn(message, fault=True)
    if found and not any(recording.tips for recording in found.values()):
        report.warn(
            f"{min(found)} has no checkpoints. A clone gets those that have a ref each only with "
            "`git fetch origin 'refs/entire/checkpoints/*:refs/entire/checkpoints/*'`."
        )
    return list(found.values())


class Survey(NamedTuple):
    sources: Sources
    wanted: list[Decision]
    left_out: list[Decision]
    # What the walk found wrong.
    report: Report
    logs: list[Log]
    recordings: list[Recording]

    def fingerprint(self, config: Config) -> str | None:
        """Equal for two surveys between which no file, rule or setting changed. None if a file is too new to tell."""
        own = [decision for decision in self.wanted if not decision.source.project]  # agents' folders are shared
        if any(decision.stamp.trusted() == NO_STAMP for decision in own):
            return None
        files = marshal.dumps([(d.relative, d.archived_by, d.is_private, *d.stamp) for d in own], 2)
        listed = [(d.relative, d.reason) for d in self.left_out if d.outcome in (Outcome.SKIPPED, Outcome.UNREADABLE)]
        # git's config has the remote, by which the index says which repository it is.
        checkout = config.home and checkout_at(config.home.root)
        remotes = Stamp.of(checkout.shared / "config")[:2] if checkout else None
        settings = (
            installation(),
            remotes,
            config,
            self.sources.at,
            self.sources.scope_mapping,
            self.logs,
            self.recordings,
        )
        return hashlib.sha256(ascii((settings, listed)).encode() + files).hexdigest()[:32]


def survey(config: Config, output: Path) -> Survey:
    check_sources(config, output)
    forget_answers()
    report = Report()
    sources = Sources(config, report)
    decided = with_memories(list(decisions(sources, output, report)), sources)
    wanted = [decision for decision in decided if decision.outcome is Outcome.READ]
    left_out = [decision for decision in decided if decision.outcome is not Outcome.READ]
    return Survey(sources, wanted, left_out, report, logs_of(sources, report), recordings_of(sources, report))
