"""`forget`: a memory goes to the archive. Our own files say so themselves; for another tool's, the record does."""

from collections.abc import Iterator

from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.format.notes import shown
from amberdex_pipeline.documents.removed import forgetting_mark
from amberdex_pipeline.documents.spool import Entry
from amberdex_pipeline.memories import memory
from amberdex_pipeline.memories.checks import checked_ids
from amberdex_pipeline.memories.holdings import file_of
from amberdex_pipeline.memories.likeness import is_same
from amberdex_pipeline.memories.outcomes import Forgotten
from amberdex_pipeline.memories.site import Site


def forget(site: Site, ids: list[str]) -> Forgotten:
    """All of them, or none."""
    if not ids:
        raise InvalidRequest("No id is given. Copy the memory's from a hit.")
    entries = list(dict.fromkeys(site.holdings.named(id, site.scope_here) for id in checked_ids(ids)))
    if other := next((entry for entry in entries if entry.kind != "memory"), None):
        raise InvalidRequest(
            f"{quoted(other.id)} is a {other.kind}, and not a memory. To erase it from the index, run "
            "`amberdex remove`. To correct it, remember what is right and give this id as supersedes."
        )
    live = [entry for entry in entries if not entry.archived]
    ours = [entry for entry in live if entry.is_whole_file and site.reach_of(file_of(entry))]
    versions = [version for entry in ours for version in (entry, *_earlier_versions(site, entry))]
    edited = {file_of(entry): memory.archived(file_of(entry)) for entry in versions}
    for path, content in edited.items():
        site.write(path, content)
    result = Forgotten([entry.id for entry in entries], list(map(str, edited)))
    if revived := [old.id for entry in live for old in _superseded_by(site, entry) if old not in (*live, *versions)]:
        result.warnings.append(
            f"What was superseded holds again, unless another memory supersedes it: {choices(revived)}."
        )
    if any(site.reach_of(file_of(entry)) == "shared" for entry in ours):
        result.warnings.append("A shared memory's file was edited. Commit that, so that the team forgets it too.")
    result.warnings += archive_in_the_record(site, [entry for entry in live if entry not in ours])
    result.warnings += site.refresh()
    return result


def _superseded_by(site: Site, entry: Entry) -> list[Entry]:
    others = (other for other in site.holdings.entries if other.scope == entry.scope and not other.archived)
    return [other for other in others if other.id.lower() in entry.supersedes]


def _earlier_versions(site: Site, entry: Entry) -> Iterator[Entry]:
    """With the same text, which would be heard in its place. A personal memory does not take the team's with it."""
    own, reach = memory.Memory.read(file_of(entry)), site.reach_of(file_of(entry))
    for old in _superseded_by(site, entry):
        if old.is_whole_file and site.reach_of(file_of(old)) in (reach, "personal"):
            earlier = memory.Memory.read(file_of(old))
            if own and earlier and is_same(own.text, earlier.text):
                yield old


def archive_in_the_record(site: Site, entries: list[Entry]) -> list[str]:
    """Returns what the user should know."""
    root = site.project.root
    if entries:
        with site.project.changing() as record:
            record.forgotten |= {
                forgetting_mark(file_of(e), e.steady_id, root): shown(file_of(e), root) for e in entries
            }
    return [
        f"{path} is unchanged, so the tool that owns it still has the memory. "
        "`amberdex add` with that path takes this back."
        for path in dict.fromkeys(shown(file_of(entry), root) for entry in entries)
    ]
