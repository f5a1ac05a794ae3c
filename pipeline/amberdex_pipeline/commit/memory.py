"""The files in which an index remembers this machine: its sources, its files, and the repositories that it saw."""

import json
import os
from pathlib import Path
from typing import Any

from amberdex._format.local import LOCAL_FOLDER, STATE_FILE, LocalState
from amberdex_pipeline.commit.folder import IndexFolder, hide_from_git

# A digest of each file's documents, by which `build --check` names what changed.
FILES = "files.json"
# The repository of each directory that an agent worked in, for when that directory is gone.
DIRECTORIES = "directories.json"


def recall(index: Path, name: str) -> dict[str, Any]:
    """Empty if the index has no such record. None of them is needed for a right build of what is there."""
    try:
        content = json.loads((index / LOCAL_FOLDER / name).read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def remember(folder: IndexFolder, state: LocalState, records: dict[str, dict[str, Any]]) -> None:
    local = local_folder(folder.path)
    texts = {name: json.dumps(content) for name, content in records.items()} | {STATE_FILE: state.to_json(folder.path)}
    for name, text in texts.items():
        (local / "next").write_text(text, encoding="utf-8")
        os.replace(local / "next", local / name)


def local_folder(index: Path) -> Path:
    local = index / LOCAL_FOLDER
    local.mkdir(exist_ok=True)
    hide_from_git(local)
    return local
