"""The numbers that ranking needs of every chunk and document in sight."""

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.documents import DocumentFacts
from amberdex._core.format.vocabulary import KINDS, UNDATED, Trait
from amberdex._core.format.zones import DAY, Zone
from amberdex._core.store.lazy import lazy


class Layout:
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
        self.has_dates = bool((self.updated_at != UNDATED).any())
        self.has_subagents = bool((self.traits & Trait.SUBAGENT).any())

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
