"""The process that does one call of `remember` or `forget` for a live server, with its refresh."""

import gc
from pathlib import Path
from typing import Any

from amberdex_pipeline.index.options import Options
from amberdex_pipeline.live import children
from amberdex_pipeline.live.place import first_selection
from amberdex_pipeline.memories.forgetting import forget
from amberdex_pipeline.memories.outcomes import Forgotten, Remembered
from amberdex_pipeline.memories.remembering import Wish, Writer, reach_of, remember
from amberdex_pipeline.memories.site import Site
from amberdex_pipeline.opening import open_project


def write(
    index: Path, name: str, given: dict[str, Any], writer: tuple[str | None, str | None]
) -> Remembered | Forgotten:
    project = open_project(index)
    site = Site(project, Options(draft=True), first_selection(project))
    if name == "forget":
        return forget(site, given["ids"])
    reach = reach_of(shared=given["shared"], everywhere=given["global"])
    paths, tags = list(given["paths"]), list(given["tags"])
    return remember(site, Wish(given["text"], paths, tags, given["supersedes"], reach, Writer(*writer)))


if __name__ == "__main__":
    gc.disable()  # nearly all that it makes lasts to its end
    children.answer(write)
    gc.freeze()
