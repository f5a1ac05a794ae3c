"""Brings the books' tables up to date."""

from pathlib import Path

from ledger import open_books

for step in sorted(Path("migrations").glob("*.sql")):
    open_books().executescript(step.read_text())
