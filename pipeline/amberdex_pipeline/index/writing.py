"""From plans to finished segments: tables, then vectors, then how their parts fit together."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from typing import Any, NamedTuple

from amberdex._core.format.manifest import Drafting, ModelEntry, SegmentEntry
from amberdex_models.fetch import LocalModel
from amberdex_pipeline.common.lock import Overtaken
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.common.workers import Workers
from amberdex_pipeline.documents.spool import Entry, spooled
from amberdex_pipeline.index.embedding.embedder import Embedder, Missing, identity_of
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.index.jobs import Fresh, Kept, Settings
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.index.plan import Plan, Stored
from amberdex_pipeline.index.recipe import Recipe

_EMBEDDED_UNDER_THE_LOCK = 64


class Model(NamedTuple):
    local: LocalModel
    entry: ModelEntry


class Writing(NamedTuple):
    folder: IndexFolder
    stemmer: str
    model: Model | None
    options: Options
    report: Report

    def segments(self, plans: list[Plan], workers: Workers) -> tuple[list[SegmentEntry], Drafting | None]:
        written = iter(self._tables([plan for plan in plans if plan.written], workers))
        workers.close()
        parts = [[*plan.kept, next(written)] if plan.written else [*plan.kept] for plan in plans]
        embedder = self.model and Embedder(*self.model, self.folder)
        if embedder:
            self._add_vectors(parts, embedder)
        segments = [self._composed(plan, own) for plan, own in zip(plans, parts, strict=True)]
        has_drafts = any(part.drafts for own in parts for part in own)
        return segments, embedder.drafting() if embedder and has_drafts else None

    def _tables(self, plans: list[Plan], workers: Workers) -> list[SegmentEntry]:
        if not plans:
            return []
        from amberdex_pipeline.index.segments import SegmentWriter  # DuckDB and pyarrow are slow to import

        model = self.model
        settings = Settings(self.stemmer, model.local if model else None, identity_of(model.entry) if model else b"")
        recipe = Recipe(self.stemmer, model.entry if model else None)
        with self.options.progress.counting(
            "Indexing", sum(len(plan.written) for plan in plans), "documents"
        ) as advance:
            documents = (each for number, plan in enumerate(plans) for each in _documents(number, plan, recipe))
            written = SegmentWriter(self.folder, settings, advance).write(documents, workers, self.report)
        # An overlay is known by its segment's input, so it has none of its own.
        return [
            SegmentEntry(p.key.scope, p.key.archived, "" if p.kept else p.input, **own._asdict())
            for p, own in zip(plans, written, strict=True)
        ]

    def _add_vectors(self, parts: list[list[SegmentEntry]], embedder: Embedder) -> None:
        def is_due(part: SegmentEntry) -> bool:
            return "vectors" not in part.files or (part.drafts > 0 and self.options.finishes)

        due = [part for own in parts for part in own if is_due(part)]
        if due and not self.options.draft:
            self._embed(embedder.missing(due, self.options.other_indexes), embedder)
        with self.options.progress.counting("Writing vectors", sum(part.chunks for part in due), "chunks") as advance:
            for own in parts:
                for position, part in enumerate(own):
                    if is_due(part):
                        own[position] = embedder.with_vectors(part, advance)

    def _embed(self, missing: Missing, embedder: Embedder) -> None:
        """A long run lets go of the lock, so that edits and removals do not wait for the model."""
        if not missing.texts:
            return
        try:
            with (
                self.folder.unlocked() if missing.texts > _EMBEDDED_UNDER_THE_LOCK else nullcontext(),
                self.options.progress.counting("Embedding", missing.texts, "chunks") as advance,
            ):
                for count in embedder.embed(missing, self.options.executor):
                    self.report.embedded += count
                    advance(count)
        except Overtaken as overtaken:
            overtaken.embedded = self.report.embedded
            raise
        self.report.embedded = missing.chunks

    def _composed(self, plan: Plan, parts: list[SegmentEntry]) -> SegmentEntry:
        if plan.order == ((0, 0, parts[0].documents),):
            return parts[0]._replace(input=plan.input)
        documents = sum(count for _, _, count in plan.order)
        entry = SegmentEntry(*plan.key, plan.input, documents, 0, 0, 0, 0, {}, parts=tuple(parts), order=plan.order)
        whole = self.folder.open(entry)
        _, lengths = whole.facts()
        return entry._replace(chunks=len(lengths), length=int(lengths.sum()), drafts=len(whole.drafts()))


def _documents(segment: int, plan: Plan, recipe: Recipe) -> Iterator[Fresh | Kept]:
    for is_stored, group in groupby(plan.written, lambda document: isinstance(document, Stored)):
        own: list[Any] = list(group)
        if is_stored:
            assert plan.previous
            yield from (Kept(segment, *stored) for stored in plan.previous.read(own))
        else:
            entries: list[Entry] = own
            for entry, document in zip(entries, spooled(entries), strict=True):
                yield Fresh(segment, document, recipe.of_document(entry))
