"""Markdown's sections: one for each heading that has text under it, with the trail of headings above."""

from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from amberdex_pipeline.documents.chunks.fitting import Section

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAX_HEADING_CHARS = 120


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and many refreshes cut no Markdown

    # Link definitions say nothing about headings, and a long run of them takes quadratic time.
    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])


def sections(lines: list[str]) -> list[Section]:
    found = [Section(0, len(lines))]
    trail: dict[str, str] = {}
    body_start = 0
    for token, content in pairwise(_parser().parse("".join(lines).replace("\r", " "))):
        if token.type != "heading_open" or token.level or not token.map:
            continue
        trail = {tag: text for tag, text in trail.items() if tag < token.tag}
        trail[token.tag] = " ".join(content.content[:_MAX_HEADING_CHARS].split())
        start = token.map[0]
        if any(line.strip() for line in lines[body_start:start]):
            found[-1].end = start
            found.append(Section(start, len(lines)))
        found[-1].heading = " > ".join(filter(None, trail.values())) or None
        body_start = token.map[1]
    return found
