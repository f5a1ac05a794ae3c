"""Results go to stdout; progress, warnings and errors go to stderr."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from amberdex._render.plain import inert, one_line
from amberdex._render.terminal import Terminal


def note(message: str) -> None:
    print(one_line(message), file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def show(text: str) -> None:
    if text:
        print(text.removesuffix("\n"), flush=True)


def show_lines(lines: Iterable[str]) -> None:
    show(inert("\n".join(lines)))


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)


def terminal() -> Terminal:
    wanted = (sys.stdout.isatty() and os.environ.get("TERM") != "dumb") or bool(os.environ.get("FORCE_COLOR"))
    return Terminal(colour=wanted and not os.environ.get("NO_COLOR"))
