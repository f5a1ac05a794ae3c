"""Segments written again from their own tables and vectors, in one part and with only some of their documents.

It needs neither the sources nor the model.
"""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from amberdex._core.format.array import Array
from amberdex._core.format.chunks import NewChunk, write_drafts
from amberdex._core.format.documents import NewDocument
from amberdex._core.format.manifest import Manifest, SegmentEntry, compose_manifest, input_hash
from amberdex._core.format.vocabulary import DIGEST_BYTES, Trait
from amberdex._core.store.local import FolderFiles
from amberdex._core.store.segment import Segment
from amberdex._core.text.drift import fingerprint
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.workers import Workers, cores
from amberdex_pipeline.documents.settle import SegmentKey
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.index.plan import SMALL_CHUNKS, Earlier, Plan, Stored, runs_of
from amberdex_pipeline.index.writing import Writing

_OPENINGS = Trait.OPENS_CONVERSATION | Trait.OPENS_THREAD
_VECTORS_AT_ONCE = 8192


class Remainder(NamedTuple):
    segment: SegmentEntry
    # In the segment's order.
    staying: list[Stored]
    # Those of the staying documents that are to get the mark of a private one.
    to_mark: set[Stored]

    @property
    def changes_documents(self) -> bool:
        return len(self.staying) < self.segment.documents or bool(self.to_mark)

    @property
    def changes_files(self) -> bool:
        return self.changes_documents or bool(self.segment.parts)


def places_of(segment: SegmentEntry) -> list[Stored]:
    order = segment.order or ((0, 0, segment.documents),)
    return [Stored(part, number) for part, first, count in order for number in range(first, first + count)]


def fold(manifest: Manifest, remainders: list[Remainder], folder: IndexFolder) -> Manifest:
    """Adds files to the folder, and returns their manifest. A segment of which nothing stays is gone."""
    analyzer = fingerprint(manifest.stemmer)
    remainders = [remainder for remainder in remainders if remainder.staying]
    # Words are counted again, and one index cannot hold the terms of two stemmers.
    is_due = [remainder.changes_files or analyzer != manifest.fingerprint for remainder in remainders]
    due = [_StayingDocuments(remainder, folder) for remainder, wanted in zip(remainders, is_due, strict=True) if wanted]
    folder.scratch.mkdir(parents=True, exist_ok=True)
    with closing(Workers(cores())) as workers:
        if sum(each.remainder.segment.chunks for each in due) > 10 * SMALL_CHUNKS:
            workers.start()
        writing = Writing(folder, manifest.stemmer, None, Options(), Report())
        written, _ = writing.segments([each.plan() for each in due], workers)
    if manifest.model:
        dimension = manifest.model.settings.dimension
        written = [each.with_vectors(tables, dimension) for each, tables in zip(due, written, strict=True)]
    rewritten = iter(written)
    segments = [next(rewritten) if wanted else own.segment for own, wanted in zip(remainders, is_due, strict=True)]
    drafting = manifest.drafting if any(segment.drafts for segment in segments) else None
    analysis, models = (manifest.stemmer, analyzer, manifest.synonyms), (manifest.model, manifest.reranker)
    return compose_manifest(*analysis, *models, drafting, segments, repositories=manifest.repositories)


class _StayingDocuments(Earlier):
    """The documents that stay, as they would be had the others never been there."""

    def __init__(self, remainder: Remainder, folder: IndexFolder) -> None:
        super().__init__(remainder.segment, folder)
        self.remainder = remainder
        self._folder = folder
        self._amended = self._amend()

    def plan(self) -> Plan:
        segment, staying = self.remainder.segment, self.remainder.staying
        digests = (digest for _, digest in self._amended.values())
        input = input_hash(digests) if self.remainder.changes_documents else segment.input
        return Plan(SegmentKey(segment.scope, segment.archived), input, self, (), [*staying], ((0, 0, len(staying)),))

    def read(self, places: list[Stored]) -> Iterator[tuple[NewDocument, list[NewChunk]]]:
        for place, (document, chunks) in zip(places, super().read(places), strict=True):
            traits, digest = self._amended[place]
            yield document._replace(traits=traits, digest=digest), chunks

    def with_vectors(self, tables: SegmentEntry, dimension: int) -> SegmentEntry:
        from amberdex._core.format.vectors import write_vectors  # an index without a model does without FAISS

        parts = [Segment(part, FolderFiles(self._folder.path), dimension) for part in self.parts]
        starts = [np.concatenate([[0], part.document_table.facts().chunks.cumsum()]) for part in parts]
        runs = [
            (part, np.arange(starts[part][first], starts[part][first + count]))
            for part, first, count in runs_of(self.remainder.staying)
        ]
        batches = (
            parts[part].vector_codes(chunks[at : at + _VECTORS_AT_ONCE])
            for part, chunks in runs
            for at in range(0, len(chunks), _VECTORS_AT_ONCE)
        )
        written = write_vectors(batches, tables.chunks, dimension, self._folder.scratch)
        is_draft = list(map(_is_draft, parts))
        draft_chunks = np.concatenate([is_draft[part][chunks] for part, chunks in runs]).nonzero()[0]
        if len(draft_chunks):
            written["drafts"] = write_drafts(draft_chunks, self._folder.scratch)
        files = tables.files | {role: self._folder.adopt(*file) for role, file in written.items()}
        return tables._replace(files=files, drafts=len(draft_chunks))

    def _amend(self) -> dict[Stored, tuple[int, bytes]]:
        """The traits and the digest of each staying document, in order."""
        tables = [self._folder.open(part).document_table for part in self.parts]
        all_traits = [table.facts().traits.tolist() for table in tables]
        digests = [table.digests().view(f"V{DIGEST_BYTES}").tolist() for table in tables]
        staying, amended, openings = set(self.remainder.staying), {}, 0
        loses_some = len(staying) < self.remainder.segment.documents
        for place in places_of(self.remainder.segment):
            stored, digest = all_traits[place.part][place.number], digests[place.part][place.number]
            if place not in staying:
                openings |= stored & _OPENINGS  # they pass to the next that stays
                continue
            traits = stored | openings | Trait.PRIVATE * (place in self.remainder.to_mark)
            if loses_some and traits & Trait.SUPERSEDED_PRIVATELY:
                traits &= ~(Trait.SUPERSEDED | Trait.SUPERSEDED_PRIVATELY)
            # A build that starts from this index must not take the amended document for the stored one.
            amended[place] = traits, digest if traits == stored else hashlib.sha256(digest).digest()[:DIGEST_BYTES]
            openings = 0
        return amended


def _is_draft(part: Segment) -> Array:
    is_draft = np.zeros(part.entry.chunks, np.bool_)
    is_draft[part.drafts()] = True
    return is_draft
