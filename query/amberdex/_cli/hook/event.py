"""The UserPromptSubmit event that Claude Code sends."""

import json
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from amberdex._core.errors import InvalidRequest, quoted
from amberdex._core.write_side import EVENT_NAME

_MOST_BYTES = 32 << 20
_REMEDY = f"Register `amberdex hook` for Claude Code's {EVENT_NAME}, as `amberdex setup` does."


class Event(NamedTuple):
    prompt: str
    cwd: str
    transcript: Path | None
    # The ids under which the index may hold the current conversation.
    sessions: list[str]


def read_event(stream: BinaryIO) -> Event:
    data = stream.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise InvalidRequest(f"The event on stdin is over {_MOST_BYTES >> 20} MiB, so nothing is added to this prompt.")
    try:
        fields = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        raise InvalidRequest(f"The event on stdin is not JSON. {_REMEDY}") from None
    if not isinstance(fields, dict) or "prompt" not in fields:
        raise InvalidRequest(f"The event on stdin has no prompt. {_REMEDY}")
    if (name := _text(fields, "hook_event_name")) not in ("", EVENT_NAME):
        raise InvalidRequest(f"The event on stdin is {quoted(name)}. {_REMEDY}")
    path = _text(fields, "transcript_path")
    transcript = Path(path).expanduser() if path else None
    session = _text(fields, "session_id") or (transcript.stem if transcript else "")
    return Event(_text(fields, "prompt"), _text(fields, "cwd"), transcript, [session] if session else [])


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if value is None:
        return ""
    if not isinstance(value, str) or (name != "prompt" and "\0" in value):
        raise InvalidRequest(f"The event on stdin has {quoted(value)} as its {name}. {_REMEDY}")
    return value
