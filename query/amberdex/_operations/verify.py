"""`verify`: every file whose size, hash or row count is not what the manifest says, and terms made otherwise."""

from amberdex._core.errors import UnusableIndex
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.page import DAMAGE
from amberdex._core.store.corpus import Corpus
from amberdex._core.store.snapshot import Snapshot


def faults_of(snapshot: Snapshot) -> list[str]:
    manifest = snapshot.manifest
    of_file = {file.path: snapshot.store.fault(file, thorough=True) for file in manifest.files()}
    faults = list(of_file.values())
    for entry in manifest.stored:
        if not any(of_file[file.path] for file in entry.files.values()):
            try:
                faults += _of_segment(snapshot, entry)
            except (UnusableIndex, *DAMAGE) as error:
                faults.append(f"The files of {entry.scope} do not fit together: {error}")
    return [fault for fault in (*faults, snapshot.analyzer_fault) if fault]


def _of_segment(snapshot: Snapshot, entry: SegmentEntry) -> list[str]:
    segment, faults = snapshot.open_segment(entry), []
    for table in ("documents", "chunks", "terms", "postings"):
        rows, expected = segment.count_rows(table), getattr(entry, table)
        if rows != expected:
            faults.append(f"{entry.files[table].path} has {rows} rows, not {expected}")
    corpus = Corpus([segment], snapshot.store, snapshot.term_cache)
    if snapshot.manifest.model:
        corpus.open_vectors()
    return faults
