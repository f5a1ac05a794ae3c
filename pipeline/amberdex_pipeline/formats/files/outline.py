"""What a note's Markdown says about it: its title, its tags and its links."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from amberdex_pipeline.common import limits

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Inline parsing is slow, so it sees only paragraphs that may hold a link or a tag, and only this much of them.
SEARCHED_CHARS = limits.MIB
_MAY_LINK = re.compile(r"\[\[|\]\(|(?<!\S)[#@][\w./-]")
# Its time also grows faster than a paragraph does, so a long one is cut, at a line's end if there is one.
_PIECE = re.compile(r".{1,4096}(?:\n|\Z)|.{1,4096}\s|.{1,4096}", re.DOTALL)
# The brackets come back because `[[Note]](aside)` is a link to Markdown, and a wikilink to its author.
_AS_TEXT = {"link_open": "[", "link_close": "]", "softbreak": "\n", "hardbreak": "\n"}
_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]{0,300}+)[^\[\]\n]{0,300}+\]\]")
_TYPED_LINK = re.compile(r'"?(conflicts[_ ]with|supersedes)"? ++(\[\[.{1,600}?\]\])')
_IMPORT = re.compile(r"@(?<!\S@)([\w./-]{1,300}\.md)\b")
_TAG = re.compile(r"#(?<!\S#)([\w/-]{1,128}+)")


@dataclass
class Outline:
    title: str | None = None
    tags: list[str] = field(default_factory=list)
    # These three hold the names in wikilinks.
    references: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    supersedes: list[str] = field(default_factory=list)
    # Other notes, by their path from this one.
    paths: list[str] = field(default_factory=list)
    is_cut_short: bool = False


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and many refreshes read no note

    # Notes have Markdown inside their HTML. A long run of link definitions takes quadratic time.
    return MarkdownIt("commonmark", {"html": False, "maxNesting": 40}).disable(["inline", "text_join", "reference"])


@cache
def _inline_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Unjoined, an escaped `\#` stays apart from the text around it.
    rules = ["backticks", "escape", "link", "newline"]
    return MarkdownIt("zero", {"maxNesting": 6}).enable(rules).disable("text_join")


def outline_of(body: str, properties: str) -> Outline:
    outline = Outline()
    _add_paragraph(outline, properties[: limits.FRONT_MATTER_CHARS], opens_item=False)
    outline.tags.clear()  # a property such as `colour: #fff` is no tag
    tokens = _block_parser().parse(body) if "#" in body or "=\n" in body or _MAY_LINK.search(body) else []
    room = SEARCHED_CHARS
    for position, token in enumerate(tokens):
        if token.type != "inline":
            continue
        if tokens[position - 1].tag == "h1" and token.level == 1:
            outline.title = outline.title or " ".join(token.content.split("\n"))
        if _MAY_LINK.search(token.content):
            outline.is_cut_short = len(token.content) > room
            _add_paragraph(outline, token.content[:room], opens_item=tokens[position - 2].type == "list_item_open")
            room = max(room - len(token.content), 0)
    return outline


def _add_paragraph(outline: Outline, content: str, *, opens_item: bool) -> None:
    parts = []
    for piece in _PIECE.findall(content):
        for token in _inline_parser().parseInline(piece)[0].children or []:
            if token.type == "link_open":
                target = str(token.attrs["href"]).partition("#")[0]
                if target.endswith(".md") and ":" not in target:
                    outline.paths.append(unquote(target))
            if token.type != "code_inline":
                parts.append(_AS_TEXT.get(token.type) or token.markup or token.content)
    prose = "".join(parts)
    if opens_item and (typed := _TYPED_LINK.match(prose)):
        (outline.supersedes if typed[1] == "supersedes" else outline.conflicts).extend(_wikilinks(typed[2]))
    outline.references += _wikilinks(prose)
    outline.paths += _IMPORT.findall(prose)
    outline.tags += [tag for tag in _TAG.findall(prose) if not tag.isdigit()]


def _wikilinks(text: str) -> list[str]:
    return [name for target in _WIKILINK.findall(text) if (name := target.strip(" \\").removesuffix(".md"))]
