"""The fields that a hit, a document and a pack entry have in common."""

from typing import Any

from amberdex._format.tables import DocumentRow, to_iso
from amberdex._store.segment import Segment


def describe(segment: Segment, row: DocumentRow) -> dict[str, Any]:
    return {
        "id": row.id,
        "scope": segment.entry.scope,
        "kind": row.kind,
        "title": row.title,
        "path": row.path,
        "tags": row.tags.copy(),
        "status": row.status,
        "archived": segment.entry.archived,
        "updated_at": to_iso(row.updated_at),
        "session": row.session,
        "role": row.role,
        "language": row.language,
    }
