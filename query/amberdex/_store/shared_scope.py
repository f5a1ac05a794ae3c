"""A scope that several indexes have, as the one segment that a single build of them all would make."""

import numpy as np

from amberdex._format.manifest import SegmentEntry
from amberdex._store.local import Files
from amberdex._store.overlaid import OverlaidSegment
from amberdex._store.segment import Segment

# What a build orders documents by: the session, and without one the id.
_Place = tuple[str, str]


def as_one_segment(entry: SegmentEntry, store: Files, segments: list[Segment]) -> Segment:
    """Of a document in several, the first index's copy counts; of a conversation, the longest."""
    chosen: dict[_Place, tuple[int, range]] = {}
    for part, places in enumerate(store.each(_places, segments)):
        for place, documents in places.items():
            if place not in chosen or len(documents) > len(chosen[place][1]):
                chosen[place] = (part, documents)
    runs: list[tuple[int, int, int]] = []
    for part, documents in map(chosen.__getitem__, sorted(chosen)):
        if runs and runs[-1][0] == part and sum(runs[-1][1:]) == documents.start:
            runs[-1] = (part, runs[-1][1], runs[-1][2] + len(documents))
        else:
            runs.append((part, documents.start, len(documents)))
    whole = OverlaidSegment(entry._replace(order=tuple(runs)), store, segments)
    facts, lengths = whole.facts()
    whole.entry = whole.entry._replace(
        documents=len(facts.chunks),
        chunks=len(lengths),
        length=int(lengths.sum(dtype=np.int64)),
        drafts=len(whole.drafts()) if entry.drafts else 0,
    )
    return whole


def _places(segment: Segment) -> dict[_Place, range]:
    """A session's documents are adjacent."""
    sessions, numbers = segment.every("session")
    session_of = dict(zip(numbers.tolist(), sessions, strict=True))
    places: dict[_Place, range] = {}
    for number, id in enumerate(segment.ids()):
        place = (session_of[number], "") if number in session_of else ("", id)
        places[place] = range(places[place].start if place in places else number, number + 1)
    return places
