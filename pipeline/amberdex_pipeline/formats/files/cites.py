"""The `cites` of a memory's front matter: `path`, `path:12-20`, or a mapping as `remember` writes it."""

import posixpath
import re

from amberdex._core.format.citations import Cite, span_of, span_text
from amberdex._core.format.line_marks import MARK_CHARS, MOST_MARKS_A_FILE
from amberdex_pipeline.common import limits
from amberdex_pipeline.common.languages import language_of
from amberdex_pipeline.formats.values import Fields

_WITH_LINES = re.compile(r"(.+?)(?::|#(?=L))(L?[0-9]+(?: ?[-–] ?L?[0-9]+)?)")
_MARKS = re.compile(rf"(?:[\w-]{{{MARK_CHARS}}}){{,{MOST_MARKS_A_FILE}}}", re.ASCII)
_DIGEST = re.compile(r"[0-9a-f-]{,32}")


def cites_in(value: object, *, is_memory: bool) -> tuple[list[Cite], list[object]]:
    """The citations of files, and the other items. A note may well cite papers."""
    cites, others = [], []
    for item in value if isinstance(value, list) else [value]:
        cited = _cite(item)
        if cited and (is_memory or cited.digest or language_of(cited.path)):
            cites.append(cited)
        else:
            others.append(_without_hashes(item))
    return list(dict.fromkeys(cites)), others


def _cite(item: object) -> Cite | None:
    if isinstance(item, dict) and len(item) == 1 and "path" not in item:  # `- src/a.py: 12`
        item = ":".join(map(str, *item.items()))
    fields = Fields(item if isinstance(item, dict) else {"path": item})
    path, lines = (fields.string("path") or "").strip(), fields.string("lines", "line") or ""
    if not lines and (found := _WITH_LINES.fullmatch(path)):
        path, lines = found[1], found[2]
    if not path or ":" in path or not path.isprintable() or len(path) > limits.ID_CHARS:
        return None
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.split("/")[0] in ("", ".", "..", "~"):
        return None
    marks, digest = fields.string("marks") or "", fields.string("digest") or ""
    if not (_MARKS.fullmatch(marks) and _DIGEST.fullmatch(digest)):
        marks = digest = ""
    return Cite(path, span_text(span_of(lines)), marks, digest)


def _without_hashes(item: object) -> object:
    if not isinstance(item, dict):
        return item
    return {key: value for key, value in item.items() if key not in ("marks", "digest")}
