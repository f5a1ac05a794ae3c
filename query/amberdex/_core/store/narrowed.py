"""Some of the documents of segments, as a segment that holds nothing else."""

import numpy as np

from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.store.local import Files
from amberdex._core.store.overlaid import OverlaidSegment
from amberdex._core.store.segment import Segment


def narrowed(parts: list[Segment], chosen: list[tuple[int, int]], entry: SegmentEntry, store: Files) -> Segment:
    """`chosen` has each document's part and its number there. The result has `entry`, with its own counts."""
    if not chosen:
        return Segment(entry._replace(documents=0, chunks=0, length=0, drafts=0, files={}, parts=()), store, 0)
    whole = OverlaidSegment(entry._replace(order=_runs(chosen)), store, parts)
    facts, lengths = whole.facts()
    whole.entry = whole.entry._replace(
        documents=len(facts.chunks),
        chunks=len(lengths),
        length=int(lengths.sum(dtype=np.int64)),
        drafts=len(whole.drafts()) if entry.drafts else 0,
    )
    return whole


def _runs(chosen: list[tuple[int, int]]) -> tuple[tuple[int, int, int], ...]:
    runs: list[tuple[int, int, int]] = []
    for part, number in chosen:
        if runs and runs[-1][0] == part and sum(runs[-1][1:]) == number:
            runs[-1] = (part, runs[-1][1], runs[-1][2] + 1)
        else:
            runs.append((part, number, 1))
    return tuple(runs)
