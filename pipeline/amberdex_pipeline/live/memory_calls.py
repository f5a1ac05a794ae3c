"""An agent's calls of `remember` and `forget`."""

import threading
from pathlib import Path
from typing import Any

from amberdex._core.handed_over import Listener
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.live.callers import Callers
from amberdex_pipeline.live.place import first_selection
from amberdex_pipeline.memories.forgetting import forget
from amberdex_pipeline.memories.remembering import Wish, Writer, reach_of, remember
from amberdex_pipeline.memories.site import Site
from amberdex_pipeline.opening import open_project

# An agent may make several calls at once, and each must see the one before.
_ONE_AT_A_TIME = threading.Lock()


def change(
    index: Path, callers: Callers, name: str, given: dict[str, Any], agent: Listener
) -> tuple[str, dict[str, Any]]:
    writer = Writer(*callers.conversation_of(agent.call._replace(query=given.get("text", ""))))
    with _ONE_AT_A_TIME:
        project = open_project(index)
        site = Site(project, Options(draft=True), first_selection(project))
        if name == "forget":
            forgotten = forget(site, given["ids"])
            return "\n".join([*forgotten.lines(), *forgotten.warnings]), forgotten.to_dict()
        reach = reach_of(shared=given["shared"], everywhere=given["global"])
        wish = Wish(given["text"], list(given["paths"]), list(given["tags"]), given["supersedes"], reach, writer)
        saved = remember(site, wish)
    saved.similar = [other for other in saved.similar if agent.may_read(other.id)]
    lines = [f"Saved as {saved.id}."] if saved.created else []
    return "\n".join([*lines, *saved.remarks(agent.quote), *saved.warnings]), saved.to_dict()
