"""Private documents of any kind, anywhere in a segment."""

from amberdex_pipeline.documents.spool import SpoolWriter


def mark_private(monkeypatch):
    """From here on, a document is private if and only if its file is in a folder named `private`."""
    add = SpoolWriter.add

    def add_marked(self, document, file, **options):
        document.private = "private" in file.decision.relative.split("/")[:-1]
        return add(self, document, file, **options)

    monkeypatch.setattr(SpoolWriter, "add", add_marked)
