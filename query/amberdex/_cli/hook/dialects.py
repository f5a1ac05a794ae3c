"""From an agent's JSON to an event, and from text to the reply that the agent takes."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from amberdex._cli.hook.tool_calls import opened_by, read_by_command
from amberdex._core.agents.dialect import Happening, Paths
from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.agents.spec import Agent
from amberdex._core.errors import InvalidRequest, quoted
from amberdex._moments.event import Event

_REMEDY = "Register `amberdex hook` as `amberdex setup` does."
_CLAUDE = AGENTS_BY_NAME["claude-code"]
# The one with the surest signs first.
_SENDERS = [AGENTS_BY_NAME[name] for name in ("cursor", "codex", "copilot", "gemini", "qwen")]
_KEEP_THEIR_CONTEXT = ("resume", "fork", "reload")

Fields = dict[str, Any]


class Heard(NamedTuple):
    # None if it is no moment of ours.
    event: Event | None
    name: str
    agent: Agent

    def reply(self, text: str) -> str:
        dialect = self.agent.dialect
        if not text or self.name in dialect.plain:
            return text
        if dialect.context_key:
            return json.dumps({dialect.context_key: text})
        return json.dumps({"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}})


def hear(data: bytes, agent_name: str | None) -> Heard:
    try:
        fields = json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise InvalidRequest(f"The event on stdin is not JSON. {_REMEDY}") from None
    fields = fields if isinstance(fields, dict) else {}
    agent = AGENTS_BY_NAME[agent_name or _CLAUDE.name]
    if agent is _CLAUDE:
        agent = next((sender for sender in _SENDERS if sender.has_sent(fields)), _CLAUDE)
    events = agent.dialect.events
    name = _checked(agent.name_of(fields), "hook_event_name") or next(n for n in events if events[n] == "prompt")
    happening = events.get(name) or (_CLAUDE.dialect.events.get(name) if agent.dialect.borrows_hooks else None)
    return Heard(happening and _event(happening, name, fields, agent), name, agent)


def _event(happening: Happening, name: str, fields: Fields, agent: Agent) -> Event | None:
    dialect, paths = agent.dialect, agent.dialect.fields
    event = Event(
        "prompt",
        agent.name,
        session=_name_at(fields, paths.session),
        subagent=_name_at(fields, paths.subagent),
        transcript=_name_at(fields, paths.transcript),
        # Cursor gives a Windows folder as the path of a URL.
        cwd=re.sub(r"^/(?=[A-Za-z]:/)", "", _name_at(fields, paths.cwd)),
        takes_context=name not in dialect.deaf,
    )
    source = fields.get("source")
    match happening:
        case "prompt":
            if "prompt" not in fields:
                raise InvalidRequest(f"The event on stdin has no prompt. {_REMEDY}")
            prompt = _checked(_at(fields, paths.prompt), "prompt")
            return event._replace(prompt=re.sub(dialect.not_typed, "", prompt) if dialect.not_typed else prompt)
        case "start" if source in _KEEP_THEIR_CONTEXT:
            return None
        case "start":
            return event._replace(moment="compacted" if source == "compact" else "start", is_cleared=source == "clear")
        case "compacting" if dialect.announces_idly and fields.get("trigger") != "manual":
            return None
        case "compacting" | "compacted":
            return event._replace(moment=happening)
    return _after_a_call(event, fields, agent, has_failed=happening == "failed tool")


def _after_a_call(event: Event, fields: Fields, agent: Agent, *, has_failed: bool) -> Event | None:
    dialect, paths = agent.dialect, agent.dialect.fields
    tool, given = _name_at(fields, paths.tool), _at(fields, paths.arguments)
    # A patch may come bare.
    arguments = decoded if isinstance(decoded := _decoded(given), dict) else {"patch": given}
    vocabularies = (agent.tools, _CLAUDE.tools) if dialect.borrows_hooks else (agent.tools,)
    if not any(tool in tools.shell for tools in vocabularies):
        files = () if has_failed else opened_by(tool, arguments, vocabularies)
        return event._replace(moment="file", files=files) if files else None
    command = _text_at(arguments, agent.tools.arguments.command)
    if not command or fields.get("is_interrupt"):
        return None
    output, exit_code = _text_at(fields, paths.output), _at(fields, paths.exit_code)
    if exit_code is None and dialect.exit_words and (stated := re.findall(dialect.exit_words, output)):
        exit_code = int(stated[-1])
    reading = read_by_command(command, _text_at(arguments, agent.tools.arguments.directory))
    if printed := dialect.printed and re.search(dialect.printed, output):
        output = printed[1]
    # What a command merely shows may well hold an error's words.
    if output and not (has_failed or exit_code or reading.only_looks):
        has_failed = _has_failed_unseen(command, output, has_status=exit_code == 0 or not dialect.hides_exit_codes)
    if has_failed or exit_code:
        return event._replace(moment="failure", command=command, output=output)
    return event._replace(moment="file", files=reading.files) if reading.files else None


def _has_failed_unseen(command: str, output: str, *, has_status: bool) -> bool:
    from amberdex._core.text.error_lines import states_an_error

    if not states_an_error(output):
        return False
    from amberdex._core.text.shell import hides_its_status

    return not has_status or hides_its_status(command)


def _at(fields: Fields, paths: Paths) -> Any:
    for path in paths:
        value: Any = fields
        for key in path.split("."):
            value = _decoded(value)
            if isinstance(value, list):
                value = {str(position): item for position, item in enumerate(value)}
            value = value.get(key) if isinstance(value, dict) else None
        if value not in (None, ""):
            return value
    return None


def _decoded(value: object) -> object:
    """Some agents give an object as a string of JSON."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _text_at(fields: Fields, paths: Paths) -> str:
    """For what a tool was given or gave, whose shape is up to the tool."""
    return value if isinstance(value := _at(fields, paths), str) else ""


def _name_at(fields: Fields, paths: Paths) -> str:
    return _checked(_at(fields, paths), paths[0])


def _checked(value: object, name: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str) or (name != "prompt" and "\0" in value):
        raise InvalidRequest(f"The event on stdin has {quoted(value)} as its {name}. {_REMEDY}")
    return value
