"""An agent's calls of `remember` and `forget`. Each has a process, so that no build's libraries stay loaded."""

import threading
from pathlib import Path
from typing import Any

from amberdex._core.handed_over import Listener
from amberdex_pipeline.live import children
from amberdex_pipeline.live.callers import Callers
from amberdex_pipeline.memories.outcomes import Forgotten, Remembered

# An agent may make several calls at once, and each must see the one before.
_ONE_AT_A_TIME = threading.Lock()


def change(
    index: Path, callers: Callers, name: str, given: dict[str, Any], agent: Listener
) -> tuple[str, dict[str, Any]]:
    writer = callers.conversation_of(agent.call._replace(query=given.get("text", "")))
    with _ONE_AT_A_TIME:
        done: Remembered | Forgotten = children.ask("memory_writer", index, name, given, writer)
    if isinstance(done, Forgotten):
        return "\n".join([*done.lines(), *done.warnings]), done.to_dict()
    done.similar = [other for other in done.similar if agent.may_read(other.id)]
    lines = [f"Saved as {done.id}."] if done.created else []
    return "\n".join([*lines, *done.remarks(agent.quote), *done.warnings]), done.to_dict()
