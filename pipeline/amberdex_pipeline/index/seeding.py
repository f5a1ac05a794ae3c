"""A new worktree's index begins from another checkout's, so that it reads, cuts and embeds only what differs."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from amberdex._core.errors import AmberdexError
from amberdex._core.format.manifest import DATA_FOLDER, Manifest
from amberdex._core.format.notes import read_note
from amberdex_pipeline.common.cache import DIRECTORIES_NOTE, Cache
from amberdex_pipeline.index.folder import IndexFolder, previous_manifest


def seed(folder: IndexFolder, others: list[Path]) -> Manifest | None:
    """The other's manifest is never written here, so no reader sees that checkout's code."""
    for other in others:
        with suppress(AmberdexError, OSError):  # its own builder may prune a file meanwhile
            if manifest := previous_manifest(other):
                (folder.path / DATA_FOLDER).mkdir(exist_ok=True)
                for file in manifest.files():
                    _share(other / file.path, folder.path / file.path)
                Cache.of(folder.path).note(directories=read_note(other, DIRECTORIES_NOTE))
                Cache.of(folder.path).put("files", Cache.of(other).get("files"))
                return manifest
    return None


def _share(source: Path, target: Path) -> None:
    """An index's files never change, so two indexes can have one copy."""
    try:
        os.link(source, target)
    except FileExistsError:
        pass
    except OSError:
        shutil.copyfile(source, target)
