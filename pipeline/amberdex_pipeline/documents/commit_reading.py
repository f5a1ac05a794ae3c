"""A source's commits, each read once. To the rest of the build a commit is a file that never changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from amberdex._core.format.line_marks import packed
from amberdex._core.format.vocabulary import CHECKPOINT_TAG
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.config.settings import Config
from amberdex_pipeline.documents.cleaning import clean
from amberdex_pipeline.documents.file_links import path_key
from amberdex_pipeline.documents.read_before import RememberedFiles, freeze
from amberdex_pipeline.documents.removed import is_removed
from amberdex_pipeline.documents.spool import ChangedFile, ReadFile, SpoolWriter
from amberdex_pipeline.formats import git_log
from amberdex_pipeline.formats.checkpoints import checkpoints_named
from amberdex_pipeline.formats.document import Conversation, Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.written_lines import written_marks
from amberdex_pipeline.sources.decision import Decision, Outcome, Stamp
from amberdex_pipeline.sources.git import GitFailure
from amberdex_pipeline.sources.patterns import SourcePatterns, as_folder
from amberdex_pipeline.sources.survey import Log

COMMITS_A_BATCH = 200
_LAST_SECOND = 253_402_300_799  # of the year 9999
_ADDRESS = r"<[^<>\s@]{1,100}@[^<>\s]{1,200}>|(?<![\w.+-])[\w.+-]{1,100}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"
_ADDRESSES = re.compile(rf" ?(?:{_ADDRESS})")
_TRAILER = re.compile(r"\n(?:[\w-]{1,40}-by|cc|author|from): [^\n]{0,400}(?=\n|$)", re.IGNORECASE)
# What git writes for a merge: one line, and perhaps the conflicts.
_GENERATED = re.compile(
    r"Merge (?:(?:remote-tracking |remote )?branch(?:es)?|pull request|tags?|commit|\S+ into|\S+$)[^\n]*"
    r"(?:\n(?:#[^\n]*|Conflicts:|\t[^\n]*|))*"
)


class CommitBatch(NamedTuple):
    log: Log
    commits: list[Decision]
    spool: Path
    config: Config


@dataclass
class CommitReading:
    remembered: RememberedFiles
    scratch: Path
    workers: Workers
    progress: Progress
    config: Config

    def of(self, log: Log, number: int, report: Report) -> list[ReadFile]:
        """Newest first. Only those that are not remembered are read."""
        listed, missing = _listed_commits(log, report)
        recalled = [file if is_unchanged else None for file, is_unchanged in map(self.remembered.recall, listed)]
        new = [decision for decision, file in zip(listed, recalled, strict=True) if not file]
        report.read += len(new)
        if len(new) > 2 * COMMITS_A_BATCH:
            self.workers.start()
        batches = (
            CommitBatch(log, new[n : n + COMMITS_A_BATCH], self.scratch / f"commits-{number}-{n}", self.config)
            for n in range(0, len(new), COMMITS_A_BATCH)
        )
        read: list[ReadFile] = []
        with self.progress.counting("Reading", len(new), "commits") as advance:
            for batch in self.workers.map(read_commits, batches):
                read += batch
                advance(len(batch))
        fresh = iter(read)
        commits = [file or next(fresh) for file in recalled]
        for commit, decision in zip(commits, listed, strict=True):
            commit.decision = decision  # not the copy that came back from a worker
        _warn_of_gaps(log, commits, missing, report)
        return commits + [_awaiting(log, hash) for hash in missing]


def _listed_commits(log: Log, report: Report) -> tuple[list[Decision], list[str]]:
    """Newest first, and the commits that the clone lacks."""
    source = log.source
    missing: list[str] = []
    try:
        hashes = git_log.newest(log, source.max_commits + 1)
    except GitFailure:
        hashes, missing = git_log.reachable(log, source.max_commits + 1)
    if len(hashes) > source.max_commits:
        report.warn(
            f"Only the newest {source.max_commits:,} commits of {source.path} are read. "
            "For more, raise max_commits on the source in amberdex.toml."
        )
    elif log.boundary:
        report.warn(
            f"{log.checkout} is a shallow clone, so its older commits are missing. Run `git fetch --unshallow`."
        )
    return [_decision(log, hash) for hash in hashes[: source.max_commits]], missing


def _decision(log: Log, hash: str) -> Decision:
    path = log.checkout / log.within
    folder = path if path.is_dir() else path.parent
    # The stamp changes when a shallow clone gains the commit's parents.
    return Decision(folder / hash, hash, log.source, Outcome.READ, stamp=Stamp(1 + (hash in log.boundary)))


def _awaiting(log: Log, hash: str) -> ReadFile:
    """It has no document, and makes a refresh notice when the commit arrives."""
    decision = replace(_decision(log, hash), stamp=Stamp())
    result = ReadFile(decision, [Conversation()], Report(), None, neighbours=git_log.awaited(log, hash))
    result.frozen = freeze(result)
    return result


def _warn_of_gaps(log: Log, commits: list[ReadFile], missing: list[str], report: Report) -> None:
    incomplete = [commit for commit in commits if commit.neighbours]
    gaps = {
        "linked to files but not to lines": [c.decision.relative for c in incomplete if c.changed],
        "linked to no files": [c.decision.relative for c in incomplete if c.entries and not c.changed],
        "left out": [c.decision.relative for c in incomplete if not (c.entries or c.changed)],
        "left out, with all that only they lead to": missing,
    }
    cause = "is a partial clone" if log.is_partial else "has missing or damaged objects"
    remedy = "Clone it without --filter" if log.is_partial else "See `git fsck`, and restore them"
    for loss, hashes in gaps.items():
        if hashes:
            named = ", ".join(hash[:12] for hash in hashes[:3]) + ", ..." * (len(hashes) > 3)
            report.warn(
                f"{log.checkout} {cause}, so {len(hashes):,} commit(s) are {loss} ({named}). "
                f"{remedy}; a refresh reads the objects once they are there."
            )


def read_commits(batch: CommitBatch) -> list[ReadFile]:
    log, hashes = batch.log, [decision.relative for decision in batch.commits]
    messages, _ = git_log.as_far_as_possible(lambda some: {m.hash: m for m in git_log.messages(log, some)}, hashes)
    # Without its parent, a commit would seem to add every file.
    changed, lacking = _changed_files(log, [hash for hash in messages if hash not in log.boundary])
    lacking |= {hash: hash for hash in hashes if hash not in messages}
    results = []
    with batch.spool.open("wb") as stream:
        spool = SpoolWriter(stream, partial(is_removed, config=batch.config))
        for hash, decision in zip(hashes, batch.commits, strict=True):
            file = SourceFile(decision.path, hash, decision.source, Report().within(decision.folder))
            result = ReadFile(decision, [file.conversation], file.report, batch.spool, "commit")
            result.changed = changed.get(hash, [])
            if hash in lacking:
                result.neighbours = git_log.awaited(log, lacking[hash])
            if hash in messages and _is_of_the_source(log, messages[hash], result):
                _read_message(messages[hash], file, result, batch, spool)
            result.frozen = freeze(result)
            results.append(result)
    return results


def _is_of_the_source(log: Log, message: git_log.Message, commit: ReadFile) -> bool:
    """One whose files are not known may have changed only what the source leaves out."""
    source = log.source
    if commit.changed or message.is_merge or message.hash in log.boundary:
        return True
    return not (log.within or (commit.neighbours and (source.include or source.exclude or source.archive)))


def _read_message(
    message: git_log.Message, file: SourceFile, result: ReadFile, batch: CommitBatch, spool: SpoolWriter
) -> None:
    text = _TRAILER.sub("", message.text.replace("\r\n", "\n").strip()).strip()
    if len(text) > limits.COMMIT_MESSAGE_CHARS:
        text = text[: limits.COMMIT_MESSAGE_CHARS].rsplit(maxsplit=1)[0]
        file.report.warn(f"the message is cut to the limit of {limits.COMMIT_MESSAGE_CHARS} characters.", message.hash)
    if len(result.changed) > limits.LINKS:
        file.report.warn(f"the commit is linked to at most {limits.LINKS} of its files.", message.hash)
    time = None if message.seconds is None or message.seconds > _LAST_SECOND else message.seconds * 1000
    document = Document(message.hash, text or "(no message)", "commit", updated_at=time)
    is_generated = message.is_merge and (not text or _GENERATED.fullmatch(text))
    if not is_generated and clean(document, file, redacting=batch.config.redact or file.source.redacts):
        # Only now, since the password in a URL looks like an address.
        document.text = _ADDRESSES.sub("", document.text).strip()
        document.title = document.text.partition("\n")[0].strip()[: limits.TITLE_CHARS]
        if file.source.checkpoints:
            document.tags = [CHECKPOINT_TAG + id for id in checkpoints_named(message.text)[: limits.TAGS]]
        entry = spool.add(document, result, keep=True)
        result.entries = [] if is_removed(entry, batch.config) else [entry]


def _changed_files(log: Log, hashes: list[str]) -> tuple[dict[str, list[ChangedFile]], dict[str, str | None]]:
    """Also the commits that lack an object, each with that object if it is known."""
    with suppress(GitFailure):
        return _with_lines(log, hashes), {}
    names, unknown = git_log.as_far_as_possible(partial(git_log.changes, log, reads_contents=False), hashes)
    blobs = git_log.missing_blobs(log, names)
    whole, failed = git_log.as_far_as_possible(partial(_with_lines, log), [h for h in names if h not in blobs])
    admitted = _admitted(log, names)
    bare = {hash: list(_with_marks(own, {}, admitted)) for hash, own in names.items()}
    return bare | whole, {hash: blobs.get(hash) for hash in (*unknown, *failed, *blobs)}


def _admitted(log: Log, changes: dict[str, list[git_log.Change]]) -> set[str]:
    patterns = SourcePatterns(log.source)
    every_path = {change.path for own in changes.values() for change in own}
    return {path for path in every_path if _is_admitted(path, log, patterns)}


def _with_lines(log: Log, hashes: list[str]) -> dict[str, list[ChangedFile]]:
    changes = git_log.changes(log, hashes)
    admitted = _admitted(log, changes)
    paths = {(hash, c.contents): c.path for hash, own in changes.items() for c in own if c.path in admitted}
    small = [hash for hash, own in changes.items() if len(own) <= limits.MARKED_FILES_A_COMMIT]
    marks: dict[str, dict[str, set[str]]] = {}
    for hash, contents, added in git_log.added_lines(log, small):
        if path := paths.get((hash, contents)):
            marks.setdefault(hash, {})[contents] = written_marks(path, added)
    return {hash: list(_with_marks(own, marks.get(hash, {}), admitted)) for hash, own in changes.items()}


def _with_marks(changes: list[git_log.Change], marks: dict[str, set[str]], admitted: set[str]) -> Iterator[ChangedFile]:
    sample = set(sorted(set().union(*marks.values()))[: limits.MARKS_A_COMMIT])
    for path, old, contents in changes:
        own = packed(marks.get(contents, set()) & sample) if path in admitted else None
        yield path_key(path), path_key(old) if old else None, own


def _is_admitted(path: str, log: Log, patterns: SourcePatterns) -> bool:
    """By the source's patterns, which judge each folder on the way to a file."""
    root, parts = as_folder(log.checkout), path.split("/")
    depth = len(log.within.split("/")) if log.within else 0
    folders = (f"{root}{'/'.join(parts[:end])}/" for end in range(depth + 1, len(parts)))
    return not any(map(patterns.rejection, (*folders, root + path))) and not patterns.archiving(root + path)
