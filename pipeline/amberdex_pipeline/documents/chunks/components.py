"""The outline of a Vue or Svelte component: the definitions in its scripts, and its template and styles as wholes."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from amberdex_pipeline.documents.chunks import trees
from amberdex_pipeline.documents.chunks.grammars import grammar
from amberdex_pipeline.documents.chunks.outline import Definition, Outline, outermost_first

# A value may have a `>`, as in generic="T extends Map<K, V>".
_ATTRIBUTES = r"""(?P<attributes>(?:"[^"]{0,500}"|'[^']{0,500}'|[^<>"']){0,500})"""
_OPENING = re.compile(rf"<!--|(?:^[ \t]*+|(?<=>))<(?P<tag>script|style|template)(?=[\s>]){_ATTRIBUTES}>", re.MULTILINE)
_TEMPLATE_TAG = re.compile(rf"<!--.*?(?:-->|\Z)|</?template(?=[\s>]){_ATTRIBUTES}>", re.DOTALL)
_JSX = re.compile(r"\blang=[\"']?[jt]sx\b")


def outline(text: str) -> Outline | None:
    line_starts = [0, *(end.end() for end in re.finditer("\n", text))]

    def whole(name: str, start: int, end: int) -> Definition:
        first, last = (bisect_right(line_starts, offset) - 1 for offset in (start, end))
        return Definition(first, last + 1, name, first, False, False, True)

    def markup(start: int, end: int) -> list[Definition]:
        """Svelte's template has no tag: it is all that lies between the blocks."""
        between = text[start:end]
        words = between.strip()
        first = start + between.find(words)
        is_markup = words and not (words.startswith("<!--") and words.endswith("-->"))
        return [whole("template", first, first + len(words) - 1)] if is_markup else []

    scripts, wholes, language, scripts_end, done = [], [], "component", 0, 0
    for opening, closing in _blocks(text):
        wholes += markup(done, opening.start())
        done = _found(text, ">", closing) + 1
        if opening["tag"] == "script":
            # Of all else only the line ends are kept, so that the script is parsed at its true lines.
            scripts += ["\n" * text.count("\n", scripts_end, opening.end()), text[opening.end() : closing]]
            scripts_end = closing
            language = "tsx" if _JSX.search(opening["attributes"]) else language
        else:
            wholes.append(whole(opening["tag"], opening.start(), closing))
    wholes += markup(done, len(text))
    syntax = grammar(language)
    assert syntax
    if found := trees.outline(syntax, "".join(scripts)):
        found.definitions = sorted([*found.definitions, *wholes], key=outermost_first)
    return found


def _blocks(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each outermost block's opening tag, and where its closing tag starts."""
    at = 0
    while opening := _OPENING.search(text, at):
        if not opening["tag"]:
            at = _found(text, "-->", opening.end())
        elif opening["attributes"].endswith("/"):
            at = opening.end()
        else:
            is_template = opening["tag"] == "template"
            at = (
                _template_end(text, opening.end())
                if is_template
                else _found(text, f"</{opening['tag']}", opening.end())
            )
            yield opening, at


def _template_end(text: str, start: int) -> int:
    """Templates nest."""
    depth = 1
    for tag in _TEMPLATE_TAG.finditer(text, start):
        depth += 0 if tag[0].startswith("<!") or tag[0].endswith("/>") else -1 if tag[0].startswith("</") else 1
        if depth == 0:
            return tag.start()
    return len(text)


def _found(text: str, closing: str, start: int) -> int:
    at = text.find(closing, start)
    return len(text) if at < 0 else at
