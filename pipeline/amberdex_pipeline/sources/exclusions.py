"""What is left out of every source, by its name alone."""

import os
import re
from pathlib import Path

from amberdex._core.format.manifest import DEFAULT_FOLDER
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex_pipeline.common import limits
from amberdex_pipeline.config import CONFIG_FILE
from amberdex_pipeline.sources.agent_stores import why_it_belongs_to_a_store

GIT_IGNORE, OWN_IGNORE = ".gitignore", ".amberdexignore"
MACHINERY = frozenset(
    {".git", ".hg", ".svn", ".obsidian", ".DS_Store", "__pycache__", ".mypy_cache", ".pytest_cache"}
    | {".ruff_cache", ".gitattributes", DEFAULT_FOLDER, LOCAL_FOLDER, CONFIG_FILE, GIT_IGNORE, OWN_IGNORE}
)
# Claude Code names a project's folder after its absolute path, with dashes.
_CLAUDE_PROJECT = re.compile(r"-|[A-Za-z]--")
_FOLDERS = {
    "node_modules": "installed packages",
    ".ipynb_checkpoints": "Jupyter's copies of notebooks",
    ".trash": "deleted notes",
    ".ssh": "secrets: a folder of keys",
    ".gnupg": "secrets: a folder of keys",
    "subagent-artifacts": "copies of Pi sub-agent transcripts",
}
_SECRET_FILE = re.compile(
    r"\.env([._-].*|rc)?|.*\.(env|pem|key|p12|pfx|p8|jks|keystore|ppk|kdbx|tfstate)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials)|\.?credentials(\.json)?|(mcp-)?auth\.json"
    r"|oauth_creds\.json|mcp-oauth-tokens(-v2)?\.json",
    re.IGNORECASE,
)


def why_it_is_bookkeeping(path: Path) -> str | None:
    """What agents keep beside their transcripts. It is there in every healthy folder, so it is only counted."""
    name = path.name
    if name == "tool-results" and (os.path.exists(f"{path.parent}.jsonl") or _is_claude_project(path.parent.parent)):
        return "saved tool output of Claude Code"
    if name == "sessions-index.json" and _is_claude_project(path.parent):
        return "Claude Code's list of sessions, which quotes their prompts"
    if name.startswith("agent-") and name.endswith(".meta.json"):
        return "settings of a Claude Code sub-agent"
    if name == "journal.jsonl" and path.parts[-4:-2] == ("subagents", "workflows"):
        return "the journal of a Claude Code workflow"
    match path.parts[-4:]:
        case (".gemini" | ".qwen", "tmp", _, other) if other != "chats":
            return "what Gemini CLI or Qwen Code keeps beside a project's chats"
        case (".cursor", "projects", _, other) if other != "agent-transcripts":
            return "what Cursor keeps beside a project's transcripts"
        case (".copilot", "session-state", _, other) if other != "events.jsonl":
            return "what Copilot CLI keeps beside a session's events"
    if path.parts[-5:-3] == (".qwen", "projects") and path.parts[-2] == "chats" and path.suffix == ".json":
        return "what Qwen Code keeps beside a chat"
    return why_it_belongs_to_a_store(path)


def _is_claude_project(folder: Path) -> bool:
    return bool(_CLAUDE_PROJECT.match(folder.name))


def why_not_this_file(name: str, *, is_regular: bool) -> str | None:
    if not is_regular:
        return "not a regular file"
    if name.endswith((".bak", ".orig", ".swp", "~")):
        return "a backup copy"
    if _SECRET_FILE.fullmatch(name):
        return "secrets: an environment, key or credentials file"
    return None


def why_not_this_folder(path: str, depth: int) -> str | None:
    if depth > limits.FOLDER_DEPTH:
        return f"nested over the limit of {limits.FOLDER_DEPTH} folders"
    if os.path.isfile(os.path.join(path, "pyvenv.cfg")):
        return "a Python environment"
    if path.endswith("/.claude/worktrees"):
        return "Claude Code's worktrees, which are copies of the repository"
    return _FOLDERS.get(os.path.basename(path))
