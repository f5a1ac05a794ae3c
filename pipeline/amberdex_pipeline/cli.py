"""The `amberdex` console script: the read commands, plus the write ones."""

import os

from amberdex._cli.entry import Commands, run


def main() -> None:
    run(_write_commands)


def _write_commands() -> Commands:
    # Nothing here multiplies large matrices, and starting BLAS's threads takes a noticeable time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from amberdex_pipeline.commands import build, evaluate, models, ship, status

    return [
        ("status", status.status),
        ("build", build.build),
        ("init", build.init),
        ("models", models.models),
        ("eval", evaluate.evaluate),
        ("publish", ship.publish),
        ("bundle", ship.bundle),
        ("key", ship.key),
    ]
