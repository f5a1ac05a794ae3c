"""What is left out of every source, by its name alone."""

import os
import re
from pathlib import Path

from amberdex._core.agents.known import AGENTS
from amberdex._core.format.folder import DEFAULT_FOLDER
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex_pipeline.common import limits
from amberdex_pipeline.config import CONFIG_FILE

GIT_IGNORE, OWN_IGNORE = ".gitignore", ".amberdexignore"
MACHINERY = frozenset(
    {".git", ".hg", ".svn", ".obsidian", ".DS_Store", "__pycache__", ".mypy_cache", ".pytest_cache"}
    | {".ruff_cache", ".gitattributes", DEFAULT_FOLDER, LOCAL_FOLDER, CONFIG_FILE, GIT_IGNORE, OWN_IGNORE}
)
_FOLDERS = {
    "node_modules": "installed packages",
    ".ipynb_checkpoints": "Jupyter's copies of notebooks",
    ".trash": "deleted notes",
    ".ssh": "secrets: a folder of keys",
    ".gnupg": "secrets: a folder of keys",
}
_SECRET_FILE = re.compile(
    r"\.env([._-].*|rc)?|.*\.(env|pem|key|p12|pfx|p8|jks|keystore|ppk|kdbx|tfstate)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials)|\.?credentials(\.json)?|(mcp-)?auth\.json"
    r"|oauth_creds\.json|mcp-oauth-tokens(-v2)?\.json",
    re.IGNORECASE,
)


def why_it_is_bookkeeping(path: Path) -> str | None:
    """What agents keep beside their transcripts. It is there in every healthy folder, so it is only counted."""
    return next(filter(None, (agent.bookkeeping(path) for agent in AGENTS)), None)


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
    for ending, copies in (each for agent in AGENTS for each in agent.copies):
        if path.replace(os.sep, "/").endswith(ending):
            return copies
    return _FOLDERS.get(os.path.basename(path))
