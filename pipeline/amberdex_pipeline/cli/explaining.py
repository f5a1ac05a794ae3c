"""`status --file`: what a build does with one file."""

from dataclasses import asdict
from pathlib import Path

from amberdex._core.console import one_line, show_json, show_lines
from amberdex_pipeline.build.check import Explanation, explain
from amberdex_pipeline.build.updating import config_of
from amberdex_pipeline.config.selection import typed_here
from amberdex_pipeline.opening import index_to_write, open_project


def explain_file(location: str | None, file: Path, format: str) -> None:
    project = open_project(index_to_write(location))
    explanation = explain(config_of(project, typed_here([])), project, file)
    if format == "json":
        show_json(asdict(explanation))
    else:
        show_lines(_described(explanation))


def _described(found: Explanation) -> list[str]:
    archive = f"{found.archived:,} of its documents" if found.archived < found.documents else "yes"
    facts = {
        "source": found.source,
        "reader": found.reader,
        "scope": ", ".join(found.scopes),
        "documents": found.documents,
        "archived": found.indexed and (archive if found.archived else "no"),
        "reason": found.reason,
    }
    lines = [f"{name}: {value}" for name, value in facts.items() if value] + [f"note: {note}" for note in found.notes]
    heading = f"{found.path} is {'indexed' if found.indexed else 'left out'}"
    return [one_line(heading), *(f"  {one_line(line)}" for line in lines)]
