"""The `amberdex` console script: the read commands, plus the write ones."""

import os
import sys

from amberdex._cli.app import create_app, run

_READ_COMMANDS = ("search", "get", "pack", "status", "verify", "serve", "mcp")


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    app = create_app()
    if not sys.argv[1:] or sys.argv[1] not in _READ_COMMANDS:
        from amberdex_pipeline.commands import build, evaluate, models, ship

        for command in (build.build, build.init, models.models, ship.publish, ship.bundle, ship.key):
            app.command()(command)
        app.command("eval")(evaluate.evaluate)
    run(app)
