"""The specs. A new agent is a class here, its place in `AGENTS`, and a reader in the pipeline's formats/transcripts."""

import os
import re
from pathlib import Path

from amberdex._core.agents.spec import Agent, Arguments, HookSettings, ServerList, Stores, Tools, moved_by

_JSON_LINES = ("*.jsonl", "*.jsonl.zst")
_IF_TRUSTED = "reads it once you trust the project"
_JOURNAL_ENDINGS = ("-wal", "-shm", "-journal", ".backup")
_JOURNAL = "a database's journal or backup"


class ClaudeCode(Agent):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    loads = ("CLAUDE.md", "CLAUDE.local.md", "MEMORY.md")
    tools = Tools(
        Arguments(
            path=("file_path", "notebook_path"),
            written=("new_string", "content", "new_source"),
            replaced=("old_string",),
            changes=("edits",),
        ),
        shell=("Bash", "PowerShell"),
        read=("Read", "NotebookRead"),
        edit=("Edit", "MultiEdit", "Write", "NotebookEdit"),
        plan=("ExitPlanMode",),
        checklist=("TodoWrite",),
        delegate=("Task", "Agent"),
    )
    session_list = "sessions-index.json"
    title_file = "custom-title.json"
    copies = (("/.claude/worktrees", "Claude Code's worktrees, which are copies of the repository"),)

    def home(self) -> Path:
        return moved_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude")

    def stores(self) -> Stores:
        return {self.home() / "projects": (*_JSON_LINES, "/*/memory/*.md")}

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(
            moved_by("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
            ("projects", repository.as_posix(), "mcpServers"),
            {"type": "stdio"},
            is_in_project=False,
            remark="uses it in this project only",
        )

    def hooks(self, root: Path) -> HookSettings:
        others = (root / ".claude/settings.json", self.home() / "settings.json")
        return HookSettings(root / ".claude/settings.local.json", others)

    def bookkeeping(self, path: Path) -> str | None:
        name = path.name
        if name == "tool-results" and (os.path.exists(f"{path.parent}.jsonl") or self.is_project(path.parent.parent)):
            return "saved tool output of Claude Code"
        if name == self.session_list and self.is_project(path.parent):
            return "Claude Code's list of sessions, which quotes their prompts"
        if name == self.title_file and os.path.exists(f"{path.parent}.jsonl"):
            return "the name of a Claude Code session, which is read with its transcript"
        if name.startswith("agent-") and name.endswith(".meta.json"):
            return "settings of a Claude Code sub-agent"
        if name == "journal.jsonl" and path.parts[-4:-2] == ("subagents", "workflows"):
            return "the journal of a Claude Code workflow"
        return None

    @staticmethod
    def is_project(folder: Path) -> bool:
        """A project's folder is named after its absolute path, with dashes."""
        return bool(re.match(r"-|[A-Za-z]--", folder.name))


class Codex(Agent):
    name = "codex"
    title = "Codex"
    program = "codex"
    loads = ("AGENTS.md", "AGENTS.override.md")
    session_list = "session_index.jsonl"
    tools = Tools(
        Arguments(
            command=("cmd", "command"), directory=("workdir", "working_directory"), steps=("plan",), step=("step",)
        ),
        shell=("shell", "shell_command", "exec_command"),
        patch=("apply_patch",),
        checklist=("update_plan",),
    )

    def home(self) -> Path:
        return moved_by("CODEX_HOME", Path.home() / ".codex")

    def stores(self) -> Stores:
        return {self.home() / "sessions": _JSON_LINES, self.home() / "archived_sessions": _JSON_LINES}

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(root / ".codex/config.toml", ("mcp_servers",), remark=_IF_TRUSTED)


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    loads = (*Agent.loads, "GEMINI.md", "copilot-instructions.md")
    tools = Tools(
        Arguments(path=("path",), written=("file_text", "new_str"), replaced=("old_str",), plan=("summary",)),
        shell=("bash", "powershell"),
        read=("view",),
        edit=("create", "edit", "str_replace", "insert"),
        patch=("apply_patch",),
        plan=("exit_plan_mode",),
        checklist=("update_todo",),
        delegate=("task",),
    )

    def home(self) -> Path:
        return moved_by("COPILOT_HOME", Path.home() / ".copilot")

    def stores(self) -> Stores:
        return {self.home() / "session-state": ("/*/events.jsonl", "/*.jsonl")}

    def bookkeeping(self, path: Path) -> str | None:
        if path.parts[-4:-2] == (".copilot", "session-state") and path.name != "events.jsonl":
            return "what Copilot CLI keeps beside a session's events"
        return None


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    program = "cursor"
    loads = (*Agent.loads, ".cursorrules")
    other_formats = ("cursor-db",)
    tools = Tools(
        Arguments(
            directory=("working_directory", "target_directory"),
            path=("path", "file_path", "target_file", "target_notebook"),
            written=("contents", "content", "new_string"),
            replaced=("old_string",),
        ),
        shell=("Shell",),
        read=("Read", "ReadFile"),
        edit=("Write", "StrReplace", "Edit", "MultiEdit", "EditNotebook", "Delete"),
        patch=("ApplyPatch",),
        plan=("CreatePlan",),
        checklist=("TodoWrite",),
    )
    database_tools = Tools(
        Arguments(
            path=("targetFile", "relativeWorkspacePath", "filePath", "path", "targetNotebook"),
            written=("newString", "contents", "codeEdit", "streamingContent"),
            replaced=("oldString",),
            changes=("edits",),
            patch=("patch",),
        ),
        shell=("run_terminal_cmd", "run_terminal_command"),
        read=("read_file",),
        edit=("edit_file", "search_replace", "write", "multiedit", "delete_file", "edit_notebook"),
        patch=("apply_patch",),
        plan=("create_plan",),
        checklist=("todo_write",),
    )

    def home(self) -> Path:
        return moved_by("CURSOR_DATA_DIR", Path.home() / ".cursor")

    def stores(self) -> Stores:
        return {
            self.home() / "projects": ("/*/agent-transcripts/**/*.jsonl", "/*/agent-transcripts/**/*.txt"),
            self._application_data() / "Cursor/User/globalStorage/state.vscdb": (),
        }

    def servers(self, root: Path, repository: Path) -> ServerList:
        file = root / ".cursor/mcp.json"
        return ServerList(file, ("mcpServers",), {"type": "stdio"}, remark="may ask you to enable it")

    def bookkeeping(self, path: Path) -> str | None:
        if path.parts[-4:-2] == (".cursor", "projects") and path.name != "agent-transcripts":
            return "what Cursor keeps beside a project's transcripts"
        if path.name == "workspaceStorage" and os.path.isfile(path.parent / "globalStorage" / "state.vscdb"):
            return "an editor's state for each folder, which is read through its global database"
        return _JOURNAL if _database_of(path).endswith(".vscdb") else None

    @staticmethod
    def _application_data() -> Path:
        """Where editors that are built on VS Code keep their state."""
        import platform  # slow to import, and no hook needs it

        if platform.system() == "Darwin":
            return (Path.home() / "Library/Application Support").resolve()
        if platform.system() == "Windows":
            return moved_by("APPDATA", Path.home() / "AppData/Roaming")
        return moved_by("XDG_CONFIG_HOME", Path.home() / ".config")


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    loads = ("GEMINI.md", "MEMORY.md")
    tools = Tools(
        Arguments(
            path=("file_path", "absolute_path", "path"),
            written=("content", "new_string"),
            replaced=("old_string",),
            step=("description", "content"),
        ),
        shell=("run_shell_command",),
        read=("read_file",),
        edit=("write_file", "replace", "edit"),
        checklist=("write_todos",),
        delegate=("invoke_agent", "delegate_to_agent", "codebase_investigator"),
    )

    def home(self) -> Path:
        return moved_by("GEMINI_CLI_HOME", Path.home()) / ".gemini"

    def stores(self) -> Stores:
        chats = ("/*/chats/session-*.json", "/*/chats/session-*.jsonl", "/*/chats/*/*.json", "/*/chats/*/*.jsonl")
        return {self.home() / "tmp": chats}

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(root / ".gemini/settings.json", ("mcpServers",), remark=_IF_TRUSTED)

    def bookkeeping(self, path: Path) -> str | None:
        if path.parts[-4:-2] == (".gemini", "tmp") and path.name != "chats":
            return "what Gemini CLI keeps beside a project's chats"
        return None


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    tools = Tools(
        Arguments(
            path=("filePath", "path"),
            written=("newString", "content"),
            replaced=("oldString",),
            changes=("edits",),
            patch=("patchText",),
        ),
        shell=("bash", "shell"),
        read=("read",),
        edit=("write", "edit", "multiedit"),
        patch=("patch", "apply_patch"),
        checklist=("todowrite",),
        delegate=("task",),
    )
    _BESIDE_A_STORE = ("log", "bin", "snapshot", "tool-output", "worktree", "repos", "account.json")

    def home(self) -> Path:
        return moved_by("XDG_DATA_HOME", Path.home() / ".local/share") / "opencode"

    def stores(self) -> Stores:
        database = os.environ.get("OPENCODE_DB") or "opencode.db"
        return {self.home() / database: (), self.home() / "storage": ("/session/*/*.json",)}

    def bookkeeping(self, path: Path) -> str | None:
        if self.is_database(_database_of(path)):
            return _JOURNAL
        if path.name != "session" and self.is_tree(path.parent):
            return "a part of OpenCode's storage, which is read through its sessions"
        if path.name in self._BESIDE_A_STORE and self._is_home(path.parent):
            return "OpenCode's logs, copies of files, or logins"
        return None

    @staticmethod
    def is_database(name: str) -> bool:
        return name.lower().startswith("opencode") and name.lower().endswith(".db")

    @staticmethod
    def is_tree(folder: Path) -> bool:
        """A source tree may well have folders of these names, but not with OpenCode's ids in them."""
        if folder.name != "storage" or not os.path.isdir(folder / "session"):
            return False
        is_in_place = folder.parent.name == "opencode" or os.path.isfile(folder / "migration")
        return is_in_place or any((folder / "message").glob("ses_*"))

    def _is_home(self, folder: Path) -> bool:
        """A copy may have any name. A repository that holds a store keeps its own `bin`."""
        has_store = any(folder.glob("opencode*.db")) or self.is_tree(folder / "storage")
        return has_store and not os.path.exists(folder / ".git")


class Pi(Agent):
    name = "pi"
    title = "Pi"
    program = "pi"
    tools = Tools(
        Arguments(
            path=("path", "file_path"), written=("newText", "content"), replaced=("oldText",), changes=("edits",)
        ),
        shell=("bash",),
        read=("read",),
        edit=("edit", "write"),
        delegate=("subagent",),
    )
    copies = (("/subagent-artifacts", "copies of Pi sub-agent transcripts"),)

    def home(self) -> Path:
        return moved_by("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent")

    def stores(self) -> Stores:
        return {self.home() / "sessions": _JSON_LINES}


class Qwen(Agent):
    name = "qwen"
    title = "Qwen Code"
    program = "qwen"
    loads = ("QWEN.md", "AGENTS.md")
    tools = Gemini.tools._replace(plan=("exit_plan_mode",), checklist=("todo_write",), delegate=("task", "agent"))

    def home(self) -> Path:
        return moved_by("QWEN_HOME", Path.home() / ".qwen")

    def stores(self) -> Stores:
        runtime = moved_by("QWEN_RUNTIME_DIR", self.home())
        return {
            runtime / "projects": ("/*/chats/**/*.jsonl", "/*/subagents/*/agent-*.jsonl"),
            runtime / "tmp": ("/*/chats/session-*.json",),
        }

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(root / ".qwen/settings.json", ("mcpServers",), remark=_IF_TRUSTED)

    def bookkeeping(self, path: Path) -> str | None:
        if path.parts[-4:-2] == (".qwen", "tmp") and path.name != "chats":
            return "what Qwen Code keeps beside a project's chats"
        if path.parts[-5:-3] == (".qwen", "projects") and path.parts[-2] == "chats" and path.suffix == ".json":
            return "what Qwen Code keeps beside a chat"
        return None


def _database_of(journal: Path) -> str:
    """Its name in lower case. Empty for a file that is no journal or backup."""
    name = journal.name.lower()
    return next((name.removesuffix(ending) for ending in _JOURNAL_ENDINGS if name.endswith(ending)), "")


# In the order in which their readers try a file, the most particular first: Qwen's lines look like Claude Code's.
AGENTS: tuple[Agent, ...] = (OpenCode(), Pi(), Codex(), Gemini(), Qwen(), Copilot(), Cursor(), ClaudeCode())
AGENTS_BY_NAME = {agent.name: agent for agent in sorted(AGENTS, key=lambda agent: agent.name)}
AGENT_FORMATS = tuple(name for agent in AGENTS for name in (*agent.other_formats, agent.name))
