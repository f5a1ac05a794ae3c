"""What is related to a document, as Markdown. As in `markdown`, retrieved text is in code spans and fences."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amberdex._render.markdown import NOTICE, fence, heading, span, with_warnings

if TYPE_CHECKING:
    from amberdex._results import Related

NOTHING_RELATED = "Nothing in the index is linked to it."


def related_markdown(result: Related) -> str:
    parts = [f"{NOTICE} About {span(subject_name(result))}." if result.entries else f"no_match: {NOTHING_RELATED}"]
    for number, entry in enumerate(result.entries, 1):
        parts.append(f"{heading(number, entry)}\n{entry.relation}: {span(entry.reason)}\n{fence(entry.snippet)}")
    return with_warnings([*parts, *left_out(result.more)], result.warnings)


def subject_name(result: Related) -> str:
    lines = f":{result.start_line}-{result.end_line}" if result.start_line else ""
    return " ".join(filter(None, (result.id + lines, result.symbol)))


def left_out(more: dict[str, int]) -> list[str]:
    counts = ", ".join(f"{count} {relation}" for relation, count in more.items())
    return [f"More with a higher limit: {counts}."] if more else []
