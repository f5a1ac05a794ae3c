"""An index of an earlier format, written again in today's from its own files: no sources are read and no model runs."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from amberdex._core.errors import InvalidRequest, UnusableIndex, damaged
from amberdex._core.format.manifest import Manifest
from amberdex._core.store.local import read_manifest
from amberdex_pipeline.index.folder import IndexFolder, open_for_writing
from amberdex_pipeline.index.options import Options


class Migrated(NamedTuple):
    before: Manifest
    after: Manifest


def _from_format_1(old: Manifest, folder: IndexFolder, workers: int) -> Manifest:
    from amberdex_pipeline.index.migration import format_1  # pyarrow and DuckDB are slow to import

    return format_1.rewrite(old, folder, workers)


# By format version, the step that adds a later format's files to the folder and returns their manifest.
STEPS: dict[int, Callable[[Manifest, IndexFolder, int], Manifest]] = {1: _from_format_1}


def in_current_format(manifest: Manifest, folder: IndexFolder, workers: int) -> Manifest:
    """Only adds files to the folder. The same index always gives the same ones, and its models need not be there."""
    while manifest.is_outdated:
        for file in (file for part in manifest.stored for file in part.files.values()):
            if fault := file.fault(folder.path / file.path, thorough=True):
                raise damaged(fault)
        folder.scratch.mkdir(exist_ok=True)
        manifest = STEPS[manifest.version](manifest, folder, workers)
    return manifest


def migrate_folder(index: Path, options: Options) -> Migrated:
    """As in a build, the manifest is swapped last. So a kill leaves the old index or the new one."""
    try:
        read_manifest(index, may_be_outdated=True)  # no folder is made where there is no index
        with open_for_writing(index, options.wait_seconds) as folder:
            before = read_manifest(index, may_be_outdated=True)
            after = in_current_format(before, folder, options.workers)
            folder.commit(after)  # without a change, it prunes what a killed run left
            return Migrated(before, after)
    except OSError as error:
        raise InvalidRequest(
            f"Cannot migrate {index} ({error.strerror or error}). Check the free space and the permissions. "
            "The index is unharmed."
        ) from error


def migrate_if_outdated(index: Path, options: Options) -> None:
    """Before a build, which needs no index there and replaces a damaged one."""
    with suppress(UnusableIndex):
        if read_manifest(index, may_be_outdated=True).is_outdated:
            migrate_folder(index, options)
