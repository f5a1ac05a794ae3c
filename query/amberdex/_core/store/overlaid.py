"""A segment in several parts: a base, and overlays with what has changed since.

Documents and chunks get the numbers that a clean build would give them, so nothing above can tell the difference.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentFacts, DocumentRow
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.postings import NO_POSTINGS, Postings
from amberdex._core.store.local import Files
from amberdex._core.store.segment import Segment
from amberdex._core.store.threads import lazy

Row = TypeVar("Row")


class Numbering:
    """Between the numbers in the parts and those in the whole, of documents or of chunks."""

    def __init__(self, runs: Sequence[tuple[int, int, int]], part_sizes: Sequence[int]) -> None:
        """A run is a part, the first of its own numbers, and how many follow."""
        self._runs = runs
        parts, firsts, counts = np.array(runs).T
        self._starts = counts.cumsum() - counts
        self._parts, self._shifts = parts, firsts - self._starts
        # For each part, the number that each of its rows has in the whole, or -1 if the row is gone.
        self.in_whole = [np.full(size, -1, np.int32) for size in part_sizes]
        for (part, first, count), start in zip(runs, self._starts.tolist(), strict=True):
            self.in_whole[part][first : first + count] = np.arange(start, start + count)

    def in_parts(self, numbers: Array) -> tuple[Array, Array]:
        runs = self._starts.searchsorted(numbers, "right") - 1
        return self._parts[runs], numbers + self._shifts[runs]

    def joined(self, columns: Sequence[Array]) -> Array:
        return np.concatenate([columns[part][first : first + count] for part, first, count in self._runs])

    def remaining(self, numbers: Sequence[Array]) -> Array:
        """Of each part's numbers, those that are not gone, as numbers of the whole."""
        found = np.concatenate([own.take(each) for own, each in zip(self.in_whole, numbers, strict=True)])
        remaining: Array = np.sort(found[found >= 0])
        return remaining


class _Whole(NamedTuple):
    documents: Numbering
    chunks: Numbering
    facts: DocumentFacts
    lengths: Array


class OverlaidSegment(Segment):
    def __init__(self, entry: SegmentEntry, store: Files, parts: list[Segment]) -> None:
        super().__init__(entry, store, 0)
        self._parts = parts

    def facts(self) -> tuple[DocumentFacts, Array]:
        return self._whole.facts, self._whole.lengths

    def postings(self, terms: Sequence[str]) -> list[Postings]:
        found = self._store.each(lambda part: part.postings(terms), self._parts)
        return [self._merged(of_parts) for of_parts in zip(*found, strict=True)]

    def words_starting(self, prefix: str) -> list[str]:
        """Until the overlays are folded in, also those that only a removed document had."""
        return sorted({word for part in self._parts for word in part.words_starting(prefix)})

    def words_among(self, wanted: Collection[str]) -> list[str]:
        return sorted({word for part in self._parts for word in part.words_among(wanted)})

    def among_the_removed(self, terms: Sequence[str]) -> set[str]:
        found = set()
        for part, remaining in zip(self._parts, self._remaining_chunks, strict=True):
            found |= part.among_the_removed(terms)
            if remaining is not None:
                postings = zip(terms, part.postings(terms), strict=True)
                found |= {term for term, own in postings if not remaining.take(own.chunks).all()}
        return found

    def documents(self, numbers: Sequence[int]) -> list[DocumentRow]:
        return self._rows(self._whole.documents, numbers, lambda part, own: part.documents(own))

    def chunks(self, numbers: Sequence[int]) -> list[ChunkRow]:
        return self._rows(self._whole.chunks, numbers, lambda part, own: part.chunks(own))

    def texts(self, numbers: Sequence[int]) -> list[str]:
        return self._rows(self._whole.chunks, numbers, lambda part, own: part.texts(own))

    def declared(self, numbers: Sequence[int]) -> list[list[str]]:
        return self._rows(self._whole.chunks, numbers, lambda part, own: part.declared(own))

    def lookup(self, field: str, value: str) -> Array:
        return self._whole.documents.remaining([part.lookup(field, value) for part in self._parts])

    def every(self, field: str, start: str = "", among: Array | None = None) -> tuple[list[str], Array]:
        in_whole = self._whole.documents.in_whole
        # What was replaced has the number -1 there.
        masks = (None if among is None else np.append(among, False)[own] for own in in_whole)
        found = [part.every(field, start, mask) for part, mask in zip(self._parts, masks, strict=True)]
        numbers = np.concatenate([own.take(each) for own, (_, each) in zip(in_whole, found, strict=True)])
        values = [value for own, _ in found for value in own]
        return [values[position] for position in (numbers >= 0).nonzero()[0].tolist()], numbers[numbers >= 0]

    def having(self, field: str) -> Array:
        return self._whole.documents.remaining([part.having(field) for part in self._parts])

    def ids(self) -> list[str]:
        ids = [part.ids() for part in self._parts]
        return [id for part, first, count in self.entry.order for id in ids[part][first : first + count]]

    def digests(self) -> Array:
        return self._whole.documents.joined([part.digests() for part in self._parts])

    def drafts(self) -> Array:
        return self._whole.chunks.remaining([part.drafts() for part in self._parts])

    def open_for_search(self) -> None:
        self._store.each(lambda part: part.open_for_search(), self._parts)

    def open_vectors(self) -> None:
        self._store.each(lambda part: part.open_vectors(), self._parts)

    def vector_codes(self, chunks: Array) -> Array:
        parts, numbers = self._whole.chunks.in_parts(chunks)
        found = {part: self._parts[part].vector_codes(numbers[parts == part]) for part in set(parts.tolist())}
        codes = np.empty((len(chunks), next(iter(found.values())).shape[1]), np.uint8)
        for part, own in found.items():
            codes[parts == part] = own
        return codes

    def near(self, vector: Array, count: int, allowed: Array | None) -> Array:
        masks = self._remaining_chunks
        if allowed is not None:
            masks = [(own >= 0) & allowed.take(own) for own in self._whole.chunks.in_whole]
        found = [part.near(vector, count, mask) for part, mask in zip(self._parts, masks, strict=True)]
        return self._whole.chunks.remaining(found)

    @lazy
    def _whole(self) -> _Whole:
        facts, lengths = zip(*self._store.each(lambda part: part.facts(), self._parts), strict=True)
        documents = Numbering(self.entry.order, [part.entry.documents for part in self._parts])
        starts = [[0, *own.chunks.cumsum().tolist()] for own in facts]
        runs = [
            (p, starts[p][first], starts[p][first + count] - starts[p][first]) for p, first, count in self.entry.order
        ]
        chunks = Numbering(runs, [part.entry.chunks for part in self._parts])
        return _Whole(
            documents, chunks, DocumentFacts(*map(documents.joined, zip(*facts, strict=True))), chunks.joined(lengths)
        )

    @lazy
    def _remaining_chunks(self) -> list[Array | None]:
        return [None if own.min() >= 0 else own >= 0 for own in self._whole.chunks.in_whole]

    def _merged(self, of_parts: Sequence[Postings]) -> Postings:
        present = [
            (own, found) for own, found in zip(self._whole.chunks.in_whole, of_parts, strict=True) if len(found.chunks)
        ]
        if not present:
            return NO_POSTINGS
        chunks = np.concatenate([own.take(found.chunks) for own, found in present])
        facts = np.concatenate([found.facts for _, found in present])
        order = chunks.argsort(kind="stable")
        order = order[np.count_nonzero(chunks < 0) :]
        return Postings(chunks.take(order), facts.take(order))

    def _rows(
        self, numbering: Numbering, numbers: Sequence[int], read: Callable[[Segment, list[int]], list[Row]]
    ) -> list[Row]:
        parts, own = (column.tolist() for column in numbering.in_parts(np.array(numbers, np.intp)))
        wanted = {part: [number for p, number in zip(parts, own, strict=True) if p == part] for part in set(parts)}
        found = self._store.each(lambda part: iter(read(self._parts[part], wanted[part])), list(wanted))
        rows = dict(zip(wanted, found, strict=True))
        return [next(rows[part]) for part in parts]
