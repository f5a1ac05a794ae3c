"""What a command prints. Results go to stdout; progress, warnings and errors go to stderr."""

import json
import re
import sys
from collections.abc import Iterable
from typing import Any

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def inert(text: str) -> str:
    """Without the characters that a terminal would obey, one for one, so that offsets hold."""
    if text.replace("\n", "").replace("\t", "").isprintable():  # which spares a hook compiling the pattern
        return text
    return re.sub(_CONTROLS, lambda match: " " if match[0] == "\r" else "\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(inert(text).split())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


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
