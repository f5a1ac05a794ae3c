"""A source's commits, each read once. To the rest of the build a commit is a file that never changes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amberdex._errors import InvalidRequest
from amberdex._format.line_marks import packed
from amberdex_pipeline import limits
from amberdex_pipeline.clean.commit_files import path_key
from amberdex_pipeline.clean.fields import clean
from amberdex_pipeline.clean.spool import ChangedFile, ReadFile, SpoolWriter
from amberdex_pipeline.discover.decision import Decision, Outcome, Stamp
from amberdex_pipeline.discover.git import GitFailure
from amberdex_pipeline.discover.logs import Log
from amberdex_pipeline.discover.patterns import SourcePatterns, as_folder
from amberdex_pipeline.document import Document
from amberdex_pipeline.progress import Progress
from amberdex_pipeline.read import _git_log
from amberdex_pipeline.read._file import SourceFile
from amberdex_pipeline.read._written import written_marks
from amberdex_pipeline.remembered_files import RememberedFiles, freeze
from amberdex_pipeline.report import Report
from amberdex_pipeline.workers import Workers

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
    redact: bool


@dataclass
class CommitReading:
    remembered: RememberedFiles
    scratch: Path
    workers: Workers
    progress: Progress
    redact: bool

    def of(self, log: Log, number: int, report: Report) -> list[ReadFile]:
        """Newest first. Only those that are not remembered are read."""
        listed = _listed_commits(log, report)
        recalled = [file if is_unchanged else None for file, is_unchanged in map(self.remembered.recall, listed)]
        new = [decision for decision, file in zip(listed, recalled, strict=True) if not file]
        report.read += len(new)
        if len(new) > 2 * COMMITS_A_BATCH:
            self.workers.start()
        batches = (
            CommitBatch(log, new[n : n + COMMITS_A_BATCH], self.scratch / f"commits-{number}-{n}", self.redact)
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
        return commits


def _listed_commits(log: Log, report: Report) -> list[Decision]:
    """Newest first."""
    source = log.source
    try:
        hashes = _git_log.newest(log, source.max_commits + 1)
    except GitFailure as failure:
        raise _unreadable(log, failure) from None
    if len(hashes) > source.max_commits:
        report.warn(
            f"Only the newest {source.max_commits:,} commits of {source.path} are read. "
            "For more, raise max_commits on the source in amberdex.toml."
        )
    elif log.boundary:
        report.warn(
            f"{log.checkout} is a shallow clone, so its older commits are missing. Run `git fetch --unshallow`."
        )
    if log.is_partial:
        report.warn(
            f"{log.checkout} is a partial clone, so its commits are linked to files but not to lines. "
            "For those, clone it without --filter."
        )
    path = log.checkout / log.within
    folder = path if path.is_dir() else path.parent
    # The stamp changes when the clone gains what a commit lacked.
    return [
        Decision(folder / hash, hash, source, Outcome.READ, stamp=Stamp(1 + (hash in log.boundary), log.is_partial))
        for hash in hashes[: source.max_commits]
    ]


def read_commits(batch: CommitBatch) -> list[ReadFile]:
    log, hashes = batch.log, [decision.relative for decision in batch.commits]
    try:
        messages = {message.hash: message for message in _git_log.messages(log, hashes)}
        # Without its parent, a commit would seem to add every file.
        changed = _changed_files(log, [hash for hash in hashes if hash not in log.boundary])
    except GitFailure as failure:
        raise _unreadable(log, failure) from None
    with batch.spool.open("wb") as stream:
        spool = SpoolWriter(stream)
        return [
            _read(decision, messages[hash], changed.get(hash, []), batch, spool)
            for hash, decision in zip(hashes, batch.commits, strict=True)
        ]


def _read(
    decision: Decision, message: _git_log.Message, changed: list[ChangedFile], batch: CommitBatch, spool: SpoolWriter
) -> ReadFile:
    file = SourceFile(decision.path, decision.relative, decision.source, Report().within(decision.folder))
    result = ReadFile(decision, [file.conversation], file.report, batch.spool, "commit", changed=changed)
    text = _TRAILER.sub("", message.text.replace("\r\n", "\n").strip()).strip()
    if len(text) > limits.COMMIT_MESSAGE_CHARS:
        text = text[: limits.COMMIT_MESSAGE_CHARS].rsplit(maxsplit=1)[0]
        file.report.warn(f"the message is cut to the limit of {limits.COMMIT_MESSAGE_CHARS} characters.", message.hash)
    if len(changed) > limits.LINKS:
        file.report.warn(f"the commit is linked to at most {limits.LINKS} of its files.", message.hash)
    time = None if message.seconds is None or message.seconds > _LAST_SECOND else message.seconds * 1000
    document = Document(message.hash, text or "(no message)", "commit", updated_at=time)
    is_generated = message.is_merge and (not text or _GENERATED.fullmatch(text))
    if not is_generated and clean(document, file, redacting=batch.redact or decision.source.redacts):
        # Only now, since the password in a URL looks like an address.
        document.text = _ADDRESSES.sub("", document.text).strip()
        document.title = document.text.partition("\n")[0].strip()[: limits.TITLE_CHARS]
        result.entries.append(spool.add(document, result, keep=True))
    result.frozen = freeze(result)
    return result


def _changed_files(log: Log, hashes: list[str]) -> dict[str, list[ChangedFile]]:
    changes = _git_log.changes(log, hashes)
    patterns = SourcePatterns(log.source)
    every_path = {change.path for own in changes.values() for change in own}
    admitted = {path for path in every_path if _is_admitted(path, log, patterns)}
    paths = {(hash, c.contents): c.path for hash, own in changes.items() for c in own if c.path in admitted}
    small = [hash for hash, own in changes.items() if len(own) <= limits.MARKED_FILES_A_COMMIT and not log.is_partial]
    marks: dict[str, dict[str, set[str]]] = {}
    for hash, contents, added in _git_log.added_lines(log, small):
        if path := paths.get((hash, contents)):
            marks.setdefault(hash, {})[contents] = written_marks(path, added)
    return {hash: list(_with_marks(own, marks.get(hash, {}), admitted)) for hash, own in changes.items()}


def _with_marks(
    changes: list[_git_log.Change], marks: dict[str, set[str]], admitted: set[str]
) -> Iterator[ChangedFile]:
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


def _unreadable(log: Log, failure: GitFailure) -> InvalidRequest:
    return InvalidRequest(
        f"git cannot read the commits of {log.source.path} ({failure}). Check the repository with `git fsck`, "
        "or build with --no-commits."
    )
