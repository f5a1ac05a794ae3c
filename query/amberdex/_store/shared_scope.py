"""A scope that several indexes have, as the one segment that a single build of them all would make."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amberdex._format.array import Array
from amberdex._format.manifest import SegmentEntry
from amberdex._format.vocabulary import KINDS, Trait
from amberdex._store.local import Files
from amberdex._store.overlaid import OverlaidSegment
from amberdex._store.segment import Segment


class Member(NamedTuple):
    """A document of one of the indexes."""

    id: str
    session: str
    is_message: bool


def as_one_segment(entry: SegmentEntry, store: Files, segments: list[Segment]) -> Segment:
    """Of a document in several, the first index's copy counts; of a conversation, the longest."""
    chosen = _chosen(store.each(members_of, segments))
    runs: list[tuple[int, int, int]] = []
    for _, part, number in chosen:
        if runs and runs[-1][0] == part and sum(runs[-1][1:]) == number:
            runs[-1] = (part, runs[-1][1], runs[-1][2] + 1)
        else:
            runs.append((part, number, 1))
    whole = OverlaidSegment(entry._replace(order=tuple(runs)), store, segments)
    facts, lengths = whole.facts()
    _mark_openings(facts.traits, [session for session, _, _ in chosen])
    whole.entry = whole.entry._replace(
        documents=len(facts.chunks),
        chunks=len(lengths),
        length=int(lengths.sum(dtype=np.int64)),
        drafts=len(whole.drafts()) if entry.drafts else 0,
    )
    return whole


def members_of(segment: Segment) -> list[Member]:
    sessions, numbers = segment.every("session")
    session_of = dict(zip(numbers.tolist(), sessions, strict=True))
    is_message = (segment.facts()[0].kind == KINDS.index("message")).tolist()
    return [Member(id, session_of.get(number, ""), is_message[number]) for number, id in enumerate(segment.ids())]


def _chosen(parts: list[list[Member]]) -> list[tuple[str, int, int]]:
    """The session, part and number of each document that counts, in a build's order: by session, or else by id."""
    lengths = Counter((each.session, part) for part, own in enumerate(parts) for each in own if each.is_message)
    longest: dict[str, int] = {}
    for (session, part), _ in lengths.most_common():
        longest.setdefault(session, part)
    places: dict[str, tuple[str, str, bool, int, int]] = {}
    for part, own in enumerate(parts):
        for number, (id, session, is_message) in enumerate(own):
            # A memory that only names its session is no copy of the conversation, and follows it.
            is_outside = bool(session) and longest.get(session) != part
            if not (is_message and is_outside):
                places.setdefault(id, (session, "" if session else id, is_outside, part, number))
    return [(session, part, number) for session, _, _, part, number in sorted(places.values())]


def _mark_openings(traits: Array, sessions: list[str]) -> None:
    """A session's first document may be another one than in its own index."""
    opens = np.array([not session or session != before for before, session in pairwise(["", *sessions])])
    traits[~opens] &= ~np.array(Trait.OPENS_CONVERSATION, traits.dtype)
    traits[opens] |= Trait.OPENS_CONVERSATION | Trait.OPENS_THREAD
