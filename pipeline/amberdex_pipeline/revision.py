"""Raise this when the same files give other documents, chunks or tables, so that an upgrade reads and writes all anew.

tests/project/test_promises.py notices when that is due.
"""

REVISION = 4
