"""Files read and cleaned, each on its own, so that any process can do it. One bad file or line never ends a build."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Config
from amberdex_pipeline.documents.cleaning import clean, clean_title
from amberdex_pipeline.documents.read_before import digest_of, freeze, thaw
from amberdex_pipeline.documents.removed import is_forgotten, is_removed
from amberdex_pipeline.documents.said_rules import tag_rules
from amberdex_pipeline.documents.spool import ReadFile, SpoolWriter, steady_id_of
from amberdex_pipeline.formats import documents_of, format_of
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.sources.decision import Decision, Stamp
from amberdex_pipeline.sources.directories import Workplace
from amberdex_pipeline.sources.namesakes import is_stand_in
from amberdex_pipeline.sources.repositories import Location, is_of_project

_BLOCK = 1 << 20


class Batch(NamedTuple):
    # Each with what it gave when it was last read, if that has a bookmark.
    files: list[tuple[Decision, bytes | None]]
    spool: Path
    config: Config
    # The repositories of directories that may be gone by now.
    directories: dict[str, Location]


def read_batch(batch: Batch) -> list[ReadFile]:
    with batch.spool.open("wb") as stream:
        spool = SpoolWriter(stream, partial(is_removed, config=batch.config))
        return [_read(decision, frozen, batch, spool) for decision, frozen in batch.files]


def _read(decision: Decision, frozen: bytes | None, batch: Batch, spool: SpoolWriter) -> ReadFile:
    source, report = decision.source, Report().within(decision.folder)
    redacting, drops_archived = (
        batch.config.redact or source.redacts,
        batch.config.archived == "drop" or source.drops_archived,
    )
    file = SourceFile(decision.path, decision.relative, source, report)
    if (project := source.project) and not source.is_history:
        file.wants = lambda place: is_of_project(place, project, batch.directories, source.aliases)
    result = ReadFile(decision, [file.conversation], report, batch.spool, format_of(file))
    result.neighbours = file.neighbours
    if frozen:
        _resume(thaw(frozen, decision), file, result)
    for document in documents_of(file, result.reader):
        if not result.entries and not file.wants(file.workplace):
            break
        if file.conversation is not result.conversations[-1]:
            result.conversations.append(file.conversation)
        document.archived = document.archived or bool(decision.archived_by)
        is_agent_s = file.may_be_transcript or bool(file.conversation.session) or file.workplace != Workplace()
        document.private = source.is_private or decision.is_private or (source.is_outside and is_agent_s)
        if clean(document, file, redacting=redacting):
            if batch.config.removed.forgotten and not document.replay_key:
                document.archived |= is_forgotten(decision.path, steady_id_of(document, result), batch.config)
            tag_rules(document, batch.config.removed.rules)
            result.entries.append(spool.add(document, result, keep=not (document.archived and drops_archived)))
    if file.is_store or file.wants(file.workplace):
        result.entries = [entry for entry in result.entries if not is_removed(entry, batch.config)]
        close_conversations(file, result, redacting=redacting)
        if source.project and (result.entries or not file.is_store):
            result.gave = digest_of(result)
    else:
        result = ReadFile.of_another_project(decision, file.neighbours)
        if is_stand_in(file.workplace.directory):  # a copy that was kept before the doubt arose stays out too
            result.conversations = [Conversation(workplace=Workplace(file.workplace.directory))]
            result.gave = digest_of(result)
    result.frozen = freeze(result)
    return result


def close_conversations(file: SourceFile, result: ReadFile, *, redacting: bool) -> None:
    result.conversations = [talk for talk in result.conversations if file.wants(talk.workplace)]
    wanted = set(result.conversations)
    result.entries = [entry for entry in result.entries if entry.conversation in wanted]
    kept = {entry.conversation for entry in result.entries if entry.is_kept}
    for conversation in result.conversations:
        clean_title(conversation, file, redacting=redacting)
        if conversation not in kept:  # nothing of what is dropped may stay
            conversation.title, conversation.touches = None, []
    if kept:
        _place_bookmark(file, result)


def _resume(earlier: ReadFile, file: SourceFile, result: ReadFile) -> None:
    """Go on from the bookmark, if the file has only grown."""
    bookmark = earlier.bookmark
    is_alike = result.reader == earlier.reader and result.reader and file.encoding == "utf-8"
    if bookmark and is_alike and _hash_of_lines(file.path, bookmark.offset) == bookmark.hash:
        file.bookmark = bookmark
        result.conversations, file.conversation = earlier.conversations, earlier.conversations[-1]
        result.report.absorb(earlier.report)
        result.entries = earlier.entries
        for entry in result.entries:
            entry.file = result


def _place_bookmark(file: SourceFile, result: ReadFile) -> None:
    """Only in a transcript that was read without a problem, to the end of a line, and that stood still meanwhile."""
    stamp, report = result.decision.stamp, result.report
    if file.bookmark.is_usable and file.is_streamed and not (report.skipped or report.warnings):
        digest = _hash_of_lines(file.path, stamp.size)
        if digest and Stamp.of(file.path) == stamp:
            result.bookmark = file.bookmark
            result.bookmark.offset, result.bookmark.hash = stamp.size, digest


def _hash_of_lines(path: Path, size: int) -> bytes | None:
    """Of the file's first bytes, if they end a line. Hashing is hundreds of times as fast as reading messages."""
    digest, block = hashlib.sha256(), b""
    with suppress(OSError), path.open("rb") as stream:
        while size and (block := stream.read(min(size, _BLOCK))):
            digest.update(block)
            size -= len(block)
    return digest.digest() if not size and block.endswith(b"\n") else None
