"""What a build does about a segment: keep it, give it an overlay, or write it whole."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from amberdex._core.format.chunks import NewChunk
from amberdex._core.format.documents import NewDocument
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.vocabulary import DIGEST_BYTES
from amberdex_pipeline.documents.settle import SegmentKey
from amberdex_pipeline.documents.spool import Entry
from amberdex_pipeline.index.folder import IndexFolder

# Overlays are folded in when they, and what they replace, pass this share of the base. A few chunks are always allowed.
OVERLAY_SHARE = 0.1
SMALL_CHUNKS = 256
_MOST_RUNS = 2000
_BYTES_A_CHUNK = 500
_DOCUMENTS_AT_ONCE = 64


class Stored(NamedTuple):
    """A document that a part of the last build has, just as it is wanted."""

    part: int
    number: int


class Plan(NamedTuple):
    """The segment will be the `kept` parts, and one more of the `written` documents, in `order`."""

    key: SegmentKey
    input: str
    previous: "Earlier | None"
    kept: tuple[SegmentEntry, ...]
    written: list[Entry | Stored]
    order: tuple[tuple[int, int, int], ...]


class Earlier:
    """The documents of an intact segment, which need no reading or parsing to be written again."""

    def __init__(self, segment: SegmentEntry, folder: IndexFolder) -> None:
        self.parts = segment.stored
        self._segments = [folder.open(part) for part in self.parts]
        self._first_chunks = [[0, *own.document_table.facts().chunks.cumsum().tolist()] for own in self._segments]

    def by_digest(self) -> dict[bytes, Stored]:
        return {
            digest: Stored(part, number)
            for part, segment in enumerate(self._segments)
            for number, digest in enumerate(segment.document_table.digests().view(f"V{DIGEST_BYTES}").tolist())
        }

    def chunk_count(self, place: Stored) -> int:
        starts = self._first_chunks[place.part]
        return starts[place.number + 1] - starts[place.number]

    def read(self, places: list[Stored]) -> Iterator[tuple[NewDocument, list[NewChunk]]]:
        for part, first, count in runs_of(places):
            segment, starts = self._segments[part], self._first_chunks[part]
            for start in range(first, first + count, _DOCUMENTS_AT_ONCE):
                stop = min(start + _DOCUMENTS_AT_ONCE, first + count)
                chunks = segment.chunk_table.read_whole(range(starts[start], starts[stop]))
                for number, document in enumerate(segment.document_table.read_whole(start, stop), start):
                    yield document, chunks[starts[number] - starts[start] : starts[number + 1] - starts[start]]


def plan_unchanged(segment: SegmentEntry) -> Plan:
    order = segment.order or ((0, 0, segment.documents),)
    return Plan(SegmentKey(segment.scope, segment.archived), segment.input, None, segment.stored, [], order)


def plan_change(
    key: SegmentKey, input: str, wanted: dict[bytes, Entry], earlier: Earlier | None, *, may_overlay: bool
) -> Plan:
    """`wanted` has the segment's documents in order, by their digests."""
    stored = earlier.by_digest() if earlier else {}
    documents: list[Entry | Stored] = [stored.get(digest, entry) for digest, entry in wanted.items()]
    plan = _plan(
        key, input, earlier, documents, _parts_worth_keeping(documents, earlier) if earlier and may_overlay else 0
    )
    return plan if len(plan.order) <= _MOST_RUNS else _plan(key, input, earlier, documents, 0)


def runs_of(places: list[Stored]) -> list[tuple[int, int, int]]:
    runs = []
    for _, run in groupby(enumerate(places), lambda pair: (pair[1].part, pair[1].number - pair[0])):
        own = [place for _, place in run]
        runs.append((*own[0], len(own)))
    return runs


def _plan(key: SegmentKey, input: str, earlier: Earlier | None, documents: list[Entry | Stored], kept: int) -> Plan:
    written: list[Entry | Stored] = []
    places = []
    for document in documents:
        if isinstance(document, Stored) and document.part < kept:
            places.append(document)
        else:
            places.append(Stored(kept, len(written)))
            written.append(document)
    return Plan(key, input, earlier, earlier.parts[:kept] if earlier else (), written, tuple(runs_of(places)))


def _parts_worth_keeping(documents: list[Entry | Stored], earlier: Earlier) -> int:
    """How many of the first parts stay. Each is much larger than all after it, so a small change rewrites little."""
    sizes = [0] * (len(earlier.parts) + 1)
    for document in documents:
        if isinstance(document, Stored):
            sizes[document.part] += earlier.chunk_count(document)
        else:
            sizes[-1] += document.size // _BYTES_A_CHUNK + 1
    base = earlier.parts[0].chunks
    if not sizes[0] or max(base - sizes[0], sum(sizes[1:])) > max(OVERLAY_SHARE * base, SMALL_CHUNKS):
        return 0
    kept = 1
    while kept < len(earlier.parts) and sizes[kept] > max(SMALL_CHUNKS, sum(sizes[kept + 1 :])):
        kept += 1
    return kept
