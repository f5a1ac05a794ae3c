"""Whether the files of a search's hits are still as the build saw them."""

import os
from pathlib import Path

from amberdex._core.errors import choices
from amberdex._core.format.notes import STAMPS_NOTE, read_note
from amberdex._results import Response

_NAMED = 3


def staleness_of(response: Response, index: Path) -> str | None:
    recorded = read_note(index, STAMPS_NOTE)
    if not response.hits or recorded.get("build_id") != response.build_id:
        return None
    project, changed = index.resolve().parent, {}
    for hit in response.hits:
        for number, size, modified_ns in recorded["files"].get(f"{hit.scope} {hit.path}", []):
            try:
                status = os.stat(project / recorded["folders"][number] / str(hit.path))
            except OSError:
                changed[f"{hit.path} (gone)"] = True
                continue
            # A transcript that has grown still has the message.
            has_grown = hit.kind == "message" and status.st_size > size
            if (status.st_size, status.st_mtime_ns) != (size, modified_ns) and not has_grown:
                changed[str(hit.path)] = True
    return f"Changed since the build: {choices(changed, _NAMED)}. Run `amberdex refresh`." if changed else None
