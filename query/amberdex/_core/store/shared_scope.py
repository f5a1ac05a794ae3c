"""A scope that several indexes have, as the segments that a single build of them all would make."""

from itertools import pairwise

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.vocabulary import Trait
from amberdex._core.store.copies import Copy, copies_in, those_that_count
from amberdex._core.store.local import Files
from amberdex._core.store.overlaid import OverlaidSegment
from amberdex._core.store.segment import Segment


def as_one_segment(entry: SegmentEntry, store: Files, owned: list[tuple[int, Segment]]) -> Segment:
    """`owned` has each index's position with its segments of the scope, both live and archived.

    The other side decides only which copies count. Nothing else of it is in the result.
    """
    segments = [segment for _, segment in owned]
    copies = store.each(lambda part: copies_in(segments[part], owned[part][0], part), range(len(owned)))
    counting = those_that_count([copy for own in copies for copy in own], segments)
    chosen = [copy for copy in counting if copy.is_archived == entry.archived]
    if not chosen:
        return Segment(entry._replace(documents=0, chunks=0, length=0, drafts=0, files={}, parts=()), store, 0)
    parts = [part for part, segment in enumerate(segments) if segment.entry.archived == entry.archived]
    whole = OverlaidSegment(entry._replace(order=_runs(chosen, parts)), store, [segments[part] for part in parts])
    facts, lengths = whole.facts()
    _mark_openings(facts.traits, [copy.session for copy in chosen])
    facts.traits[np.array([copy.is_superseded for copy in chosen])] |= Trait.SUPERSEDED
    facts.traits[_named_as_superseded(whole)] |= Trait.SUPERSEDED
    whole.entry = whole.entry._replace(
        documents=len(facts.chunks),
        chunks=len(lengths),
        length=int(lengths.sum(dtype=np.int64)),
        drafts=len(whole.drafts()) if entry.drafts else 0,
    )
    return whole


def _runs(chosen: list[Copy], parts: list[int]) -> tuple[tuple[int, int, int], ...]:
    positions = {part: position for position, part in enumerate(parts)}
    runs: list[tuple[int, int, int]] = []
    for copy in chosen:
        part = positions[copy.part]
        if runs and runs[-1][0] == part and sum(runs[-1][1:]) == copy.number:
            runs[-1] = (part, runs[-1][1], runs[-1][2] + 1)
        else:
            runs.append((part, copy.number, 1))
    return tuple(runs)


def _named_as_superseded(segment: Segment) -> list[int]:
    targets = set(segment.every("supersedes")[0])
    return [n for target in targets for field in ("id", "names") for n in segment.lookup(field, target).tolist()]


def _mark_openings(traits: Array, sessions: list[str]) -> None:
    """A session's first document may be another one than in its own index."""
    opens = np.array([not session or session != before for before, session in pairwise(["", *sessions])])
    traits[~opens] &= ~np.array(Trait.OPENS_CONVERSATION, traits.dtype)
    traits[opens] |= Trait.OPENS_CONVERSATION | Trait.OPENS_THREAD
