"""Migrating a destination: the build that it serves, and those that it keeps.

A migrated build has a new id. Its record keeps its number, so the new history lies beside the old one until the
manifest is swapped, and only then does the old one go. After a kill, the next run writes the same files and goes on.
"""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from amberdex._core.errors import UnusableIndex
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.manifest import DATA_FOLDER, Manifest, parse_manifest
from amberdex_pipeline.common.workers import cores
from amberdex_pipeline.index.folder import IndexFolder
from amberdex_pipeline.index.migration import Migrated, in_current_format
from amberdex_pipeline.ship.outgoing import Outgoing
from amberdex_pipeline.ship.publications import Publication, RecordName, list_records
from amberdex_pipeline.ship.publish import check_scopes, delete_unneeded, upload
from amberdex_pipeline.ship.targets import Conflict, Target, fetch


def migrate_destination(target: Target) -> tuple[Migrated, list[str]]:
    """With a warning for each kept build that had to be dropped."""
    destination = _Destination(target)
    migrated = destination.migrate()
    delete_unneeded(target, lambda: _Destination(target).files())
    return migrated, destination.warnings


def migrate_before_changing(target: Target, outgoing: Outgoing | None = None, *, replace: bool = False) -> list[str]:
    """So that a publish or a rollback finds its earlier builds. Returns warnings."""
    # A publish needs nothing at the destination, and replaces what is damaged.
    with suppress(UnusableIndex):
        destination = _Destination(target)
        if destination.is_outdated:
            if outgoing:
                check_scopes(destination.served, outgoing, replace=replace)  # a refusal changes nothing
            return migrate_destination(target)[1]
    return []


class _Destination:
    def __init__(self, target: Target) -> None:
        self.warnings: list[str] = []
        self._target = target
        self._kept: dict[RecordName, Publication] = {}
        # Records that are no more than a manifest, as releases up to 1.1 left some.
        self._bare: set[RecordName] = set()
        # Records before the manifest: one that was in flight has by then become current, or has lost.
        for record in list_records(target):
            if stored := target.read(record.path):
                self._take(record, stored[0])
        if not (stored := target.read(MANIFEST)):
            raise UnusableIndex(f"There is no index at the destination: {MANIFEST} is missing. Check the location.")
        self.served, self._version = parse_manifest(stored[0], MANIFEST, may_be_outdated=True), stored[1]

    @property
    def is_outdated(self) -> bool:
        return bool(self._bare) or any(manifest.is_outdated for manifest in self._manifests())

    def files(self) -> set[str]:
        return {file.path for manifest in self._manifests() for file in manifest.files()}

    def migrate(self) -> Migrated:
        if not self.is_outdated:
            return Migrated(self.served, self.served)
        with tempfile.TemporaryDirectory(prefix="amberdex-", ignore_cleanup_errors=True) as scratch:
            folder = IndexFolder(Path(scratch))
            successors = self._rewrite_builds(folder)
            served = successors[self.served.build_id]
            records = self._new_records(successors)
            # It tells pruners that this build is in flight. Its number keeps it out of the history.
            in_flight = RecordName(0, self.served.build_id, served.build_id)
            self._target.write(in_flight.path, Publication(served).to_bytes())
            for record, kept in records.items():
                if record not in self._kept or record in self._bare:
                    self._target.write(record.path, kept.to_bytes())
            written = {file for build in successors.values() for file in build.files()}
            upload(self._target, [file for file in written if (folder.path / file.path).exists()], folder.path)
        listed = self._target.list(DATA_FOLDER)
        if self.served.is_outdated and any(f.path not in listed for part in served.stored for f in part.files.values()):
            raise Conflict
        # Other bytes give even the same build a new version, so a publisher that is in flight loses.
        self._target.swap_manifest(served.raw + b"\n" * (not self.served.is_outdated), self._version)
        self._target.delete(in_flight.path)
        # The newest first, so that those which a kill leaves still say which ids belong together.
        for record in sorted(self._kept.keys() - records.keys() - {in_flight}, reverse=True):
            self._target.delete(record.path)
        return Migrated(self.served, served)

    def _take(self, record: RecordName, content: bytes) -> None:
        """A damaged record is left to the next publish."""
        with suppress(UnusableIndex):
            self._kept[record] = Publication.from_bytes(content, record.path, may_be_outdated=True)
            return
        with suppress(UnusableIndex):
            self._kept[record] = Publication(parse_manifest(content, record.path, may_be_outdated=True))
            self._bare.add(record)

    def _manifests(self) -> list[Manifest]:
        return [self.served, *(kept.manifest for kept in self._kept.values())]

    def _rewrite_builds(self, folder: IndexFolder) -> dict[str, Manifest]:
        """By the id of each build, the one that takes its place."""
        successors = {}
        for build_id, build in {manifest.build_id: manifest for manifest in self._manifests()}.items():
            if build.is_outdated:
                fetch(self._target, [file for part in build.stored for file in part.files.values()], folder.path)
            try:
                successors[build_id] = in_current_format(build, folder, cores())
            except UnusableIndex:
                if build_id == self.served.build_id:
                    raise
                self.warnings.append(f"Build {build_id} is no longer kept, as its files are missing or damaged.")
        return successors

    def _new_records(self, successors: dict[str, Manifest]) -> dict[RecordName, Publication]:
        new_ids = {old: new.build_id for old, new in successors.items()}
        records = {}
        for record, kept in self._kept.items():
            replaces = new_ids.get(record.replaces, record.replaces)
            if record.number and (build := successors.get(kept.manifest.build_id)):
                records[RecordName(record.number, replaces, build.build_id)] = replace(kept, manifest=build)
        return records
