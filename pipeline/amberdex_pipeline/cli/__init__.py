"""The `amberdex` console script: the reader's command line, with the write side handed to it."""

import gc
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amberdex.__main__ import run
from amberdex._core.write_side import WriteSide

if TYPE_CHECKING:
    from amberdex._core.callers import ContextOf
    from amberdex._core.handed_over import Change, Live, Operate, Said
    from amberdex_pipeline.live.callers import Callers


def main() -> None:
    try:
        run(_Pipeline())
    finally:
        gc.freeze()  # or the interpreter's last act is to look for garbage among all that a build made


class _Pipeline(WriteSide):
    """Each method imports what it needs, so that a search pays for none of it."""

    def commands(self) -> dict[str, Callable[..., None]]:
        from amberdex_pipeline.cli import build, doctor, evaluate, memories, migrate, models, rules, setup, ship

        return {
            "setup": setup.setup,
            "doctor": doctor.doctor,
            "build": build.build,
            "refresh": build.refresh,
            "add": build.add,
            "remove": build.remove,
            "remember": memories.remember,
            "forget": memories.forget,
            "rules": rules.rules,
            "migrate": migrate.migrate,
            "init": build.init,
            "models": models.models,
            "eval": evaluate.evaluate,
            "publish": ship.publish,
            "bundle": ship.bundle,
        }

    def shortcut(self, arguments: list[str]) -> Callable[[], None] | None:
        if arguments[:1] != ["refresh"]:
            return None
        from amberdex_pipeline.cli.refreshing import plain_refresh

        return plain_refresh(arguments[1:])

    def prepare(self, locations: list[str], *, is_agent_s: bool) -> list[str]:
        from amberdex_pipeline.opening import prepare

        return prepare(locations, is_agent_s=is_agent_s)

    def explain_file(self, location: str | None, file: Path, format: str) -> None:
        from amberdex_pipeline.cli.explaining import explain_file

        explain_file(location, file, format)

    def keep_live(self, location: str, view: Callable[[str], "Operate"]) -> "Live":
        from amberdex._core.handed_over import Live
        from amberdex_pipeline.live.serving import LiveIndex

        index = LiveIndex(location, view)
        index.start()
        return Live(index.call, index.location)

    def conversation(self, agent: str, session: str, transcript: str, locations: list[str]) -> "list[Said] | None":
        from amberdex_pipeline.live.retelling import retold

        return retold(agent, session, transcript, locations)

    def callers(self) -> "ContextOf":
        return self._callers.context_of

    def memories(self, location: Callable[[], str]) -> "Change":
        def change(*call: Any) -> tuple[str, dict[str, Any]]:
            from amberdex_pipeline.live import memory_calls

            return memory_calls.change(Path(location()), self._callers, *call)

        return change

    @cached_property
    def _callers(self) -> "Callers":
        from amberdex_pipeline.live.callers import Callers

        return Callers()
