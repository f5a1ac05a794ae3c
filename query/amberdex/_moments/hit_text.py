"""Hits as the text that a prompt gets."""

from typing import NamedTuple

from amberdex._core.console import one_line
from amberdex._core.short_ids import short_id
from amberdex._moments.text import exact, framed
from amberdex._quoting import cut_at_a_word, fence, span
from amberdex._results import Hit
from amberdex._search.show.passage import Passage, Shown, lines_within

MOST_CHARS = 1500
_BEST_TEXT = 350
_FAIR_TEXT = 250
_LEAST_TEXT = 100
_SHORTENING_STEP = 20
_LABEL_CHARS = 60


class Recalled(NamedTuple):
    hit: Hit
    passage: Passage
    # Whether the passage is the whole document.
    is_whole: bool
    key: str


def recalled_text(found: list[Recalled], *, names_scope: bool, most: int = MOST_CHARS) -> str:
    """A whole text is worth more than a later hit. One that finds no room gets no marker, so it may come later."""
    blocks: dict[str, str] = {}
    spare = most - len(framed((recalled.key for recalled in found), [""] * len(found)))
    for position, recalled in enumerate(found):
        share = (
            spare if recalled.is_whole else max(spare // (len(found) - position), _FAIR_TEXT if blocks else _BEST_TEXT)
        )
        for room in range(min(share, spare), _LEAST_TEXT - 1, -_SHORTENING_STEP):
            block = _block(recalled, lines_within(recalled.passage, room), names_scope, is_first=not blocks)
            if len(block) <= spare:
                blocks[recalled.key] = block
                spare -= len(block)
                break
    return framed(blocks, blocks.values()) if blocks else ""


def _block(recalled: Recalled, shown: Shown, names_scope: bool, *, is_first: bool) -> str:
    hit, passage = recalled.hit, recalled.passage
    heading = [hit.role or hit.kind] if hit.kind == "message" else [hit.kind, *_place(hit, passage, shown)]
    heading += [(hit.updated_local or "")[:10]] * bool(hit.updated_local) + [f"id {exact(short_id(hit.id))}"]
    if hit.branch and (is_first or hit.overtaken):
        heading.append(f"on {span(cut_at_a_word(hit.branch, _LABEL_CHARS))}")
    if names_scope:
        heading.append(f"scope {exact(hit.scope)}")
    if hit.status == "Deprecated":
        heading.append("(deprecated)")
    if hit.overtaken:
        heading.append(span(hit.overtaken))
    if hit.stance:
        heading.append("(rules the subject out)")
    is_cut = shown.text.strip() != "\n".join(passage.lines).strip()
    if is_cut or not (recalled.is_whole or hit.kind == "message"):
        heading.append("(excerpt)")
    correction = f"\nCorrected later:\n{fence(hit.correction)}" if hit.correction else ""
    return f"{' '.join(heading)}\n{fence(shown.text)}{correction}"


def _place(hit: Hit, passage: Passage, shown: Shown) -> list[str]:
    labels = []
    if hit.title and hit.title not in (hit.id, hit.path) and hit.title not in shown.text:
        labels.append(span(cut_at_a_word(one_line(hit.title), _LABEL_CHARS)))
    if hit.path:
        path = hit.path if len(hit.path) <= _LABEL_CHARS else f"…{hit.path[-_LABEL_CHARS:]}"
        lines = f"{shown.start}-{shown.end}" if passage.is_in_file else hit.start_line
        labels.append(span(f"{path}:{lines}" if lines else path))
    return labels
