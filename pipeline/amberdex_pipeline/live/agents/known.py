"""Where each agent keeps its transcripts, its list of MCP servers and its hooks."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amberdex_pipeline.live.agents.project import Project

_TRANSCRIPTS = ("*.jsonl", "*.jsonl.zst")
_IF_TRUSTED = "reads it once you trust the project"


@dataclass(frozen=True)
class ServerList:
    file: Path
    # The keys that lead to the servers.
    keys: tuple[str, ...]
    # What this agent wants in an entry besides the command.
    settings: dict[str, Any] = field(default_factory=dict)
    is_in_project: bool = True
    remark: str = ""


@dataclass(frozen=True)
class HookSettings:
    file: Path
    # The agent runs the hooks of these files too.
    others: tuple[Path, ...]


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    program: str
    home: Path
    servers: ServerList | None
    # Folders of every project's transcripts, if a reader knows their format.
    folders: tuple[Path, ...] = ()
    include: tuple[str, ...] = _TRANSCRIPTS
    hooks: HookSettings | None = None

    def is_installed(self) -> bool:
        return self.home.is_dir() or bool(shutil.which(self.program))


def known_agents(project: Project) -> list[Agent]:
    """No server enters a list for all projects, where their sessions would see this one's conversations."""
    home, here, start = Path.home(), project.checkout, {"cwd": str(project.root)}
    claude = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _folder("CODEX_HOME", home / ".codex")
    pi = _folder("PI_CODING_AGENT_DIR", home / ".pi/agent")
    claude_servers = ServerList(
        _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
        ("projects", project.repository.as_posix(), "mcpServers"),
        {"type": "stdio"},
        is_in_project=False,
        remark="uses it in this project only",
    )
    codex_servers = ServerList(here / ".codex/config.toml", ("mcp_servers",), start, remark=_IF_TRUSTED)
    cursor_servers = ServerList(
        here / ".cursor/mcp.json", ("mcpServers",), {"type": "stdio"}, remark="may ask you to enable it"
    )
    gemini_servers = ServerList(here / ".gemini/settings.json", ("mcpServers",), start, remark=_IF_TRUSTED)
    with_memories = (*_TRANSCRIPTS, "/*/memory/*.md")
    hooks = HookSettings(
        here / ".claude/settings.local.json", (here / ".claude/settings.json", claude / "settings.json")
    )
    return [
        Agent(
            "claude-code", "Claude Code", "claude", claude, claude_servers, (claude / "projects",), with_memories, hooks
        ),
        Agent("codex", "Codex", "codex", codex, codex_servers, (codex / "sessions", codex / "archived_sessions")),
        Agent("cursor", "Cursor", "cursor", home / ".cursor", cursor_servers),
        Agent("gemini", "Gemini CLI", "gemini", _folder("GEMINI_CLI_HOME", home) / ".gemini", gemini_servers),
        Agent("pi", "Pi", "pi", pi, None, (pi / "sessions",)),
    ]


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
