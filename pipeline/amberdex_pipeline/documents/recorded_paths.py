"""Paths on the machine where a conversation was recorded, as paths in the repository. That machine is not asked."""

import posixpath

from amberdex_pipeline.documents.file_links import in_project
from amberdex_pipeline.formats.document import Conversation
from amberdex_pipeline.sources.directories import Workplace, holds, is_windows_path, normal

# What Entire leaves of text that looks random, as the front of a long path may.
_REDACTED = "REDACTED"


def make_paths_relative(talk: Conversation, committed: set[str]) -> None:
    """`committed` are files that the session changed, from the repository's root. Its own folder is then forgotten."""
    directory = talk.workplace.directory
    written = {path for _, path, _ in talk.touches if path}
    roots = (*_roots(written, directory, committed), *map(normal, talk.workplace.worktrees))
    paths = {
        path: _by_its_end(path, committed) if _REDACTED in path else in_project(path, directory, roots)
        for path in written
    }
    talk.touches = [(request, own, marks) for request, path, marks in talk.touches if (own := paths.get(path))]
    talk.workplace = Workplace()


def _roots(written: set[str], directory: str, committed: set[str]) -> set[str]:
    """An agent may start in a subfolder, or edit in another worktree. A committed file's whole path shows the root."""
    start = normal(directory) if directory else ""
    before: dict[str, set[str]] = {}
    for path in written:
        path = path.replace("\\", "/")
        parts = (path if is_windows_path(path) else posixpath.normpath(posixpath.join(start, path))).split("/")
        cut = next((n for n in range(2, len(parts)) if "/".join(parts[n:]) in committed), None)
        if cut and _REDACTED not in path:
            before.setdefault("/".join(parts[cut:]), set()).add(normal("/".join(parts[:cut])))
    roots = set()
    for file, folders in before.items():
        around = {folder for folder in folders if holds(folder, start)}
        # A bare name, such as README.md, is in many folders.
        roots |= around or ({min(sorted(folders), key=len)} if "/" in file or not start else set())
    return roots if any(holds(root, start) for root in roots) else roots | {start}


def _by_its_end(path: str, committed: set[str]) -> str | None:
    end = path.rpartition(_REDACTED)[2].replace("\\", "/")
    fitting = [file for file in committed if f"/{file}".endswith(end) or end.endswith(f"/{file}")]
    # A suffix alone fits files that were only read, too.
    return fitting[0] if len(fitting) == 1 and (end.count(".") > 1 or "/" in end) else None
