"""One conversation can lie in several places: a database and a transcript, or an older and a newer export."""

from amberdex_pipeline.common.report import Report
from amberdex_pipeline.documents.spool import ReadFile
from amberdex_pipeline.formats.document import Conversation


def drop_copies(files: list[ReadFile], report: Report) -> None:
    """The latest whole copy stays. Sources with scopes of their own keep one each."""
    whole = _latest_whole_copies(files)
    for file in files:
        copies = set()
        for talk in file.conversations:
            kept = whole.get(talk.session, {})
            if kept and talk not in kept.values():
                copies.add(talk)
                for original in kept.values():
                    if not original.workplace.directory:
                        original.workplace = talk.workplace
        if copies:
            report.replayed += sum(entry.conversation in copies for entry in file.entries)
            file.entries = [entry for entry in file.entries if entry.conversation not in copies]
            file.conversations = [talk for talk in file.conversations if talk not in copies]


def _latest_whole_copies(files: list[ReadFile]) -> dict[str, dict[str | None, Conversation]]:
    """By session, and then by their source's scope. Of two equally late ones, an archived one wins."""
    archived = {
        entry.conversation: entry.archived for file in files for entry in file.entries if entry.conversation.is_whole
    }
    whole: dict[str, dict[str | None, Conversation]] = {}
    for file in files:
        scope = file.decision.source.scope
        for talk in filter(archived.__contains__, file.conversations):
            rival = whole.setdefault(talk.session, {}).setdefault(scope, talk)
            if (talk.ended_at, archived[talk]) > (rival.ended_at, archived[rival]):
                whole[talk.session][scope] = talk
    return whole
