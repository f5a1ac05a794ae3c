"""Where each agent keeps its transcripts, its list of MCP servers and its hooks."""

import os
import platform
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amberdex_pipeline.setup.site import Site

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
    # Each folder or database of every project's transcripts, and the files of a folder that are transcripts.
    # Settings and login tokens lie beside them.
    stores: Mapping[Path, tuple[str, ...]]
    hooks: HookSettings | None = None

    def is_installed(self) -> bool:
        return self.home.is_dir() or any(map(os.path.exists, self.stores)) or bool(shutil.which(self.program))


def known_agents(site: Site) -> list[Agent]:
    """No server enters a list for all projects, where their sessions would see this one's conversations."""
    home, here = Path.home(), site.root
    claude = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _folder("CODEX_HOME", home / ".codex")
    pi = _folder("PI_CODING_AGENT_DIR", home / ".pi/agent")
    gemini = _folder("GEMINI_CLI_HOME", home) / ".gemini"
    qwen = _folder("QWEN_HOME", home / ".qwen")
    qwen_runtime = _folder("QWEN_RUNTIME_DIR", qwen)
    copilot = _folder("COPILOT_HOME", home / ".copilot")
    cursor = _folder("CURSOR_DATA_DIR", home / ".cursor")
    opencode = _folder("XDG_DATA_HOME", home / ".local/share") / "opencode"
    claude_servers = ServerList(
        _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
        ("projects", site.repository.as_posix(), "mcpServers"),
        {"type": "stdio"},
        is_in_project=False,
        remark="uses it in this project only",
    )
    codex_servers = ServerList(here / ".codex/config.toml", ("mcp_servers",), remark=_IF_TRUSTED)
    cursor_servers = ServerList(
        here / ".cursor/mcp.json", ("mcpServers",), {"type": "stdio"}, remark="may ask you to enable it"
    )
    gemini_servers = ServerList(here / ".gemini/settings.json", ("mcpServers",), remark=_IF_TRUSTED)
    qwen_servers = ServerList(here / ".qwen/settings.json", ("mcpServers",), remark=_IF_TRUSTED)
    claude_stores = {claude / "projects": (*_TRANSCRIPTS, "/*/memory/*.md")}
    codex_stores = {codex / "sessions": _TRANSCRIPTS, codex / "archived_sessions": _TRANSCRIPTS}
    cursor_stores = {
        cursor / "projects": ("/*/agent-transcripts/**/*.jsonl", "/*/agent-transcripts/**/*.txt"),
        _application_data(home) / "Cursor/User/globalStorage/state.vscdb": (),
    }
    qwen_stores = {
        qwen_runtime / "projects": ("/*/chats/**/*.jsonl", "/*/subagents/*/agent-*.jsonl"),
        qwen_runtime / "tmp": ("/*/chats/session-*.json",),
    }
    gemini_chats = ("/*/chats/session-*.json", "/*/chats/session-*.jsonl", "/*/chats/*/*.json", "/*/chats/*/*.jsonl")
    copilot_stores = {copilot / "session-state": ("/*/events.jsonl", "/*.jsonl")}
    opencode_stores = {
        opencode / (os.environ.get("OPENCODE_DB") or "opencode.db"): (),
        opencode / "storage": ("/session/*/*.json",),
    }
    hooks = HookSettings(
        here / ".claude/settings.local.json", (here / ".claude/settings.json", claude / "settings.json")
    )
    return [
        Agent("claude-code", "Claude Code", "claude", claude, claude_servers, claude_stores, hooks),
        Agent("codex", "Codex", "codex", codex, codex_servers, codex_stores),
        Agent("copilot", "Copilot CLI", "copilot", copilot, None, copilot_stores),
        Agent("cursor", "Cursor", "cursor", cursor, cursor_servers, cursor_stores),
        Agent("gemini", "Gemini CLI", "gemini", gemini, gemini_servers, {gemini / "tmp": gemini_chats}),
        Agent("opencode", "OpenCode", "opencode", opencode, None, opencode_stores),
        Agent("pi", "Pi", "pi", pi, None, {pi / "sessions": _TRANSCRIPTS}),
        Agent("qwen", "Qwen Code", "qwen", qwen, qwen_servers, qwen_stores),
    ]


def _application_data(home: Path) -> Path:
    """Where editors that are built on VS Code keep their state."""
    if platform.system() == "Darwin":
        return (home / "Library/Application Support").resolve()
    if platform.system() == "Windows":
        return _folder("APPDATA", home / "AppData/Roaming")
    return _folder("XDG_CONFIG_HOME", home / ".config")


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
