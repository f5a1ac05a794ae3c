"""The directory of a Cursor transcript whose own tools do not settle it."""

from collections.abc import Iterator
from pathlib import Path

from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.sources.directories import Workplace, has_slug, normal, with_slug
from amberdex_pipeline.sources.namesakes import are_of_one_project, named_in, remains_of_others, stand_in

_APPLICATION_DATA = (".config", "Library/Application Support", "AppData/Roaming")


def directory_by_traces(file: SourceFile, folder: Path) -> str | None:
    """`folder` is the one that Cursor named after the directory. None if nothing but its name tells."""
    slug = folder.name
    existing = with_slug(slug)
    if file.source.project and not any(file.wants(Workplace(directory)) for directory in existing):
        return None  # another project's, whose chats need not be searched
    traces = map(file.neighbour, _traces(file, folder))
    named = {directory for directory in named_in(traces, slug) if has_slug(directory, slug)}
    possible = sorted({*map(normal, existing), *map(normal, named or remains_of_others(slug, existing))})
    if are_of_one_project(possible):
        return min(named, default=None)
    own = stand_in("cursor", slug)
    file.report.warn(
        f"Cursor's folder fits {' and '.join(possible)}, so this chat gets the scope project:{own[1:]}. "
        "To give it its project's, map that scope under [scopes] in amberdex.toml.",
        file.relative,
    )
    return own


def _traces(file: SourceFile, folder: Path) -> Iterator[Path]:
    """The chats, what Cursor notes beside them, and its list of every folder that was ever opened."""
    yield from (folder / ".workspace-trusted", folder / "worker.log")
    yield from file.neighbour(folder / "terminals").glob("*.txt")
    yield from file.neighbour(folder / "agent-transcripts").rglob("*")
    if folder.parent.parent.name == ".cursor":
        for data in _APPLICATION_DATA:
            storage = folder.parents[2] / data / "Cursor/User/workspaceStorage"
            yield from file.neighbour(storage).glob("*/workspace.json")
