"""The files in which an index remembers this machine: its sources, its files, and the repositories that it saw."""

import json
import os
from pathlib import Path
from typing import Any

from amberdex._format.local import LOCAL_FOLDER, STAMPS_FILE, STATE_FILE, read_local_record, sealed
from amberdex_pipeline.commit.folder import hide_from_git, sync_file

# A digest of each file's documents, by which `build --check` names what changed.
FILES = "files.json"
# The repository of each directory that an agent worked in, for when that directory is gone.
DIRECTORIES = "directories.json"
# What the last build saw of the files without reading them, which models it was told to use, and what it reported.
SURVEY = "survey.json"
# Each transcript's path below its source and its session, by which its messages are found once it is deleted.
TRANSCRIPTS = "transcripts.json"
# What the live builder is doing.
ACTIVITY = "activity.json"


def write(index: Path, name: str, content: bytes | dict[str, Any]) -> None:
    local = local_folder(index)
    unfinished = local / f"{name}.next"
    unfinished.write_bytes(content if isinstance(content, bytes) else sealed(json.dumps(content).encode()))
    if name == STATE_FILE:  # the one record that no build can make again
        sync_file(unfinished)
    os.replace(unfinished, local / name)


def rename_build(index: Path, old_id: str, new_id: str) -> None:
    """For a build that holds the same documents as the one that the records are of."""
    for name in (FILES, SURVEY, STAMPS_FILE, STATE_FILE):
        if (record := read_local_record(index, name)).get("build_id") == old_id:
            write(index, name, record | {"build_id": new_id})


def local_folder(index: Path) -> Path:
    local = index / LOCAL_FOLDER
    local.mkdir(parents=True, exist_ok=True)
    hide_from_git(local)
    return local
