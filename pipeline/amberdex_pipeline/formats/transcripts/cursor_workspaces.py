"""What Cursor's lists of chats say about each: its folder, its name, and whether it is archived."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from amberdex_pipeline.common import limits
from amberdex_pipeline.formats import lenient_json, sqlite
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.transcript import texts
from amberdex_pipeline.formats.values import Fields

_URI_START = re.compile(r"[a-z][a-z+.-]+://[^/]*(?:/(?=[A-Za-z]:))?")


def listings(database: sqlite.Database, file: SourceFile) -> dict[str, list[Fields]]:
    """By the chat's id. Cursor 3 lists chats in its global database, and earlier versions in each workspace's."""
    found: dict[str, list[Fields]] = {}
    for listing in (*_global_listings(database, file), *_workspace_listings(file)):
        found.setdefault(listing.string("composerId") or "", []).append(listing)
    return found


def directory_in(chat: Fields) -> str | None:
    """From a chat, a listing or a bubble. `workspaceProjectDir` is no help: it can be Cursor's own folder."""
    uri, roots = chat.child("workspaceIdentifier").child("uri"), texts(chat.get("workspaceUris"))
    if path := uri.string("fsPath"):
        return path
    link = uri.string("external") or chat.string("workspaceUri") or (roots[0] if len(roots) == 1 else None)
    return _URI_START.sub("", unquote(link), 1) if link else None


def _global_listings(database: sqlite.Database, file: SourceFile) -> Iterator[Fields]:
    if "composerHeaders" in database.tables:
        for row in database.rows("SELECT * FROM composerHeaders"):
            yield Fields(row.raw | sqlite.json_object(row.get("value"), "composerHeaders", file).raw)
    yield from _listed(database, "composer.composerHeaders", file)


def _workspace_listings(file: SourceFile) -> Iterator[Fields]:
    if file.folders[-1:] != ("globalstorage",):
        return
    for path in sorted(file.neighbour(file.path.parents[1] / "workspaceStorage").glob("*/state.vscdb")):
        try:
            with sqlite.opened(file, file.neighbour(path), ("ItemTable",)) as database:
                listed = _listed(database, "composer.composerData", file)
            folder = _folder(file.neighbour(path.with_name("workspace.json")), file) if listed else None
        except (*READ_ERRORS, Unreadable) as error:
            file.report.warn(f"the chats of workspace {path.parent.name} may lack a project: {error}.", file.relative)
            continue
        yield from (Fields(listing.raw | {"workspaceUri": folder}) for listing in listed)


def _listed(database: sqlite.Database, key: str, file: SourceFile) -> list[Fields]:
    """This table also holds the login's tokens, so it is only ever asked for one key."""
    rows = database.rows("SELECT value FROM ItemTable WHERE key = ?", key) if "ItemTable" in database.tables else ()
    return [chat for row in rows for chat in sqlite.json_object(row.get("value"), key, file).children("allComposers")]


def _folder(path: Path, file: SourceFile) -> str | None:
    """None for an empty window, and for a workspace of several folders."""
    if not path.is_file():
        return None
    text = SourceFile(path, path.name, file.source, file.report).text(limits.CODE_BYTES)
    return Fields(lenient_json.parse(text.strip())).string("folder")
