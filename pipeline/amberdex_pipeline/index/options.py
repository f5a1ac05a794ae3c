"""How a build goes about its work. None of it changes what a finished index holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from amberdex_pipeline.common.progress import Progress
from amberdex_pipeline.sources.surveyor import Surveyor

if TYPE_CHECKING:
    from amberdex_models.fetch import LocalModel
    from amberdex_pipeline.index.embedding.local import Embedded, Executor, Texts


def _on_every_core(model: "LocalModel", batches: Iterator["Texts"]) -> Iterator["Embedded"]:
    from amberdex_pipeline.index.embedding.local import embed_locally

    return embed_locally(model, batches, None)


@dataclass(frozen=True)
class Options:
    strict: bool = False
    progress: Progress = field(default_factory=Progress)
    executor: "Executor" = _on_every_core
    # Processes that read, chunk and count. More than one may need a main module that can be imported again.
    workers: int = 1
    # Give drafts to the chunks that have no final vector yet, and embed nothing.
    draft: bool = False
    # Whether the drafts of segments that are otherwise unchanged are looked at too.
    finishes: bool = True
    # A watch has one that knows which paths were written.
    surveyor: Surveyor | None = None
    # How long to wait for another writer.
    wait_seconds: float = 0
    # The project's other indexes, whose vectors need no embedding.
    other_indexes: list[Path] = field(default_factory=list)
