"""A request's filters as a mask over a segment's documents, applied before any top k is cut."""

import re

import numpy as np

from amberdex._format.tables import KINDS
from amberdex._request import Request
from amberdex._store.segment import UNDATED, Array, Segment

_GLOB_TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[\w.-]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def allowed_documents(segment: Segment, request: Request) -> Array | None:
    """None when there is no filter."""
    layout = segment.layout
    masks = []
    if request.kinds:
        masks.append(np.array([kind in request.kinds for kind in KINDS])[layout.kind])
    if request.since is not None:
        masks.append(layout.updated_at >= request.since)
    if request.until is not None:
        masks.append((layout.updated_at <= request.until) & (layout.updated_at != UNDATED))
    for condition, value in (
        ("list_has_any([lower(t) FOR t IN tags], [lower(t) FOR t IN ?])", list(request.tags) or None),
        ("status = ?", request.status),
        ("role = ?", request.role),
        ("session = ?", request.session),
        ("language = lower(?)", request.language),
        ("regexp_full_match(path, ?)", request.path and glob_to_regex(request.path)),
    ):
        if value is not None:
            mask = np.zeros(segment.entry.documents, dtype=np.bool_)
            mask[segment.documents_where(condition, [value])] = True
            masks.append(mask)
    return np.logical_and.reduce(masks) if masks else None


def glob_to_regex(glob: str) -> str:
    """As in .gitignore: without a slash it matches at any depth, and a folder matches all below it.

    DuckDB runs the result on RE2, in linear time.
    """
    glob = glob.replace("\\", "/").rstrip("/")
    anywhere = "" if "/" in glob else "(?:.*/)?"
    tokens = _GLOB_TOKEN.findall(glob.removeprefix("./").removeprefix("/"))
    # The literal reading too, for paths such as app/[id]/page.tsx.
    return f"(?s){anywhere}(?:{''.join(map(_token_to_regex, tokens))}|{_literal(glob)})(?:/.*)?"


def _token_to_regex(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if len(token) == 1:
        return _literal(token)
    members = token[1:-1].removeprefix("!")
    ranges = "".join("-".join(map(_literal, sorted(member[::2]))) for member in re.findall(r".-.|.", members))
    return f"[{'^' if token[1] == '!' else ''}{ranges}]"


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)
