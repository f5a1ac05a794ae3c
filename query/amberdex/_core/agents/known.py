"""The specs. A new agent is a class here, its place in `AGENTS`, and a reader in the pipeline's formats/transcripts."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from amberdex._core.agents.dialect import Dialect, EventFields
from amberdex._core.agents.spec import Agent, Arguments, HookSettings, ServerList, Stores, Tools, moved_by

_JSON_LINES = ("*.jsonl", "*.jsonl.zst")
_TRUST = "Trust the project when it asks."
_ALLOW = "Allow the amberdex tools when it first calls them."
# As the scripts that setup writes send them.
_PLUGIN_FIELDS = EventFields(output=("output",), exit_code=("exit_code",))
_JOURNAL_ENDINGS = ("-wal", "-shm", "-journal", ".backup")
_JOURNAL = "a database's journal or backup"


class ClaudeCode(Agent):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    loads = ("CLAUDE.md", "CLAUDE.local.md", "MEMORY.md")
    rule_folders = (".claude/rules",)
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
    dialect = Dialect(
        {
            "SessionStart": "start",
            "UserPromptSubmit": "prompt",
            "PostToolUse": "tool",
            "PostToolUseFailure": "failed tool",
        },
        plain=("UserPromptSubmit",),
        transcript_has="replies",
    )
    approvals = (_TRUST, _ALLOW)
    session_list = "sessions-index.json"
    title_file = "custom-title.json"
    copies = (("/.claude/worktrees", "Claude Code's worktrees, which are copies of the repository"),)

    def home(self) -> Path:
        return moved_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude")

    def stores(self) -> Stores:
        return {self.home() / "projects": (*_JSON_LINES, "/*/memory/*.md")}

    def memories(self, root: Path) -> Path | None:
        """Not by the committed settings, with which anyone could name a folder of the user's."""
        for file in (root / ".claude/settings.local.json", self.home() / "settings.json"):
            with suppress(OSError, ValueError, LookupError, TypeError, RuntimeError):
                folder = Path(json.loads(file.read_bytes())["autoMemoryDirectory"]).expanduser()
                return folder.resolve() if folder.is_absolute() else None
        return None

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(
            moved_by("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
            ("projects", repository.as_posix(), "mcpServers"),
            {"type": "stdio"},
            is_in_project=False,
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
            command=("cmd", "command"),
            directory=("workdir", "working_directory"),
            patch=("input", "patch", "command"),
            steps=("plan",),
            step=("step",),
        ),
        shell=("Bash", "shell", "shell_command", "exec_command"),
        patch=("apply_patch",),
        checklist=("update_plan",),
    )
    dialect = Dialect(
        {"SessionStart": "start", "UserPromptSubmit": "prompt", "PostToolUse": "tool"},
        EventFields(output=("tool_response.output", "tool_response"), exit_code=("tool_response.exit_code",)),
        exit_words=r"\A(?:(?:Chunk ID|Wall time): .*\n)*(?:Exit code:|Process exited with code) (-?\d{1,9})",
        hides_exit_codes=True,
    )
    approvals = (_TRUST,)
    hook_approval = "Approve the hooks under /hooks, and again if setup changes them. Until then it skips them."

    def home(self) -> Path:
        return moved_by("CODEX_HOME", Path.home() / ".codex")

    def stores(self) -> Stores:
        return {self.home() / "sessions": _JSON_LINES, self.home() / "archived_sessions": _JSON_LINES}

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(root / ".codex/config.toml", ("mcp_servers",))

    def hooks(self, root: Path) -> HookSettings:
        others = (root / ".codex/config.toml", self.home() / "hooks.json", self.home() / "config.toml")
        return HookSettings(root / ".codex/hooks.json", others)

    def has_sent(self, event: Mapping[str, Any]) -> bool:
        transcript = event.get("transcript_path", "")
        is_rollout = os.path.basename(str(transcript)).startswith("rollout-")
        return "turn_id" in event or is_rollout or (transcript is None and "model" in event)


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    loads = (*Agent.loads, "GEMINI.md", "copilot-instructions.md")
    tools = Tools(
        Arguments(
            path=("path",),
            lines=("view_range",),
            written=("file_text", "new_str"),
            replaced=("old_str",),
            plan=("summary",),
        ),
        shell=("bash", "powershell"),
        read=("view",),
        edit=("create", "edit", "str_replace", "insert"),
        patch=("apply_patch",),
        plan=("exit_plan_mode",),
        checklist=("update_todo",),
        delegate=("task",),
    )
    dialect = Dialect(
        {"sessionStart": "start", "userPromptSubmitted": "prompt", "postToolUse": "tool", "preCompact": "compacting"},
        EventFields(
            session=("sessionId", "session_id"),
            transcript=("transcriptPath", "transcript_path"),
            tool=("toolName", "tool_name"),
            arguments=("toolArgs", "tool_input"),
            output=("toolResult.textResultForLlm", "tool_result.text_result_for_llm", "error"),
        ),
        context_key="additionalContext",
        # It does not store the reply to a start, so a resumed conversation would lack it.
        deaf=("sessionStart", "SessionStart", "preCompact", "PostToolUseFailure"),
        starts_late=True,
        exit_words=r"<[^<>\n]{0,80}with exit code (-?\d{1,9})>",
        printed=r"(?s)\A(.*)<[^<>\n]{0,80}with exit code ",
        borrows_hooks=True,
    )
    approvals = (_TRUST, _ALLOW)
    # Its events have no names. The first of these fields that one has tells which it is.
    _TELLING_FIELDS = (
        ("toolResult", "postToolUse"),
        ("source", "sessionStart"),
        ("trigger", "preCompact"),
        ("transformedPrompt", "userPromptTransformed"),
        ("prompt", "userPromptSubmitted"),
        ("sessionId", "another"),
    )

    def home(self) -> Path:
        return moved_by("COPILOT_HOME", Path.home() / ".copilot")

    def stores(self) -> Stores:
        return {self.home() / "session-state": ("/*/events.jsonl", "/*.jsonl")}

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(root / ".github/mcp.json", ("mcpServers",), {"type": "stdio"})

    def hooks(self, root: Path) -> HookSettings:
        file = root / ".github/hooks/amberdex.json"
        others = tuple(each for folder in (file.parent, self.home() / "hooks") for each in folder.glob("*.json"))
        others = tuple(each for each in others if each != file)
        return HookSettings(file, others, is_flat=True, timeout_key="timeoutSec", header={"version": 1})

    def has_sent(self, event: Mapping[str, Any]) -> bool:
        return "sessionId" in event or ("timestamp" in event and "transcript_path" not in event)

    def name_of(self, event: Mapping[str, Any]) -> object:
        return super().name_of(event) or next((name for field, name in self._TELLING_FIELDS if field in event), None)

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
    dialect = Dialect(
        {
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "postToolUse": "tool",
            "postToolUseFailure": "failed tool",
            "preCompact": "compacting",
        },
        EventFields(
            session=("conversation_id", "session_id"),
            cwd=("cwd", "workspace_roots.0"),
            output=("error_message", "tool_output.output", "tool_output.stderr", "tool_output.stdout"),
            exit_code=("tool_output.exitCode",),
        ),
        context_key="additional_context",
        deaf=("preCompact",),
        borrows_hooks=True,
    )
    approvals = ("Trust the workspace, and enable the amberdex server if it asks.", _ALLOW)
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
        return ServerList(root / ".cursor/mcp.json", ("mcpServers",), {"type": "stdio"})

    def hooks(self, root: Path) -> HookSettings:
        others = (Path.home() / ".cursor/hooks.json",)
        return HookSettings(root / ".cursor/hooks.json", others, is_flat=True, header={"version": 1})

    def has_sent(self, event: Mapping[str, Any]) -> bool:
        return any(field in event for field in ("cursor_version", "conversation_id", "workspace_roots"))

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
            directory=("dir_path", "directory"),
            path=("file_path", "absolute_path", "path"),
            first_line=("start_line",),
            lines_skipped=("offset",),
            last_line=("end_line",),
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
    dialect = Dialect(
        {"SessionStart": "start", "BeforeAgent": "prompt", "AfterTool": "tool", "PreCompress": "compacting"},
        EventFields(output=("tool_response.llmContent", "error")),
        # On resuming it drops the message that starts with SessionStart's reply, and with it a headless run's prompt.
        deaf=("SessionStart", "PreCompress"),
        exit_words=r"(?m)^Exit Code: (-?\d{1,9})",
        printed=r"(?ms)^Output: (.*?)(?:^Error: \(none\)$|^Exit Code: -?\d+$|\Z)",
        not_typed=r"(?s)\A\s*<hook_context>.*</hook_context>\s*",
        announces_idly=True,
        transcript_has="summaries",
    )
    approvals = (
        "Trust the project when it asks, and start it in the project's top folder.",
        f'{_ALLOW} `gemini -p` cannot ask, and hides them unless you add "trust": true to the server\'s entry.',
    )

    def home(self) -> Path:
        return moved_by("GEMINI_CLI_HOME", Path.home()) / ".gemini"

    def stores(self) -> Stores:
        chats = ("/*/chats/session-*.json", "/*/chats/session-*.jsonl", "/*/chats/*/*.json", "/*/chats/*/*.jsonl")
        return {self.home() / "tmp": (*chats, "/*/memory/*.md")}

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(root / ".gemini/settings.json", ("mcpServers",))

    def hooks(self, root: Path) -> HookSettings:
        return HookSettings(root / ".gemini/settings.json", (self.home() / "settings.json",), ticks_a_second=1000)

    def has_sent(self, event: Mapping[str, Any]) -> bool:
        if self.name_of(event) == "SessionStart":  # Qwen Code's has the same name
            return "timestamp" in event and "permission_mode" not in event
        return self.name_of(event) in tuple(self.dialect.events)

    def bookkeeping(self, path: Path) -> str | None:
        if path.parts[-4:-2] == (".gemini", "tmp") and path.name not in ("chats", "memory"):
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
    dialect = Dialect(
        {
            "session.created": "start",
            "chat.message": "prompt",
            "tool.execute.after": "tool",
            "session.compacted": "compacted",
        },
        _PLUGIN_FIELDS,
        context_key="additionalContext",
        deaf=("session.created", "session.compacted"),
    )
    _BESIDE_A_STORE = ("log", "bin", "snapshot", "tool-output", "worktree", "repos", "account.json")

    def home(self) -> Path:
        return moved_by("XDG_DATA_HOME", Path.home() / ".local/share") / "opencode"

    def stores(self) -> Stores:
        database = os.environ.get("OPENCODE_DB") or "opencode.db"
        # Each build channel but the stable one has a database of its own.
        databases = (self.home() / database, *sorted(self.home().glob("opencode-*.db")))
        return {**dict.fromkeys(databases, ()), self.home() / "storage": ("/session/*/*.json",)}

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(
            root / ".opencode/opencode.json",
            ("mcp",),
            {"type": "local"},
            is_one_list=True,
            variables_key="environment",
            header={"$schema": "https://opencode.ai/config.json"},  # or it writes this there itself
        )

    def hooks(self, root: Path) -> Path:
        return root / ".opencode/plugins/amberdex.js"

    def bookkeeping(self, path: Path) -> str | None:
        if self.is_database(_database_of(path)):
            return _JOURNAL
        if path.parts[-2:-1] == ("storage",) and path.name != "session" and self.is_tree(path.parent):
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
    dialect = Dialect(
        {
            "session_start": "start",
            "before_agent_start": "prompt",
            "tool_result": "tool",
            "session_compact": "compacted",
        },
        _PLUGIN_FIELDS,
        context_key="additionalContext",
        deaf=("session_start", "session_compact"),
    )
    copies = (("/subagent-artifacts", "copies of Pi sub-agent transcripts"),)

    def home(self) -> Path:
        return moved_by("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent")

    def stores(self) -> Stores:
        usual = self.home() / "sessions"
        return dict.fromkeys((usual, moved_by("PI_CODING_AGENT_SESSION_DIR", usual)), _JSON_LINES)

    def hooks(self, root: Path) -> Path:
        return root / ".pi/extensions/amberdex.js"

    def skill(self, root: Path) -> Path:
        return root / ".pi/skills/amberdex/SKILL.md"


class Qwen(Agent):
    name = "qwen"
    title = "Qwen Code"
    program = "qwen"
    loads = ("QWEN.md", "AGENTS.md")
    tools = Gemini.tools._replace(plan=("exit_plan_mode",), checklist=("todo_write",), delegate=("task", "agent"))
    dialect = Dialect(
        ClaudeCode.dialect.events,
        Gemini.dialect.fields,
        # It does not store that reply, so a resumed conversation would lack it.
        deaf=("SessionStart",),
        exit_words=Gemini.dialect.exit_words,
        printed=Gemini.dialect.printed,
    )
    approvals = (
        "Trust the project if it asks, and start it in the project's top folder.",
        f"Approve the server, as with `qwen mcp approve amberdex`. {_ALLOW}",
    )

    def home(self) -> Path:
        return moved_by("QWEN_HOME", Path.home() / ".qwen")

    def stores(self) -> Stores:
        runtime = moved_by("QWEN_RUNTIME_DIR", self.home())
        return {
            runtime / "projects": ("/*/chats/**/*.jsonl", "/*/subagents/*/agent-*.jsonl"),
            runtime / "tmp": ("/*/chats/session-*.json",),
        }

    def servers(self, root: Path, repository: Path) -> ServerList:
        return ServerList(root / ".qwen/settings.json", ("mcpServers",))

    def hooks(self, root: Path) -> HookSettings:
        return HookSettings(root / ".qwen/settings.json", (self.home() / "settings.json",), ticks_a_second=1000)

    def has_sent(self, event: Mapping[str, Any]) -> bool:
        return "timestamp" in event

    def bookkeeping(self, path: Path) -> str | None:
        if path.parts[-4:-2] == (".qwen", "tmp") and path.name != "chats":
            return "what Qwen Code keeps beside a project's chats"
        if path.parts[-5:-3] == (".qwen", "projects") and path.parts[-2] == "chats" and path.suffix == ".json":
            return "what Qwen Code keeps beside a chat"
        return None


def _database_of(journal: Path) -> str:
    """Its name in lower case. Empty for a file that is no journal or backup."""
    if not (name := journal.name.lower()).endswith(_JOURNAL_ENDINGS):
        return ""
    return next(name.removesuffix(ending) for ending in _JOURNAL_ENDINGS if name.endswith(ending))


# In the order in which their readers try a file, the most particular first: Qwen's lines look like Claude Code's.
AGENTS: tuple[Agent, ...] = (OpenCode(), Pi(), Codex(), Gemini(), Qwen(), Copilot(), Cursor(), ClaudeCode())
AGENTS_BY_NAME = {agent.name: agent for agent in sorted(AGENTS, key=lambda agent: agent.name)}
AGENT_FORMATS = tuple(name for agent in AGENTS for name in (*agent.other_formats, agent.name))
