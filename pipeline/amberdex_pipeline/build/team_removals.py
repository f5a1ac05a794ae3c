"""What `remove` took out stays out of the copy of the team's index. Its files are the team's, so it is only hidden."""

from amberdex._core.format.documents import DocumentRow
from amberdex._core.format.manifest import Manifest, SegmentEntry, compose_manifest
from amberdex._core.store.local import FolderFiles
from amberdex._core.store.narrowed import narrowed
from amberdex_pipeline.build.file_history import note_history
from amberdex_pipeline.documents.removed import goes_with, stored_marks
from amberdex_pipeline.index.folder import IndexFolder, open_for_writing
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.project.team import fetched_copies

_WAIT_SECONDS = 120


def team_documents(project: Project) -> list[DocumentRow]:
    copies = map(IndexFolder, fetched_copies(project))
    return [row for copy in copies if copy.previous for entry in copy.previous.segments for row in _rows(copy, entry)]


def hide_removed(project: Project) -> None:
    """Without asking the origin."""
    for folder in fetched_copies(project):
        with open_for_writing(folder, _WAIT_SECONDS) as copy:
            if copy.previous:
                copy.commit(without_removed(copy.previous, copy, project))
                note_history(folder)


def without_removed(manifest: Manifest, copy: IndexFolder, project: Project) -> Manifest:
    if not project.record.removals:
        return manifest
    segments = [kept for entry in manifest.segments if (kept := _remaining(entry, copy, project)).documents]
    analysis = (manifest.stemmer, manifest.fingerprint, manifest.synonyms)
    drafting = manifest.drafting if any(segment.drafts for segment in segments) else None
    return compose_manifest(*analysis, manifest.model, None, drafting, segments, repositories=manifest.repositories)


def _remaining(entry: SegmentEntry, copy: IndexFolder, project: Project) -> SegmentEntry:
    removed = project.removed()
    sessions, marks = removed.sets

    def is_removed(row: DocumentRow) -> bool:
        path = row.location or row.path
        is_in_place = bool(path and any(map((project.root / path).is_relative_to, removed.paths)))
        return is_in_place or goes_with(row, sessions) or not marks.isdisjoint(stored_marks(row))

    runs = entry.order or ((0, 0, entry.documents),)
    places = [(part, number) for part, first, count in runs for number in range(first, first + count)]
    chosen = [place for place, row in zip(places, _rows(copy, entry), strict=True) if not is_removed(row)]
    if len(chosen) == entry.documents:
        return entry
    parts = list(map(copy.open, entry.stored))
    return narrowed(parts, chosen, entry._replace(files={}, parts=entry.stored), FolderFiles(copy.path)).entry


def _rows(copy: IndexFolder, entry: SegmentEntry) -> list[DocumentRow]:
    return copy.open(entry).documents(range(entry.documents))
