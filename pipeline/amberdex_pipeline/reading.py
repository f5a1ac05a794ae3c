"""Files read and cleaned, each on its own, so that any process can do it. One bad file or line never ends a build."""

from pathlib import Path
from typing import NamedTuple

from amberdex_pipeline.clean.fields import clean, clean_title
from amberdex_pipeline.clean.spool import ReadFile, SpoolWriter
from amberdex_pipeline.discover.decision import Decision
from amberdex_pipeline.read import documents_of, format_of
from amberdex_pipeline.read._file import SourceFile
from amberdex_pipeline.report import Report


class Batch(NamedTuple):
    decisions: list[Decision]
    spool: Path
    redact: bool
    drop_archived: bool


def read_batch(batch: Batch) -> list[ReadFile]:
    with batch.spool.open("wb") as stream:
        spool = SpoolWriter(stream)
        return [_read(decision, batch, spool) for decision in batch.decisions]


def _read(decision: Decision, batch: Batch, spool: SpoolWriter) -> ReadFile:
    source, report = decision.source, Report().within(decision.folder)
    redacting, drops_archived = batch.redact or source.redacts, batch.drop_archived or source.drops_archived
    file = SourceFile(decision.path, decision.relative, source, report)
    result = ReadFile(decision, file.conversation, file.workplace, report, batch.spool, format_of(file))
    for document in documents_of(file, result.reader):
        document.archived = document.archived or bool(decision.archived_by)
        if clean(document, file, redacting=redacting):
            result.entries.append(spool.add(document, result, keep=not (document.archived and drops_archived)))
    clean_title(file, redacting=redacting)
    return result
