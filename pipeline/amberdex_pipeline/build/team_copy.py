"""Fetches this project's part of the team's index, whole, so that a search neither waits for it nor tells it anything.

Its models are never taken: they are programs, and the index's own serve both.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from amberdex._core.errors import AmberdexError, UnusableIndex
from amberdex._core.format.file_history import HISTORY_NOTE
from amberdex._core.format.folder import MANIFEST
from amberdex._core.format.manifest import MAX_MANIFEST_BYTES, File, Manifest, compose_manifest, parse_manifest
from amberdex._core.format.notes import read_note
from amberdex._core.format.vocabulary import GLOBAL_SCOPE
from amberdex._core.store.clones import joint_names
from amberdex._core.store.local import read_manifest
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.lock import Busy
from amberdex_pipeline.index.folder import IndexFolder, open_for_writing
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.project.team import accepted_copy, note_team, shown

ASKED_EVERY_SECONDS = 300
_ASKED = "asked"


def follow_team(project: Project, *, at_once: bool = False) -> list[str]:
    """Returns warnings. Whatever goes wrong, the last copy stays."""
    selection = project.selection
    if not (location := selection and project.configure(selection).team_index):
        return []
    if not (folder := accepted_copy(project, location)):
        return [f"amberdex.toml names the team's index {shown(location)}. To search it too, run `amberdex setup`."]
    own, asked, warnings = read_manifest(project.index), folder / _ASKED, []
    try:
        if at_once or not asked.exists() or abs(time.time() - asked.stat().st_mtime) >= ASKED_EVERY_SECONDS:
            asked.touch()
            with suppress(Busy), open_for_writing(folder) as copy:  # another checkout may be at it
                _fetch(location, own, copy, project)
    except (AmberdexError, OSError) as error:
        warnings.append(f"The team's index {shown(location)} was not fetched. {error}")
    note_team(project, location, own)
    return warnings


def _fetch(location: str, own: Manifest, copy: IndexFolder, project: Project) -> None:
    from amberdex._core.store.origins import Unavailable, origin_at
    from amberdex_pipeline.build.file_history import note_history
    from amberdex_pipeline.build.team_removals import without_removed

    origin = origin_at(location) if "://" in location else _Folder(Path(location))
    try:
        wanted = _part_for(own, _manifest_in(origin.read(MANIFEST)))
        files = {file for part in wanted.stored for file in part.files.values()}
        files |= {wanted.drafting.whitening} if wanted.drafting else set()
        if sum(abs(file.size) for file in files) > limits.TEAM_INDEX_BYTES:
            raise UnusableIndex(f"It is over {limits.TEAM_INDEX_BYTES >> 30} GiB. Name it in AMBERDEX_INDEX instead.")
        for file in files:
            if not copy.has_intact(file):
                _download(file, origin.read(file.path), copy)
    except Unavailable as error:
        raise UnusableIndex(
            f"It cannot be read ({error}). Check team_index, the network and the credentials."
        ) from None
    # The record is read again, since a `remove` may have come while this waited for the network.
    wanted = without_removed(wanted, copy, Project(project.index, project.root))
    copy.commit(wanted)
    if read_note(copy.path, HISTORY_NOTE).get("build_id") != wanted.build_id:
        note_history(copy.path)


def _manifest_in(blocks: Iterator[bytes]) -> Manifest:
    raw = bytearray()
    for block in blocks:
        if len(raw := raw + block) > MAX_MANIFEST_BYTES:
            break
    return parse_manifest(bytes(raw), f"Its {MANIFEST}")


def _part_for(own: Manifest, team: Manifest) -> Manifest:
    """Only the scopes that join this repository's, so that it can add nothing to any other."""
    from amberdex._core.store.joined import is_the_same_model

    names, mine = joint_names({0: own, 1: team}), (own.repositories or own.by_scope).keys() - {GLOBAL_SCOPE}
    if not (segments := [segment for segment in team.segments if names[1, segment.scope] in mine]):
        raise UnusableIndex("It has no scope of this repository. Check team_index, and `git remote get-url origin`.")
    if team.stemmer != own.stemmer or (own.model and not is_the_same_model(own.model, team.model)):
        raise UnusableIndex("It has another model or stemmer than this index. Set both in amberdex.toml.")
    drafting = team.drafting if own.model and any(segment.drafts for segment in segments) else None
    return compose_manifest(
        team.stemmer, team.fingerprint, [], own.model, None, drafting, segments, repositories=team.repositories
    )


def _download(file: File, blocks: Iterator[bytes], copy: IndexFolder) -> None:
    from amberdex._core.store.downloads import download_fault

    scratch = copy.scratch / Path(file.path).name.partition(".")[2]
    with scratch.open("wb") as stream:
        if fault := download_fault(file, blocks, stream):
            raise UnusableIndex(f"The download is damaged: {fault}. Publish the index again.")
    if copy.adopt(scratch).path != file.path:
        raise UnusableIndex(f"{file.path} is not named after its content. Publish the index again.")


class _Folder:
    """An origin on a shared drive."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, name: str) -> Iterator[bytes]:
        with (self._path / name).open("rb") as stream:
            yield from iter(lambda: stream.read(limits.MIB), b"")
