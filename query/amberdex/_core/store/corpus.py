"""The segments that a request may see, numbered through as if they were one. Nothing else can move its answer."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate
from operator import call, itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from amberdex._core.format.array import Array, distinct
from amberdex._core.format.chunks import ChunkRow
from amberdex._core.format.documents import DocumentFacts, DocumentRow
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.postings import NO_POSTINGS, Postings
from amberdex._core.format.vocabulary import KINDS, UNDATED, Trait
from amberdex._core.format.zones import DAY, Zone
from amberdex._core.store.cache import Cache
from amberdex._core.store.local import Files
from amberdex._core.store.segment import Segment
from amberdex._core.store.threads import lazy


class Layout:
    """The numbers that ranking needs of every chunk and document in sight."""

    def __init__(self, facts: DocumentFacts, chunk_lengths: Array) -> None:
        self.kind = facts.kind.astype(np.uint8)
        self.traits = facts.traits.astype(np.uint8)
        self.updated_at = facts.updated_at
        self.chunk_length = chunk_lengths.astype(np.float32)
        # One more than there are documents, so that a document's chunks end where the next one's start.
        self.first_chunk = np.concatenate([[0], facts.chunks.cumsum()])
        if self.first_chunk[-1] != len(chunk_lengths):
            raise ValueError("the documents and the chunks do not add up")
        self.chunk_document = np.repeat(np.arange(len(facts.chunks), dtype=np.int32), facts.chunks)
        self.document_length = np.add.reduceat(self.chunk_length, self.first_chunk[:-1])
        self.has_messages = bool((self.kind == KINDS.index("message")).any())
        self.has_memories = bool((self.kind == KINDS.index("memory")).any())
        self.has_dates = bool((self.updated_at != UNDATED).any())
        self.is_narration = facts.traits & Trait.NARRATION != 0
        self.has_narration = bool(self.is_narration.any())
        self.is_report = facts.traits & Trait.REPORT != 0
        self.is_private = facts.traits & Trait.PRIVATE != 0
        self.asks = facts.traits & Trait.ASKS != 0
        self.citing = (facts.traits & Trait.CITES).nonzero()[0]
        self.may_have_successors = bool(
            (self.traits & (Trait.SUPERSEDED | Trait.SOURCE_FILE) == Trait.SUPERSEDED).any()
        )
        self.has_subagents = bool((self.traits & Trait.SUBAGENT).any())

    @lazy
    def is_beside_talk(self) -> Array:
        """For each chunk, whether it is no message's."""
        mask: Array = (self.kind != KINDS.index("message")).take(self.chunk_document)
        return mask

    def newest(self, zone: Zone) -> int:
        moment, day = self._newest_moment_and_day
        return moment if day == UNDATED else max(moment, zone.moment(day))

    @lazy
    def _newest_moment_and_day(self) -> tuple[int, int]:
        times = self.updated_at
        is_day = times % DAY == 0
        return int(times[~is_day].max(initial=UNDATED)), int(times[is_day].max(initial=UNDATED))

    @lazy
    def conversation(self) -> Array:
        """For each document, the number of the first of its session."""
        return self._last_with(Trait.OPENS_CONVERSATION)

    @lazy
    def thread(self) -> Array:
        return self._last_with(Trait.OPENS_THREAD)

    def _last_with(self, trait: int) -> Array:
        numbers = np.arange(len(self.traits), dtype=np.int32)
        return np.maximum.accumulate(np.where(self.traits & trait, numbers, 0))


class Contexts(NamedTuple):
    """What a chunk is scored with: its document, or for a message its turn. Each is a run of documents."""

    of_document: Array
    of_chunk: Array
    # One more than there are contexts.
    first_document: Array
    length: Array


Row = TypeVar("Row")

_DOCUMENTS_KEPT = 4096


class Corpus:
    def __init__(self, segments: list[Segment], store: Files, term_cache: Cache) -> None:
        self.key = object()
        self.term_cache = term_cache
        self.segments = segments
        self.each = store.each
        self.chunk_starts = [0, *accumulate(segment.entry.chunks for segment in segments)]
        self.document_starts = [0, *accumulate(segment.entry.documents for segment in segments)]
        self.chunk_count, self.document_count = self.chunk_starts[-1], self.document_starts[-1]
        self.length = sum(segment.entry.length for segment in segments)
        self.drafts = sum(segment.entry.drafts for segment in segments)
        self._has_open_vectors = False
        self._roles: dict[str, Array] = {}
        self._having: dict[str, Array] = {}
        self._recent_documents: dict[int, DocumentRow] = {}

    @lazy
    def layout(self) -> Layout:
        parts = self.each(lambda segment: segment.facts(), self.searchable)
        facts = DocumentFacts(*map(np.concatenate, zip(*(facts for facts, _ in parts), strict=True)))
        return Layout(facts, np.concatenate([lengths for _, lengths in parts]))

    @lazy
    def is_draft(self) -> Array:
        mask = np.zeros(self.chunk_count, np.bool_)
        for segment, start in zip(self.segments, self.chunk_starts, strict=False):
            mask[segment.drafts() + start] = True
        return mask

    @lazy
    def is_reply(self) -> Array:
        """For each document, whether an assistant, a tool or the agent's program said it."""
        mask: Array = self.with_role("assistant") | self.with_role("tool") | self.with_role("system")
        return mask

    @lazy
    def is_talk(self) -> Array:
        """For each document, whether someone said it. A memory only names the session that it was written in."""
        mask: Array = self.layout.kind == KINDS.index("message")
        mask[self.having("role")] = True
        return mask

    @lazy
    def contexts(self) -> Contexts:
        """A turn is a request and the replies that follow it in its thread."""
        layout = self.layout
        if not layout.has_messages:
            numbers = np.arange(self.document_count + 1, dtype=np.int32)
            return Contexts(numbers[:-1], layout.chunk_document, numbers, layout.document_length)
        opens = ~self.is_reply | (layout.traits & Trait.OPENS_THREAD != 0)
        firsts, of_document = opens.nonzero()[0], opens.cumsum(dtype=np.int32) - 1
        length = np.add.reduceat(layout.document_length, firsts)
        return Contexts(of_document, of_document.take(layout.chunk_document), np.append(firsts, len(opens)), length)

    @lazy
    def is_answer(self) -> Array:
        """For each document, whether it is the assistant's own word."""
        mask: Array = self.with_role("assistant") & ~self.layout.is_narration & ~self.layout.is_report
        return mask

    def with_role(self, role: str) -> Array:
        """A mask over the documents."""
        if role not in self._roles:
            mask = np.zeros(self.document_count, np.bool_)
            mask[self.lookup("role", [role])] = True
            self._roles[role] = mask
        return self._roles[role]

    @lazy
    def searchable(self) -> list[Segment]:
        self.each(lambda segment: segment.open_for_search(), self.segments)
        return self.segments

    def postings(self, terms: Sequence[str]) -> list[Postings]:
        found = self.each(lambda segment: segment.postings(terms), self.searchable)
        if not found:
            return [NO_POSTINGS] * len(terms)
        return found[0] if len(found) == 1 else [self._joined(parts) for parts in zip(*found, strict=True)]

    def words_starting(self, prefix: str) -> list[str]:
        found = self.each(lambda segment: segment.words_starting(prefix), self.searchable)
        return sorted({word for words in found for word in words})

    def words_among(self, wanted: Collection[str]) -> list[str]:
        found = self.each(lambda segment: segment.words_among(wanted), self.searchable if wanted else [])
        return sorted({word for words in found for word in words})

    def documents(self, numbers: Sequence[int]) -> list[DocumentRow]:
        """A file's many chunks share one row, so recent ones are kept."""
        recent = self._recent_documents
        if missing := [number for number in numbers if number not in recent]:
            rows = self._rows(missing, self.document_starts, lambda segment, own: segment.documents(own))
            recent.update(zip(missing, rows, strict=True))
            if len(recent) > _DOCUMENTS_KEPT:
                self._recent_documents = {}
        return [recent[number] for number in numbers]

    def chunks(self, numbers: Sequence[int]) -> list[ChunkRow]:
        return self._rows(numbers, self.chunk_starts, lambda segment, own: segment.chunks(own))

    def texts(self, chunks: Sequence[int]) -> list[str]:
        """Half the work of their whole rows."""
        return self._rows(chunks, self.chunk_starts, lambda segment, own: segment.texts(own))

    def chunks_of(self, document: int) -> range:
        return range(*self.layout.first_chunk[document : document + 2].tolist())

    def text_of(self, document: int, most_chunks: int | None = None) -> str:
        return "".join(self.texts(self.chunks_of(document)[:most_chunks]))

    def chunk_at(self, document: int, line: int) -> int:
        """Of a file's chunks, the last that starts at or before the line, or else the first."""
        own = self.chunks_of(document)
        started = bisect_right(own, line, key=lambda number: self.chunks([number])[0].start_line or 0)
        return own[max(started - 1, 0)]

    def declared(self, chunks: Sequence[int]) -> list[list[str]]:
        """The names that each declares, as written and in order."""
        return self._rows(chunks, self.chunk_starts, lambda segment, own: segment.declared(own))

    def both(self, documents: Sequence[int], chunks: Sequence[int]) -> tuple[list[DocumentRow], list[ChunkRow]]:
        """In one round, if they have to be fetched."""
        reads: list[Callable[[], Any]] = [lambda: self.documents(documents), lambda: self.chunks(chunks)]
        document_rows, chunk_rows = self.each(call, reads)
        return document_rows, chunk_rows

    def open_vectors(self) -> None:
        if not self._has_open_vectors:
            self.each(lambda segment: segment.open_vectors(), self.segments)
            self._has_open_vectors = True

    def vector_codes(self, chunks: Array) -> Array:
        """Of chunks in rising order."""
        if len(self.segments) == 1:
            return self.segments[0].vector_codes(chunks)
        edges = chunks.searchsorted(self.chunk_starts).tolist()

        def own_codes(n: int) -> Array:
            return self.segments[n].vector_codes(chunks[edges[n] : edges[n + 1]] - self.chunk_starts[n])

        return np.concatenate(self.each(own_codes, [n for n in range(len(self.segments)) if edges[n] < edges[n + 1]]))

    def lookup(self, field: str, values: Iterable[str], scope: str | None = None) -> Array:
        """The documents that have any of the values, in one scope or in all, rising."""
        numbers = [n for n, segment in enumerate(self.segments) if scope in (None, segment.entry.scope)]
        wanted = [(number, value) for value in values for number in numbers]
        found = self.each(lambda w: self.segments[w[0]].lookup(field, w[1]) + self.document_starts[w[0]], wanted)
        return distinct(np.concatenate([NO_POSTINGS.chunks, *found]))

    def values_starting(self, field: str, start: str) -> list[str]:
        """The distinct values of a field that is compared as written, in order."""
        found = self.each(lambda segment: segment.every(field, start)[0], self.segments)
        return sorted({value for values in found for value in values})

    def having(self, field: str) -> Array:
        """The documents with a value in the field, rising."""
        if field not in self._having:
            found = self.each(
                lambda n: self.segments[n].having(field) + self.document_starts[n], range(len(self.segments))
            )
            self._having[field] = distinct(np.concatenate([NO_POSTINGS.chunks, *found]))
        return self._having[field]

    def places(self, field: str) -> list[tuple[list[str], Array]]:
        """By segment, each `path` or `location` and its document. Not of messages, which are many and no files."""
        if not self.segments:
            return []
        kinds = self.layout.kind

        def own(n: int) -> tuple[list[str], Array]:
            start, stop = self.document_starts[n : n + 2]
            values, numbers = self.segments[n].every(field, among=kinds[start:stop] != KINDS.index("message"))
            return values, numbers + start

        return self.each(own, range(len(self.segments)))

    def files(self) -> list[tuple[str, int]]:
        """The path and number of each document that, messages aside, is the only one of its file, rising."""
        files = []
        for paths, numbers in self.places("path"):
            counts = Counter(paths)
            files += [(path, n) for path, n in zip(paths, numbers.tolist(), strict=True) if counts[path] == 1]
        return sorted(files, key=itemgetter(1))

    def entry_of(self, document: int) -> SegmentEntry:
        return self.segments[bisect_right(self.document_starts, document) - 1].entry

    def _joined(self, parts: Sequence[Postings]) -> Postings:
        present = [(part, start) for part, start in zip(parts, self.chunk_starts, strict=False) if len(part.chunks)]
        if not present:
            return NO_POSTINGS
        chunks = np.concatenate([part.chunks + start for part, start in present])
        facts = np.concatenate([part.facts for part, _ in present])
        return Postings(chunks, facts)

    def _rows(
        self, numbers: Sequence[int], starts: list[int], read: Callable[[Segment, list[int]], list[Row]]
    ) -> list[Row]:
        """In the order asked for. Each segment is asked once."""
        if len(self.segments) == 1:
            return read(self.segments[0], list(numbers))
        by_segment: dict[int, list[int]] = {}
        for number in sorted(set(numbers)):
            by_segment.setdefault(bisect_right(starts, number) - 1, []).append(number)

        def read_own(position: int) -> list[Row]:
            return read(self.segments[position], [number - starts[position] for number in by_segment[position]])

        rows: dict[int, Row] = {}
        for own, found in zip(by_segment.values(), self.each(read_own, list(by_segment)), strict=True):
            rows.update(zip(own, found, strict=True))
        return [rows[number] for number in numbers]
