"""A notebook's sections: each cell is cut as its language is, and headed by its number."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from amberdex_pipeline.common.languages import CELL_MARKER, MARKDOWN
from amberdex_pipeline.documents.chunks import code, markdown
from amberdex_pipeline.documents.chunks.fitting import Section
from amberdex_pipeline.formats.document import Document


def sections(lines: list[str], document: Document, warn: Callable[[str], None]) -> list[Section]:
    markers = {number: marker for number, line in enumerate(lines) if (marker := CELL_MARKER.match(line))}
    if 0 not in markers:  # a record that only names this language
        return [Section(0, len(lines))]
    found = []
    for (start, marker), end in zip(markers.items(), [*list(markers)[1:], len(lines)], strict=True):
        source = lines[start + 1 : end]
        if marker["language"] == MARKDOWN:
            own = markdown.sections(source)
        else:
            own = code.sections(source, replace(document, text="".join(source), language=marker["language"]), warn)
        placed = [_moved(section, start + 1, f"cell {marker['number']}") for section in own]
        placed[0].start = start
        found += placed
    return found


def _moved(section: Section, offset: int, cell: str) -> Section:
    return Section(
        section.start + offset,
        section.end + offset,
        f"{cell} > {section.heading}" if section.heading else cell,
        [(line + offset, name) for line, name in section.declares],
        [(line + offset, text) for line, text in section.applies],
        partial(_moved_depths, section, offset),
    )


def _moved_depths(section: Section, offset: int) -> dict[int, int]:
    return {line + offset: depth for line, depth in section.depths().items()}
