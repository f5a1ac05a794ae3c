"""From an agent's JSON to an event, and from text to the reply that the agent takes."""

import json
from typing import Any, NamedTuple

from amberdex._core.errors import InvalidRequest, quoted
from amberdex._moments.event import Event, Opened

_REMEDY = "Register `amberdex hook` as `amberdex setup` does."


class Heard(NamedTuple):
    # None if it is no moment of ours.
    event: Event | None
    name: str

    def reply(self, text: str) -> str:
        if not text or self.name == "UserPromptSubmit":
            return text
        return json.dumps({"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}})


def hear(data: bytes, agent: str | None) -> Heard:
    try:
        fields = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        raise InvalidRequest(f"The event on stdin is not JSON. {_REMEDY}") from None
    name = (_text(fields, "hook_event_name") if isinstance(fields, dict) else "") or "UserPromptSubmit"
    if name == "UserPromptSubmit" and (not isinstance(fields, dict) or "prompt" not in fields):
        raise InvalidRequest(f"The event on stdin has no prompt. {_REMEDY}")
    event = Event(
        "prompt",
        agent or "claude-code",
        session=_text(fields, "session_id"),
        subagent=_text(fields, "agent_id"),
        transcript=_text(fields, "transcript_path"),
        cwd=_text(fields, "cwd"),
    )
    match name, fields.get("tool_input"):
        case "UserPromptSubmit", _:
            return Heard(event._replace(prompt=_text(fields, "prompt")), name)
        case "SessionStart", _:
            return Heard(event._replace(moment="compacted" if fields.get("source") == "compact" else "start"), name)
        case "PostToolUse", {"file_path": str(path), **more}:
            replaced = str(more["old_string"]) if "old_string" in more else None
            return Heard(event._replace(moment="file", files=(Opened(path, replaced=replaced),)), name)
        case "PostToolUseFailure", {"command": str(command)}:
            return Heard(event._replace(moment="failure", command=command, output=_text(fields, "error")), name)
    raise InvalidRequest(f"The event on stdin is {quoted(name)}. {_REMEDY}")


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if value is None:
        return ""
    if not isinstance(value, str) or (name not in ("prompt", "error") and "\0" in value):
        raise InvalidRequest(f"The event on stdin has {quoted(value)} as its {name}. {_REMEDY}")
    return value
