"""What a writer has put in <private> tags, as opposed to talk about the tag."""

import re
from bisect import bisect
from collections.abc import Iterator

_TAG = re.compile(r"""<(?P<closes>/)?private(?:\s{1,8}+[\w-]{1,40}+=[^<>\n]{1,200}+)?\s{0,8}+>""", re.IGNORECASE)
_CODE = re.compile(
    r"^[ \t>]{0,40}+(?P<fence>`{3,20}+(?![^\n]{0,400}`)|~{3,20}+)(?s:.*?)(?:^[ \t>]{0,40}+(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3}+)[^`\n]{1,400}+(?P=ticks)",
    re.MULTILINE,
)
_ENCLOSING = ("``", '""', "''", "“”", "‘’", "«»", "<>")
# Between the tags: an ellipsis, a pattern, a format's field or a conjunction.
_NOTHING_SAID = re.compile(r"(?>(?:\\[sSwWn]|[ .…*+?()\[\]^<|/]|\$?\{\w*+\}|%s)*)(?:(?:and|or) )?")
_SHORT_LINE = re.compile(r"[^`\n]{0,80}+")
_NOUN = r"(?:tag|element|block|section|marker|markup|syntax|span|region|wrapper|feature|support|handling|text)s?\b"
_NOUN_FOLLOWS = re.compile(rf"[ -]{_NOUN}", re.IGNORECASE)
_SENTENCE_GOES_ON = re.compile(
    r"[.,;:?!)\]](?:\s|\Z)|\s*+\Z| (?:and|or|is|are|was|in|to|as|for|does|will|can|works?|hides|marks|means)\b"
)
_ARTICLE = re.compile(r"\b(?:the|an?|any|every|each|unclosed|opening|closing) \Z", re.IGNORECASE)
_TAKES_AN_OBJECT = re.compile(
    r"\b(?:in|inside|within|with|of|about|like|us(?:e|es|ing)|supports?|handles?|strips?|writes?|types?|does) \Z",
    re.IGNORECASE,
)
_CONTEXT_CHARS = 24

Span = tuple[int, int]


def without_private(text: str, *, keeping_lines: bool = False) -> str:
    """With `keeping_lines`, the line breaks of what is left out stay, so that line numbers hold."""
    pieces, position = [], 0
    for start, end in sorted(_private_spans(text)):
        pieces.append(text[position:start])
        if keeping_lines:
            pieces.append("\n" * text.count("\n", max(start, position), end))
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _private_spans(text: str) -> Iterator[Span]:
    unclosed: list[re.Match[str]] = []
    for tag in _TAG.finditer(text):
        if _is_named(tag):
            continue
        if not tag["closes"]:
            unclosed.append(tag)
        elif unclosed and not _shows_the_syntax(opening := unclosed.pop(), tag):
            yield opening.start(), tag.end()
    unclosed = _outside_code(unclosed, text)
    for tag in unclosed:
        if _opens_the_rest(tag, is_the_only_one=len(unclosed) == 1):
            yield tag.start(), len(text)
            return


def _before(tag: re.Match[str]) -> str:
    return tag.string[max(tag.start() - _CONTEXT_CHARS, 0) : tag.start()]


def _around(first: re.Match[str], last: re.Match[str]) -> str:
    return _before(first)[-1:] + last.string[last.end() : last.end() + 1]


def _is_named(tag: re.Match[str]) -> bool:
    """As in "<private>" in quotes, or in "the <private> tag"."""
    around = _around(tag, tag)
    if around == "<>" or (around in _ENCLOSING and not _before(tag)[-2:-1].isalnum() and not _is_glued(tag, 1)):
        return True
    return bool(_ARTICLE.search(_before(tag)) and _NOUN_FOLLOWS.match(tag.string, tag.end()))


def _is_glued(tag: re.Match[str], gap: int = 0) -> bool:
    return tag.string[tag.end() + gap : tag.end() + gap + 1].isalnum()


def _shows_the_syntax(opening: re.Match[str], closing: re.Match[str]) -> bool:
    if _around(opening, closing) == "``" and _SHORT_LINE.fullmatch(opening.string, opening.end(), closing.start()):
        return True
    return bool(_NOTHING_SAID.fullmatch(opening.string, opening.end(), closing.start()))


def _outside_code(tags: list[re.Match[str]], text: str) -> list[re.Match[str]]:
    edges = [edge for code in _CODE.finditer(text) for edge in code.span()] if tags else []
    return [tag for tag in tags if bisect(edges, tag.start()) % 2 == 0]


def _opens_the_rest(tag: re.Match[str], *, is_the_only_one: bool) -> bool:
    """Of a tag that is never closed. Apple's logs write it in place of a value, on line after line."""
    before, text = _before(tag), tag.string
    if _is_glued(tag):
        return True
    if _NOUN_FOLLOWS.match(text, tag.end()):
        return False
    if not before.rpartition("\n")[2].strip(" \t#>*-"):
        return True
    is_in_a_sentence = _ARTICLE.search(before) or _TAKES_AN_OBJECT.search(before)
    return is_the_only_one and not is_in_a_sentence and not _SENTENCE_GOES_ON.match(text, tag.end())
