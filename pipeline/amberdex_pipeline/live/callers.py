"""Which conversation a tool call comes from. MCP does not say, so the surest sign that the agent gives is taken."""

import json
import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from amberdex._core.agents.known import AGENTS, AGENTS_BY_NAME
from amberdex._core.agents.spec import Agent
from amberdex._core.callers import InContext, ToolCall
from amberdex._core.checkouts import checkout_at
from amberdex_pipeline.live.following import Followed, Talk, written_at
from amberdex_pipeline.sources.directories import Workplace
from amberdex_pipeline.sources.repositories import is_of_project

_CLAUDE, _CODEX = AGENTS_BY_NAME["claude-code"], AGENTS_BY_NAME["codex"]
# Claude Code writes a call to its transcript a moment after it has made it.
_PAUSES = (0.0, 0.05, 0.05, 0.1, 0.3)
# An agent may write its first prompt before it starts its servers.
_SECONDS_BEFORE_START = 20
# Of conversations written this close in time, either may be the caller's.
_CLOSE_SECONDS = 30
# Cursor's database holds every chat of the editor, and its transcripts say the same.
_NOT_FOLLOWED = (".md", ".vscdb")
# In place of a client's name. The text is then part of a command line.
_SHELL = "shell"
# What agents, or our extension, set for their shells. Claude Code is the likeliest to have started another.
_SESSION_VARIABLES = {"AMBERDEX_SESSION": "pi", "CODEX_THREAD_ID": "codex", "CLAUDE_CODE_SESSION_ID": "claude-code"}


class Callers:
    def __init__(self) -> None:
        self._since = time.time() - _SECONDS_BEFORE_START
        self._followed: dict[Path, Followed] = {}
        # The variable keeps its first value when the user clears or resumes a conversation.
        self._claude_session = os.environ.get("CLAUDE_CODE_SESSION_ID")
        self._lock = threading.Lock()

    def context_of(self, call: ToolCall) -> InContext | None:
        with self._lock:
            talk = self._talk_of(call)
            return talk.in_context() if talk else None

    def conversation_of(self, call: ToolCall) -> tuple[str | None, str | None]:
        """The agent's name and the session, as far as they are known."""
        with self._lock:
            talk, agent = self._talk_of(call), _agent_called(call.client)
            if talk and not agent:
                session = talk.conversation.session
                agent = next(
                    (a for a in AGENTS if session in (t.conversation.session for t in self._active([a]))), None
                )
            told = call.meta.get("threadId") if agent is _CODEX else self._claude_session if agent is _CLAUDE else None
            return agent.name if agent else None, talk.conversation.session if talk else told and str(told)

    def _talk_of(self, call: ToolCall) -> Talk | None:
        if isinstance(thread := call.meta.get("threadId"), str) and (talk := self._named(_CODEX, thread)):
            return talk
        agent = _agent_called(call.client)
        if isinstance(call_id := call.meta.get("claudecode/toolUseId"), str):
            agent = _CLAUDE
            if talk := self._holding(call_id):
                self._claude_session = talk.conversation.session
                return talk
        if agent is _CLAUDE and self._claude_session:
            return self._named(_CLAUDE, self._claude_session)
        if agent is _CODEX and thread:  # it keeps no transcript, so none of those that are written is its own
            return None
        talks = self._active([agent] if agent else AGENTS)
        if calling := [talk for talk in talks if _ends_with(call, talk)]:
            return _likeliest(calling)
        if agent:
            return _likeliest(talks) if talks else None
        return self._named(_CLAUDE, self._claude_session) if self._claude_session else None

    def _holding(self, call_id: str) -> Talk | None:
        for pause in _PAUSES:
            time.sleep(pause)
            if talks := [talk for talk in self._active([_CLAUDE]) if json.dumps(call_id) in talk.end]:
                return _likeliest(talks)
        return None

    def _named(self, agent: Agent, session: str) -> Talk | None:
        talks = (talk for path in transcripts_of(agent) if session in path.name for talk in self._talks_in(path))
        own = [talk for talk in talks if talk.conversation.session == session]
        return max(own, key=lambda talk: talk.written_at, default=None)

    def _active(self, agents: Sequence[Agent]) -> list[Talk]:
        """This project's that were written in the life of this server."""
        paths = (path for agent in agents for path in transcripts_of(agent) if written_at(path) >= self._since)
        return [talk for path in paths for talk in self._talks_in(path)]

    def _talks_in(self, path: Path) -> list[Talk]:
        if path not in self._followed:
            self._followed[path] = Followed(path, _is_here)
        return self._followed[path].talks(self._since)


def conversation_of_command(text: str) -> tuple[str | None, str | None]:
    """Of the agent whose shell runs a command with this text. One that sets no variable has just written the call."""
    for variable, agent in _SESSION_VARIABLES.items():
        if session := os.environ.get(variable):
            return agent, session
    return Callers().conversation_of(ToolCall(_SHELL, {}, text))


def _agent_called(client: str) -> Agent | None:
    """As in `gemini-cli-mcp-client`."""
    return next((agent for agent in AGENTS if re.search(rf"\b{agent.name}\b", client.lower())), None)


def transcripts_of(agent: Agent) -> Iterator[Path]:
    for store, patterns in agent.stores().items():
        found = (path for each in patterns for path in store.glob(each[1:] if each[0] == "/" else f"**/{each}"))
        yield from (path for path in (found if patterns else [store]) if path.suffix not in _NOT_FOLLOWED)


def _is_here(place: Workplace) -> bool:
    """A live server works in its index's project."""
    here = Path.cwd()
    checkout = checkout_at(here)
    return is_of_project(place, checkout.root if checkout else here, {})


def _ends_with(call: ToolCall, talk: Talk) -> bool:
    """Whether the last thing written is this very call."""
    last = talk.end.rstrip().rpartition("\n")[2]
    query = json.dumps(call.query, ensure_ascii=False)
    return bool(call.query) and "amberdex" in last and (query[1:-1] if call.client == _SHELL else query) in last


def _likeliest(talks: list[Talk]) -> Talk:
    """An agent writes what its model has said just before it runs the model's calls."""
    latest = max(talk.written_at for talk in talks)
    close = (talk for talk in talks if latest - talk.written_at < _CLOSE_SECONDS)
    return max(close, key=lambda talk: (talk.awaits_a_reply, talk.written_at))
