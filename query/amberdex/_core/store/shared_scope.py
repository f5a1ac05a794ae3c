"""A scope that several indexes have, as the segments that a single build of them all would make."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.vocabulary import KINDS, Trait
from amberdex._core.store.local import Files
from amberdex._core.store.narrowed import narrowed
from amberdex._core.store.segment import Segment


class Copy(NamedTuple):
    """A document of one of the indexes. `part` is its segment's position among those of the scope."""

    id: str
    session: str
    kind: str
    updated_at: int
    is_archived: bool
    is_superseded: bool
    owner: int
    part: int
    number: int


def copies_in(segment: Segment, owner: int = 0, part: int = 0) -> list[Copy]:
    sessions, numbers = segment.every("session")
    session_of = dict(zip(numbers.tolist(), sessions, strict=True))
    facts, is_archived = segment.facts()[0], segment.entry.archived
    superseded = (facts.traits & Trait.SUPERSEDED != 0).tolist()
    columns = zip(segment.ids(), facts.kind.tolist(), facts.updated_at.tolist(), superseded, strict=True)
    # A memory only names the session that it was written in.
    talk = {*(facts.kind == KINDS.index("message")).nonzero()[0].tolist(), *segment.having("role").tolist()}
    session_of = {number: session for number, session in session_of.items() if number in talk}
    return [
        Copy(id, session_of.get(number, ""), KINDS[kind], updated_at, is_archived, is_superseded, owner, part, number)
        for number, (id, kind, updated_at, is_superseded) in enumerate(columns)
    ]


def _those_that_count(copies: list[Copy], segments: list[Segment]) -> list[Copy]:
    """`copies` are in the order of their indexes. The result is in a build's order: by session, or else by id."""
    tellers = _tellers(copies)
    kept: dict[str, Copy] = {}
    for copy in copies:
        if copy.kind != "message" or not copy.session or tellers[copy.session] == copy.owner:
            first = kept.get(copy.id)
            kept[copy.id] = _of_two(first, copy, segments) if first else copy

    def place(copy: Copy) -> tuple[str, str, bool, int, int]:
        # A record with a role that is no message is no copy of the conversation, and follows it.
        is_outside = bool(copy.session) and tellers.get(copy.session) != copy.owner
        return copy.session, "" if copy.session else copy.id, is_outside, copy.part, copy.number

    return sorted(kept.values(), key=place)


def _tellers(copies: list[Copy]) -> dict[str, int]:
    """For each conversation, the index with the longest copy. Of equally long ones, an archived one wins."""
    messages = [copy for copy in copies if copy.kind == "message"]
    lengths = Counter((copy.session, copy.owner) for copy in messages)
    archived = Counter((copy.session, copy.owner) for copy in messages if copy.is_archived)
    tellers: dict[str, int] = {}
    for session, owner in sorted(lengths, key=lambda key: (-lengths[key], -archived[key])):
        tellers.setdefault(session, owner)
    return tellers


def _of_two(first: Copy, later: Copy, segments: list[Segment]) -> Copy:
    """The first index's, unless they differ on whether it is current. Then, as in a build, the newer."""
    is_disputed = first.is_superseded != later.is_superseded and first.kind in ("memory", "note")
    if first.is_archived == later.is_archived and not is_disputed:
        return first
    if first.updated_at != later.updated_at:
        return first if first.updated_at > later.updated_at else later
    if first.is_archived == later.is_archived:
        return first._replace(is_superseded=True)
    # A file can archive its own record, but a copy in another file leaves the live one alone.
    is_one_file = len({segments[copy.part].documents([copy.number])[0].path for copy in (first, later)}) == 1
    return first if first.is_archived == is_one_file else later


def as_one_segment(entry: SegmentEntry, store: Files, owned: list[tuple[int, Segment]]) -> Segment:
    """`owned` has each index's position with its segments of the scope, both live and archived.

    The other side decides only which copies count. Nothing else of it is in the result.
    """
    segments = [segment for _, segment in owned]
    copies = store.each(lambda part: copies_in(segments[part], owned[part][0], part), range(len(owned)))
    counting = _those_that_count([copy for own in copies for copy in own], segments)
    chosen = [copy for copy in counting if copy.is_archived == entry.archived]
    parts = [part for part, segment in enumerate(segments) if segment.entry.archived == entry.archived]
    places = [(parts.index(copy.part), copy.number) for copy in chosen]
    whole = narrowed([segments[part] for part in parts], places, entry, store)
    if chosen:
        traits = whole.facts()[0].traits
        _mark_openings(traits, [copy.session for copy in chosen])
        traits[np.array([copy.is_superseded for copy in chosen])] |= Trait.SUPERSEDED
        traits[_named_as_superseded(whole)] |= Trait.SUPERSEDED
    return whole


def _named_as_superseded(segment: Segment) -> list[int]:
    targets = set(segment.every("supersedes")[0])
    return [n for target in targets for field in ("id", "names") for n in segment.lookup(field, target).tolist()]


def _mark_openings(traits: Array, sessions: list[str]) -> None:
    """A session's first document may be another one than in its own index."""
    opens = np.array([not session or session != before for before, session in pairwise(["", *sessions])])
    traits[~opens] &= ~np.array(Trait.OPENS_CONVERSATION, traits.dtype)
    traits[opens] |= Trait.OPENS_CONVERSATION | Trait.OPENS_THREAD
