"""The `amberdex` console script: the read commands, plus the write ones."""

import os
import sys
from collections.abc import Callable

from amberdex._cli.entry import Commands, run
from amberdex_pipeline.opening import prepare


def main() -> None:
    run(_write_commands, _shortcut(), prepare)


def _shortcut() -> Callable[[], None] | None:
    if sys.argv[1:2] != ["refresh"]:
        return None
    from amberdex_pipeline.cli.refreshing import plain_refresh

    _spare_blas_threads()
    return plain_refresh(sys.argv[2:])


def _write_commands() -> Commands:
    _spare_blas_threads()
    from amberdex_pipeline.cli import build, evaluate, mcp, models, refresh, setup, ship, status

    return [
        ("status", status.status),
        ("mcp", mcp.mcp),
        ("setup", setup.setup),
        ("build", build.build),
        ("refresh", refresh.refresh),
        ("add", refresh.add),
        ("remove", refresh.remove),
        ("init", build.init),
        ("models", models.models),
        ("eval", evaluate.evaluate),
        ("publish", ship.publish),
        ("bundle", ship.bundle),
        ("key", ship.key),
    ]


def _spare_blas_threads() -> None:
    """Nothing here multiplies large matrices, and starting them takes a noticeable time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
