"""An index without overlays, for sending elsewhere: the base of an overlaid segment still holds deleted text."""

from contextlib import closing
from pathlib import Path

from amberdex._errors import damaged
from amberdex._format.manifest import Manifest, compose_manifest
from amberdex._store.local import read_manifest
from amberdex_pipeline.build import write_errors
from amberdex_pipeline.commit import memory
from amberdex_pipeline.commit.folder import IndexFolder, open_for_writing
from amberdex_pipeline.embed.embedder import retire_unused
from amberdex_pipeline.index.plan import SMALL_CHUNKS, plan_folding, plan_unchanged
from amberdex_pipeline.options import Options
from amberdex_pipeline.recipe import model_in_index
from amberdex_pipeline.report import Report
from amberdex_pipeline.workers import Workers, cores
from amberdex_pipeline.writing import Model, Writing


def fold(index: Path, wait_seconds: float) -> None:
    """From the index's own tables, so the sources need not be there."""
    with write_errors(index), open_for_writing(index, wait_seconds) as folder:
        _fold(read_manifest(index), folder)


def _fold(manifest: Manifest, folder: IndexFolder) -> None:
    for file in manifest.files():
        if not folder.has_intact(file):
            raise damaged(file.fault(folder.path / file.path, thorough=True) or file.path)
    plans = [plan_folding(s, folder) if s.parts else plan_unchanged(s) for s in manifest.segments]
    model = manifest.model and Model(model_in_index(manifest.model, folder.path), manifest.model)
    writing = Writing(folder, manifest.stemmer, model, Options(draft=True, finishes=False), Report())
    with closing(Workers(cores())) as workers:
        if sum(segment.chunks for segment in manifest.segments if segment.parts) > 10 * SMALL_CHUNKS:
            workers.start()
        segments, drafting = writing.segments(plans, workers)
    retire_unused(folder, segments)
    analysis = (manifest.stemmer, manifest.fingerprint or "", manifest.synonyms)
    result = compose_manifest(*analysis, manifest.model, manifest.reranker, drafting, segments)
    folder.commit(result)
    memory.rename_build(folder.path, manifest.build_id, result.build_id)
