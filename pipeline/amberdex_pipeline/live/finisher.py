"""The process that embeds for a while what has only drafts, at low priority. It takes no lock and changes no index."""

import os
import sys
import time
from functools import partial
from pathlib import Path

from amberdex._core.errors import AmberdexError
from amberdex_pipeline.common.workers import cores
from amberdex_pipeline.index.embedding.embedder import Embedder
from amberdex_pipeline.index.embedding.local import embed_locally
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.index.recipe import model_in_index
from amberdex_pipeline.live.children import end_with_parent
from amberdex_pipeline.project.project import Project

_SECONDS = 30


def finish_some(index: Path) -> None:
    folder = IndexFolder(index)
    if not folder.previous or not (entry := folder.previous.model):
        return
    embedder = Embedder(model_in_index(entry, index), entry, folder)
    # The small parts first, since they hold what was changed last.
    parts = sorted((part for part in folder.previous.stored if part.drafts), key=lambda part: part.chunks)
    executor = partial(embed_locally, threads=max(cores() // 2, 1))
    deadline = time.monotonic() + _SECONDS
    for _ in embedder.embed(embedder.missing(parts, Project(index).other_indexes()), executor):
        if time.monotonic() > deadline:
            return


if __name__ == "__main__":
    end_with_parent()
    if hasattr(os, "nice"):
        os.nice(19)
    try:
        finish_some(Path(sys.argv[1]))
    except (AmberdexError, OSError):  # as when a later build has pruned its files; the builder starts another
        sys.exit(1)
