"""What is withdrawn when a user goes back, and what returns when they go on with it after all."""

from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.events import Redo, Undo


def undo(event: Undo, file: SourceFile) -> None:
    talk, bookmark = file.conversation, file.bookmark
    first = f"{talk.session}:{event.since}"

    def is_undone(id: str, line: int) -> bool:
        return line >= event.line if event.line else id == first or id.startswith(f"{first}:")

    start = next((number for number, (id, line, *_) in enumerate(bookmark.told) if is_undone(id, line)), None)
    if start is None:
        return
    undone, bookmark.told = bookmark.told[start:], bookmark.told[:start]
    opener, _, _, bookmark.request, touched = undone[0]
    standing = {id for id, *_ in bookmark.told}  # an agent may write an earlier entry again
    bookmark.undone[event.since] = [id for id, *_ in undone if id not in standing]
    talk.withdrawn += bookmark.undone[event.since]
    # What was told once may be told again.
    for seen in (bookmark.errors, bookmark.commands, bookmark.plans_and_reports):
        seen.difference_update(mark for _, _, mark, *_ in undone)
    bookmark.steps, bookmark.plan, bookmark.refused_plan = set(), None, None
    # After a go-ahead, files count for the request before it, which still stands.
    ids = set(bookmark.undone[event.since])
    talk.touches[touched:] = [(id if id in ids else opener, path, marks) for id, path, marks in talk.touches[touched:]]


def redo(event: Redo, file: SourceFile) -> None:
    returning = set(file.bookmark.undone.pop(event.since, ()))
    file.conversation.withdrawn = [id for id in file.conversation.withdrawn if id not in returning]
