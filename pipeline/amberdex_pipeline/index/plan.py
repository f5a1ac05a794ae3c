"""What a build does about a segment: keep it, give it an overlay, or write it whole."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.chunks import NewChunk
from amberdex._core.format.documents import NewDocument
from amberdex._core.format.manifest import SegmentEntry, input_hash
from amberdex._core.format.vocabulary import DIGEST_BYTES
from amberdex_pipeline.documents.settle import SegmentKey
from amberdex_pipeline.documents.spool import Entry, Run, documents_in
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
    written: list[Entry | Run | Stored]
    order: tuple[tuple[int, int, int], ...]


class _Places(NamedTuple):
    """Where each wanted document is stored, and its number of chunks."""

    parts: Array
    numbers: Array
    chunks: Array


class Earlier:
    """The documents of an intact segment, which need no reading or parsing to be written again."""

    def __init__(self, segment: SegmentEntry, folder: IndexFolder) -> None:
        self.parts = segment.stored
        self._segments = [folder.open(part) for part in self.parts]
        self._chunks = [segment.document_table.facts().chunks for segment in self._segments]

    def find(self, digests: Array) -> "_Places":
        """A document that no part has is given the number of the next part."""
        stored = np.concatenate([segment.document_table.digests() for segment in self._segments])
        rows = _rows_of(digests, stored)
        starts = np.cumsum([0, *map(len, self._chunks)])
        parts = starts.searchsorted(rows, "right") - 1
        return _Places(parts, rows - starts[parts], np.concatenate([*self._chunks, [0]])[rows])

    def read(self, places: list[Stored]) -> Iterator[tuple[NewDocument, list[NewChunk]]]:
        first_chunks = [[0, *own.cumsum().tolist()] for own in self._chunks]
        for part, first, count in runs_of(places):
            segment, starts = self._segments[part], first_chunks[part]
            for start in range(first, first + count, _DOCUMENTS_AT_ONCE):
                stop = min(start + _DOCUMENTS_AT_ONCE, first + count)
                chunks = segment.chunk_table.read_whole(range(starts[start], starts[stop]))
                for number, document in enumerate(segment.document_table.read_whole(start, stop), start):
                    yield document, chunks[starts[number] - starts[start] : starts[number + 1] - starts[start]]


def plan_unchanged(segment: SegmentEntry) -> Plan:
    order = segment.order or ((0, 0, segment.documents),)
    return Plan(SegmentKey(segment.scope, segment.archived), segment.input, None, segment.stored, [], order)


def plan_change(
    key: SegmentKey, contents: list[Entry | Run], digests: bytes, earlier: Earlier | None, *, may_overlay: bool
) -> Plan:
    """`digests` are those of the segment's documents, in order."""
    wanted, new = np.frombuffer(digests, f"S{DIGEST_BYTES}"), len(earlier.parts) if earlier else 0
    places = earlier.find(wanted) if earlier else _Places(*np.zeros((3, len(wanted)), np.intp))
    owners = np.arange(len(contents)).repeat(list(map(documents_in, contents)))
    kept = 0
    if earlier and may_overlay:
        sizes = np.bincount(places.parts, places.chunks, new + 1)
        fresh = (contents[owner] for owner in owners[places.parts == new].tolist())
        sizes[new] = sum(each.size // _BYTES_A_CHUNK + 1 for each in fresh if isinstance(each, Entry))
        kept = _parts_worth_keeping(sizes.tolist(), earlier)
    if len(order := _order(places, kept)) > _MOST_RUNS:
        kept, order = 0, _order(places, 0)
    rows = np.stack([places.parts, places.numbers, owners], axis=1)[places.parts >= kept].tolist()
    written = [contents[owner] if part == new else Stored(part, number) for part, number, owner in rows]
    return Plan(key, input_hash([digests]), earlier, earlier.parts[:kept] if earlier else (), written, order)


def _rows_of(digests: Array, among: Array) -> Array:
    """The last row that has each, or else the number of rows. Numbers sort much faster than byte strings."""
    keys, wanted = (np.ascontiguousarray(each).view("<u8")[::2] for each in (among, digests))
    order = keys.argsort(kind="stable")
    rows = order[keys[order].searchsorted(wanted, "right") - 1]
    return np.where(among[rows] == digests, rows, len(among))


def _order(places: _Places, kept: int) -> tuple[tuple[int, int, int], ...]:
    is_written = places.parts >= kept
    numbers = np.where(is_written, is_written.cumsum() - 1, places.numbers)
    return tuple(_runs(np.minimum(places.parts, kept), numbers))


def runs_of(places: list[Stored]) -> Iterator[tuple[int, int, int]]:
    return _runs(*np.array(places, np.intp).reshape(-1, 2).T)


def _runs(parts: Array, numbers: Array) -> Iterator[tuple[int, int, int]]:
    starts = ((np.diff(parts, prepend=-1) != 0) | (np.diff(numbers, prepend=-1) != 1)).nonzero()[0]
    counts = np.diff(starts, append=len(parts))
    return zip(parts[starts].tolist(), numbers[starts].tolist(), counts.tolist(), strict=True)


def _parts_worth_keeping(sizes: list[float], earlier: Earlier) -> int:
    """How many of the first parts stay. Each is much larger than all after it, so a small change rewrites little.

    `sizes` has the wanted chunks of each part, and then the new ones.
    """
    base = earlier.parts[0].chunks
    if not sizes[0] or max(base - sizes[0], sum(sizes[1:])) > max(OVERLAY_SHARE * base, SMALL_CHUNKS):
        return 0
    kept = 1
    while kept < len(earlier.parts) and sizes[kept] > max(SMALL_CHUNKS, sum(sizes[kept + 1 :])):
        kept += 1
    return kept
