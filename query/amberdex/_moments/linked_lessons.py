"""What `related` says of a file, where this machine did not build the index and so has no rows of it."""

from collections.abc import Iterable
from pathlib import Path

from amberdex._core.errors import NotFound
from amberdex._core.format.citations import SUPERSEDED, overlap, span_of
from amberdex._moments.event import Opened
from amberdex._moments.lesson import Lesson
from amberdex._moments.occasion import Occasion
from amberdex._results import RelatedEntry

_RELATIONS = ["mentioned_by", "edited_in"]
_LINKS_READ = 10
_CITES = "cites "


def linked_lessons(occasion: Occasion, path: str, file: Path, opened: Opened) -> Iterable[Lesson]:
    event, index, scopes = occasion.event, occasion.index, occasion.scopes
    try:
        found = index.related(
            path, scopes=scopes, include_global=occasion.include_global, relations=_RELATIONS, limit=_LINKS_READ
        )
    except NotFound:
        return
    occasion.warn(found.warnings)
    for entry in sorted(found.entries, key=lambda entry: _order(entry, opened)):
        day = (entry.updated_local or "")[:10]
        if entry.reason.startswith(_CITES) or entry.kind == "memory":
            if not entry.reason.endswith(SUPERSEDED):
                yield Lesson(entry.id, entry.path, day, entry.snippet, is_memory=True, fault=entry.overtaken)
        elif entry.reason.startswith("wrote") and entry.session != event.session:
            text, asked = (entry.reply, entry.snippet) if entry.reply else (entry.snippet, "")
            yield Lesson(entry.id, None, day, text, asked, fault=entry.overtaken, correction=entry.correction)


def _order(entry: RelatedEntry, opened: Opened) -> int:
    """Memories that cite the lines at hand, the whole file, or other lines; those that name it; and the rest."""
    if not entry.reason.startswith(_CITES):
        return 3 if entry.kind == "memory" else 4
    cited = span_of(entry.reason.rpartition(":")[2])
    return 1 if cited is None else 0 if overlap(cited, (opened.first_line, opened.last_line or cited[1])) else 2
