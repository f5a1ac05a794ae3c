"""A home folder as release 6f31e1b left it, from artifacts/frozen/2-setup.

In ~/shop, that release ran `setup` for Claude Code, Codex and Gemini, `refresh` after a transcript was deleted,
`add ~/notes`, `remove plans.md` and `remove` of a transcript. Then one more transcript was deleted.
Gemini's settings file was the user's before setup; setup made the other agents' files.
"""

import hashlib
import json
import re
import zlib
from pathlib import Path

from support import AMBERDEX, ROOT, git, scratch_home, write

# Each word is in one item only.
KEPT = "kumquat"  # session "kept", now only in .amberdex/history; it edited EDITED_LINE
KEPT_SUBAGENT = "narwhal"
ONLY_IN_INDEX = "obsidian"  # session "unsaved", deleted after the last refresh
PRESENT = "pelican"  # session "present"
CODEX = "juniper"
GEMINI = "gondola"
MEMORY = "saffron"
PROJECT_FILE = "marzipan"
ADDED_NOTE = "lighthouse"  # in the scope project:notes; all else is in project:shop
REMOVED_FILE = "zanzibar"  # plans.md, still on disk
REMOVED_TRANSCRIPT = "tamarind"  # session "removed", still on disk

FINDABLE = (KEPT, KEPT_SUBAGENT, ONLY_IN_INDEX, PRESENT, CODEX, GEMINI, MEMORY, PROJECT_FILE, ADDED_NOTE)
REMOVED = (REMOVED_FILE, REMOVED_TRANSCRIPT)
EDITED_LINE = "src/cart.py:2"
# The index's tables hold this name, so it does not follow the scratch path.
CLAUDE_FOLDER = ".claude/projects/-home-me-shop"

# A name's leading dot is stored as "dot-", so that neither git nor an agent acts on the file.
_FROZEN = ROOT / "artifacts/frozen/2-setup/home"
_SEALED = re.compile(rb'\{"crc32": "\w{8}", "record": (.*)\}', re.DOTALL)


def lay_out(tmp_path, monkeypatch, frozen=_FROZEN) -> Path:
    """Makes it, or a later release's, the home folder, and returns the project in it."""
    home = scratch_home(tmp_path, monkeypatch)
    for file in filter(Path.is_file, frozen.rglob("*")):
        name = re.sub(r"(^|/)dot-", r"\1.", file.relative_to(frozen).as_posix())
        is_text = file.suffix not in (".parquet", ".faiss")
        write(home, {name: _moved(file.read_bytes(), home) if is_text else file.read_bytes()})
    shop = home / "shop"
    with monkeypatch.context() as patch:  # the same date gives the commit that the index has
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_DATE", "2026-03-01T08:00:00Z")
        git(shop, "init", "--quiet", "--initial-branch=main")
        git(shop, "add", "--all")
        git(shop, "commit", "--quiet", "--message", "Start")
    return shop


def _moved(content, home):
    replacements = {
        "/home/me": home.as_posix(),
        "/opt/amberdex/bin/amberdex": Path(AMBERDEX).as_posix(),
        _gemini_hash("/home/me/shop"): _gemini_hash(home / "shop"),
    }
    content = re.sub("|".join(replacements), lambda found: replacements[found[0]], content.decode()).encode()
    if sealed := _SEALED.fullmatch(content):
        return b'{"crc32": "%08x", "record": %b}' % (zlib.crc32(sealed[1]), sealed[1])
    if content.startswith(b'{\n "version": 1,\n "crc32"'):  # a project's record
        stored = json.loads(content)
        stored["crc32"] = zlib.crc32(json.dumps(stored["record"], sort_keys=True).encode())
        return json.dumps(stored).encode()
    return content


def _gemini_hash(project):
    return hashlib.sha256(str(project).encode()).hexdigest()
