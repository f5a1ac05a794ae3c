"""Code's sections: one for each definition, with the comments and decorators above it."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise

from amberdex_pipeline.documents.chunks import components, shell, sql, trees
from amberdex_pipeline.documents.chunks.fitting import Section
from amberdex_pipeline.documents.chunks.grammars import grammar
from amberdex_pipeline.documents.chunks.outline import Definition, Outline
from amberdex_pipeline.formats.document import Document

# For languages without a grammar, and for what a grammar cannot see, as inside Rust's macros.
_DECLARATION = re.compile(
    r"[ \t]*+(?:(?:pub(?:\(\w+\))?|export|default|async|public|private|static|final|abstract|data|local) ){0,4}"
    r"(?:def|fn|fun|func|function|class|struct|enum|trait|interface|macro_rules!) ([A-Za-z_$][\w$]{0,127})"
)
_LEAD_IN = re.compile(r"[ \t]*+(?://|/\*|\*[ /\n]|#[ \[#\n]|@|\[[A-Z]|template ?<)")
_CLOSER_OR_CONTENT = re.compile(r"[\s})\];,]++|end\b|#endif\b|(?P<content>.)")
_MAX_LINE_CHARS = 1000
_COMPONENTS = ("vue", "svelte")
_CPP_ONLY = re.compile(r"^(?:class|namespace|template)\b", re.MULTILINE)


def sections(lines: list[str], document: Document, warn: Callable[[str], None]) -> list[Section]:
    """A record's code is one snippet, so it is cut only if it must be."""
    text, language, path, is_file = document.text, document.language, document.path, document.verbatim
    if language == "c" and _CPP_ONLY.search(text):
        language = "cpp"
    outline = _outline(text, language, path or "")
    if not outline:
        warn(f"{path or document.id} does not parse as {language} in reasonable time, so it is cut by lines.")
        outline = Outline()
    if language in _COMPONENTS:
        lines = [line.replace("</script>", "}") for line in lines]  # it only closes, so it is no section
    found = _divide(lines, outline) if is_file else [Section(0, len(lines))]
    starts = [section.start for section in found]
    by_keyword = _declared_by_keyword(lines, outline)
    for line, name in sorted(by_keyword | _declared(outline)):
        found[bisect_right(starts, line) - 1].declares.append((line, name))
    for section in found:
        section.depths = outline.depths
        names = [name for line, name in section.declares if (line, name) in by_keyword]
        if not section.heading and names and (len(names) == 1 or not is_file):
            section.heading = names[0]
    for line, decorator in outline.decorators:
        found[bisect_right(starts, line) - 1].applies.append((line, decorator))
    return found


def _outline(text: str, language: str | None, path: str) -> Outline | None:
    if language == "sql":
        return sql.outline(text)
    if language in _COMPONENTS:
        return components.outline(text)
    if language == "shell":
        return shell.outline(text, is_fish=path.endswith(".fish") or text.partition("\n")[0].endswith("fish"))
    syntax = grammar("tsx" if path.endswith(".tsx") else language)
    return trees.outline(syntax, text) if syntax else Outline()


def _declared_by_keyword(lines: list[str], outline: Outline) -> set[tuple[int, str]]:
    found = {(number, match[1]) for number, line in enumerate(lines) if (match := _DECLARATION.match(line))}
    return found if outline.trusts_keywords else found & _declared(outline)


def _declared(outline: Outline) -> set[tuple[int, str]]:
    return {(each.name_line, each.name.rpartition(".")[2]) for each in outline.definitions if each.declares}


def _divide(lines: list[str], outline: Outline) -> list[Section]:
    def leads_in(line: int) -> bool:
        return bool(_LEAD_IN.match(lines[line])) if outline.lead_in is None else line in outline.lead_in

    headings: dict[int, str | None] = {0: None}
    enclosing: list[Definition] = []
    floor = 0
    for definition in outline.definitions:
        while enclosing and enclosing[-1].end <= definition.start:
            floor = max(floor, enclosing.pop().end)
        if enclosing and not enclosing[-1].is_container:
            continue
        start = definition.start
        while start > floor and leads_in(start - 1):
            start -= 1
        is_short = definition.end - definition.start < 2 and definition.start - start < 2
        if is_short and not _stands_alone(lines, start, definition):
            continue  # one-liners stay with their neighbours
        outer = [parent.name for parent in enclosing[-3:]]
        headings[start] = ".".join([*outer, definition.name])
        headings.setdefault(definition.end, ".".join(outer) or None)
        enclosing.append(definition)
        floor = definition.start + 1
    return _without_empty(lines, headings)


def _stands_alone(lines: list[str], start: int, definition: Definition) -> bool:
    if not definition.may_stand_alone or len(lines[definition.start]) > _MAX_LINE_CHARS:
        return False
    is_last_of_a_run = not _has_content("".join(lines[definition.end : definition.end + 1])[:_MAX_LINE_CHARS])
    is_first_of_a_run = start == 0 or not lines[start - 1].strip() or lines[start - 1].endswith(("{\n", " do\n"))
    return start < definition.start or (is_first_of_a_run and is_last_of_a_run)


def _has_content(text: str) -> bool:
    return any(piece["content"] for piece in _CLOSER_OR_CONTENT.finditer(text))


def _without_empty(lines: list[str], headings: dict[int, str | None]) -> list[Section]:
    """Blank lines and closing brackets join the section before them."""
    found: list[Section] = []
    for start, end in pairwise([*sorted(line for line in headings if line < len(lines)), len(lines)]):
        if _has_content("".join(lines[start:end])):
            found.append(Section(start if found else 0, end, headings[start]))
        elif found:
            found[-1].end = end
    return found or [Section(0, len(lines))]
