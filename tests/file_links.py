"""The stored rows of an index, which have the links to files."""

from pathlib import Path

from amberdex_pipeline.index.folder import open_for_writing


def records(index):
    """By id, with overlays applied."""
    rows = {}
    with open_for_writing(Path(index), 0) as folder:
        for entry in folder.previous.segments:
            rows |= {row.id: row for row in folder.open(entry).documents(list(range(entry.documents)))}
    return rows
