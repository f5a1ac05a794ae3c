"""The conversations that a repository records. Each checkpoint stores one again, and only the fullest is read."""

import hashlib
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from amberdex._core.errors import choices
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.common.report import Report, without_secrets
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.config import Config
from amberdex_pipeline.documents.cleaning import clean
from amberdex_pipeline.documents.read_before import RememberedFiles, freeze
from amberdex_pipeline.documents.reading import close_conversations
from amberdex_pipeline.documents.recorded_paths import make_paths_relative
from amberdex_pipeline.documents.removed import is_removed
from amberdex_pipeline.documents.said_rules import tag_rules
from amberdex_pipeline.documents.spool import ReadFile, SpoolWriter
from amberdex_pipeline.formats import checkpoints, documents_of, git_log
from amberdex_pipeline.formats.checkpoints import Stored, StoredFile
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.git_objects import Blob, BlobReader, blobs_among, files_of
from amberdex_pipeline.sources.decision import Decision, Outcome, Stamp
from amberdex_pipeline.sources.survey import Log, Recording

READER = "checkpoint"
# Where hits say that the transcripts lie. No such folder exists.
_FOLDER = ".entire/checkpoints"
_BYTES_WORTH_WORKERS = 1 << 20
_BYTES_A_BATCH = 8 << 20


class Checkpoint(NamedTuple):
    id: str
    session: str
    # 0 if it is not known.
    time: int


@dataclass
class Recorded:
    """What a repository's checkpoints gave."""

    recording: Recording
    # Those of a session are in the order of their size, the largest first.
    transcripts: list[ReadFile] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    # They have no documents, and are only remembered.
    bookkeeping: list[ReadFile] = field(default_factory=list)


class _Copy(NamedTuple):
    checkpoint: str
    time: int
    # None if the clone lacks any.
    parts: tuple[Blob, ...] | None
    metadata: Blob | None

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts or ())


class _Job(NamedTuple):
    decision: Decision
    session: str
    # The first is read, and the others are compared with it.
    copies: list[_Copy]


class _Batch(NamedTuple):
    recording: Recording
    jobs: list[_Job]
    spool: Path
    config: Config


@dataclass
class CheckpointReading:
    remembered: RememberedFiles
    scratch: Path
    workers: Workers
    progress: Progress
    config: Config

    def of(self, recording: Recording, number: int, report: Report) -> Recorded:
        result, log = Recorded(recording), recording.log
        sessions = self._copies(result, report)
        unread = {session: [copy for copy in own if copy.parts] for session, own in sessions.items()}
        # A checkpoint whose transcript is missing still leads to its session's other copies.
        result.checkpoints = [
            Checkpoint(copy.checkpoint, session, copy.time)
            for session, own in sessions.items()
            for copy in own
            if not copy.parts
        ]
        round = 0
        # Copies under one id can be of several conversations, or redacted differently.
        while jobs := [_job(log, session, own, round) for session, own in unread.items() if own]:
            spools = self.scratch / f"checkpoints-{number}-{round}"
            for job, file in zip(jobs, self._read(recording, jobs, spools, report), strict=True):
                result.transcripts.append(file)
                held = [job.copies[n] for n in (0, *file.holds)]
                result.checkpoints += [Checkpoint(c.checkpoint, s, c.time) for c in held for s in file.sessions]
                unread[job.session] = [copy for copy in job.copies if copy not in held]
            round += 1
        return result

    def _copies(self, result: Recorded, report: Report) -> dict[str, list[_Copy]]:
        """By their session, the largest first."""
        log, tips = result.recording.log, result.recording.tips
        trees = files_of(log, sorted({commit for commit, _ in tips}))
        stored = list(dict.fromkeys(s for tip, id in tips for s in checkpoints.stored_in(trees.get(tip, {}), id)))
        needed = {hash for each in stored for hash in (*each.parts, each.metadata) if hash}
        blobs = blobs_among(log, needed)
        described = self._metadata(log, [blobs[s.metadata] for s in stored if s.metadata in blobs and s.metadata])
        result.bookkeeping += described.values()
        lost_refs = [id or "the branch" for tip, id in tips if tip not in trees]
        incomplete = [s.checkpoint for s in stored if any(h and h not in blobs for h in (*s.parts, s.metadata))]
        if lost_refs or incomplete:
            _warn_of_gaps(log, sorted({*lost_refs, *incomplete}), report)
            result.bookkeeping.append(_awaiting(log, [*sorted(needed - blobs.keys()), *[None] * bool(lost_refs)]))
        unnamed = {s.checkpoint for s in stored if s.metadata in described and not described[s.metadata].sessions}
        if unnamed:
            report.warn(
                f"{len(unnamed):,} checkpoint(s) of {log.checkout} have a metadata.json without a usable session_id "
                f"({choices(sorted(unnamed), 3)}). Their transcripts are read, but may lack links to files."
            )
        sessions: dict[str, list[_Copy]] = {}
        for each in stored:
            about = described[each.metadata].conversations[0] if each.metadata in described else Conversation()
            sessions.setdefault(about.session or each.subagent or each.parts[0][:12], []).append(
                _copy(each, about.ended_at, blobs)
            )
        return {
            session: sorted(own, key=lambda copy: (-copy.size, -copy.time, copy.checkpoint, copy.parts or ()))
            for session, own in sorted(sessions.items())
        }

    def _metadata(self, log: Log, blobs: list[Blob]) -> dict[str | None, ReadFile]:
        """Each as a conversation with its session and time."""
        files: dict[str | None, ReadFile] = {}
        with closing(BlobReader(log)) as reader:
            for blob in dict.fromkeys(blobs):
                decision = _decision(log, blob.hash, Stamp(1))
                file, is_unchanged = self.remembered.recall(decision)
                if not (file and is_unchanged and file.sessions):  # a damaged one may have been restored
                    about = _read_metadata(blob, reader)
                    session = about.session if about.session == without_secrets(about.session) else ""
                    file = ReadFile(decision, [Conversation(session, ended_at=about.time)], Report(), None)
                    file.frozen = freeze(file)
                files[blob.hash] = file
        return files

    def _read(self, recording: Recording, jobs: list[_Job], spools: Path, report: Report) -> list[ReadFile]:
        recalled = [self.remembered.recall(job.decision) for job in jobs]
        new = [job for job, (_, is_unchanged) in zip(jobs, recalled, strict=True) if not is_unchanged]
        report.read += len(new)
        if len(new) > 1 and sum(job.decision.stamp.size for job in new) > _BYTES_WORTH_WORKERS:
            self.workers.start()
        groups: dict[int, list[_Job]] = {}
        size = 0
        for job in new:
            groups.setdefault(size // _BYTES_A_BATCH, []).append(job)
            size += job.decision.stamp.size
        batches = (_Batch(recording, own, Path(f"{spools}-{n}"), self.config) for n, own in groups.items())
        read: list[ReadFile] = []
        with self.progress.counting("Reading", len(new), "recorded conversations") as advance:
            for batch in self.workers.map(read_transcripts, batches):
                read += batch
                advance(len(batch))
        fresh = iter(read)
        files = [file if file and is_unchanged else next(fresh) for file, is_unchanged in recalled]
        for file, job in zip(files, jobs, strict=True):
            file.decision = job.decision  # not the copy that came back from a worker
        return files


def _copy(stored: Stored, time: int, blobs: dict[str, Blob]) -> _Copy:
    parts = tuple(blobs[hash] for hash in stored.parts if hash in blobs)
    return _Copy(
        stored.checkpoint, time, parts if len(parts) == len(stored.parts) else None, blobs.get(stored.metadata or "")
    )


def _job(log: Log, session: str, copies: list[_Copy], round: int) -> _Job:
    """The name stays as the session grows, so that its earlier messages stay as they are."""
    name = f"{session}.{round + 1}.jsonl" if round else f"{session}.jsonl"
    state = int.from_bytes(hashlib.sha256(ascii(copies).encode()).digest()[:8], "big")
    return _Job(_decision(log, name, Stamp(copies[0].size, inode=state)), session, copies)


def _decision(log: Log, name: str, stamp: Stamp) -> Decision:
    path = log.checkout / log.within
    folder = path if path.is_dir() else path.parent
    return Decision(folder / _FOLDER / name, f"{_FOLDER}/{name}", log.source, Outcome.READ, stamp=stamp)


def _awaiting(log: Log, hashes: list[str | None]) -> ReadFile:
    """It makes a refresh notice when an object arrives."""
    result = ReadFile(_decision(log, "missing", Stamp()), [Conversation()], Report(), None)
    result.neighbours = {path: stamp for hash in hashes for path, stamp in git_log.awaited(log, hash).items()}
    result.frozen = freeze(result)
    return result


def _warn_of_gaps(log: Log, names: list[str], report: Report) -> None:
    cause = "is a partial clone" if log.is_partial else "has missing or damaged objects"
    remedy = "Clone it without --filter" if log.is_partial else "See `git fsck`, and restore them"
    report.warn(
        f"{log.checkout} {cause}, so {len(names):,} checkpoint(s) cannot be read whole ({choices(names, 3)}). "
        f"{remedy}; a refresh reads the objects once they are there."
    )


def _read_metadata(blob: Blob, reader: BlobReader) -> checkpoints.Metadata:
    return checkpoints.metadata_of((blob.size <= limits.LINE_CHARS and reader.read(blob)) or b"")


def read_transcripts(batch: _Batch) -> list[ReadFile]:
    results = []
    with batch.spool.open("wb") as stream, closing(BlobReader(batch.recording.log)) as reader:
        spool = SpoolWriter(stream, partial(is_removed, config=batch.config))
        for job in batch.jobs:
            result = ReadFile(job.decision, [Conversation()], Report().within(job.decision.folder), batch.spool, READER)
            _read_transcript(job, result, batch, reader, spool)
            result.report.faults.clear()  # nobody can correct what is in git's history, so --strict must pass
            result.frozen = freeze(result)
            results.append(result)
    return results


def _read_transcript(job: _Job, result: ReadFile, batch: _Batch, reader: BlobReader, spool: SpoolWriter) -> None:
    log, copy, name, report = batch.recording.log, job.copies[0], job.decision.relative, result.report
    if copy.size > limits.RECORDED_BYTES:
        report.skip(name, f"too large in checkpoint {copy.checkpoint}: over {limits.RECORDED_BYTES >> 30} GiB")
        return
    parts = [reader.read(blob) for blob in copy.parts or ()]
    if damaged := [blob.hash for blob, part in zip(copy.parts or (), parts, strict=True) if part is None]:
        report.skip(name, f"damaged in checkpoint {copy.checkpoint}. See `git fsck`")
        result.neighbours = git_log.awaited(log, damaged[0])
        return
    content, whole_format = checkpoints.joined([part or b"" for part in parts], job.session)
    del parts
    # Readers look beside a transcript, and must find nothing there that a commit could have placed.
    place = log.objects / "checkpoints" / f"{job.session}{'.txt' if content.startswith(b'user:') else '.jsonl'}"
    file = StoredFile(
        place, name, log.source, report, result.conversations[0], content=checkpoints.with_lines_apart(content)
    )
    others = enumerate(job.copies[1:], 1)
    result.holds = [n for n, other in others if whole_format or checkpoints.starts_with(content, other.parts or ())]
    if not (format := whole_format or checkpoints.agent_format(file)):
        report.skip(name, f"checkpoint {copy.checkpoint} has no transcript of an agent that this amberdex knows")
        return
    _read_messages(file, format, result, batch, spool)
    about = (job.copies[n].metadata for n in (0, *result.holds))
    committed = {path for blob in about if blob for path in _read_metadata(blob, reader).files}
    for talk in result.conversations:
        make_paths_relative(talk, {path for path in committed if path == without_secrets(path)})


def _read_messages(file: StoredFile, format: str, result: ReadFile, batch: _Batch, spool: SpoolWriter) -> None:
    source, config = file.source, batch.config
    redacting, drops_archived = config.redact or source.redacts, config.archived == "drop" or source.drops_archived
    for document in documents_of(file, format):
        if file.conversation is not result.conversations[-1]:
            result.conversations.append(file.conversation)
        document.private = batch.recording.is_private
        if document.session and clean(document, file, redacting=redacting):
            tag_rules(document, config.removed.rules)
            result.entries.append(spool.add(document, result, keep=not (document.archived and drops_archived)))
    result.entries = [entry for entry in result.entries if not is_removed(entry, config)]
    file.bookmark.is_usable = False
    close_conversations(file, result, redacting=redacting)
