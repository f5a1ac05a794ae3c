"""`add`: a source that is this machine's alone, or a `remove` taken back."""

from dataclasses import replace
from pathlib import Path

from amberdex._core.errors import InvalidRequest
from amberdex._core.format.notes import read_local_state
from amberdex_pipeline.build.updating import selection_of
from amberdex_pipeline.config.selection import with_config_noted
from amberdex_pipeline.config.settings import Added
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources.survey import survey


def add(project: Project, paths: list[Path]) -> None:
    """A path in a source stays part of it. Only if that source leaves it out does it become a source too."""
    if missing := next((path for path in paths if not path.exists()), None):
        raise InvalidRequest(f"{missing} does not exist. Check the path.")
    places = sorted({path.resolve() for path in paths})
    selection_of(project)  # so that a wrong call makes no record
    with project.changing() as record:
        record.removals = [
            own
            for own in record.removals
            if not (own.is_path and any(map((project.root / own.name).is_relative_to, places)))
        ]
        record.forgotten = {
            mark: file
            for mark, file in record.forgotten.items()
            if not any(map((project.root / file).is_relative_to, places))
        }
        selection = selection_of(project)
        config = project.configure(selection)
        wanted = [decision.path for decision in survey(config, project.index).wanted]
        for place in places:
            if outer := next((gone for gone in config.removed.paths if gone in place.parents), None):
                raise InvalidRequest(
                    f"{place} lies in {outer}, which was removed. Add that, and remove what you do not want."
                )
            around = [source for source in config.sources if place.is_relative_to(source.path.resolve())]
            if any(source.path.resolve() == place for source in around):
                continue
            if around and any(path.is_relative_to(place) for path in wanted):
                continue
            if any(source.archive or source.exclude for source in around):
                raise InvalidRequest(
                    f"{place} lies in a source whose patterns decide what is read. Edit {config.file}."
                )
            selection = replace(selection, added=(*selection.added, Added(place, _scope_for(place, project))))
        project.select(record, with_config_noted(selection))


def _scope_for(place: Path, project: Project) -> str | None:
    """The scope that a search here means, so that the project's search, server and hook find what was added."""
    if not (state := read_local_state(project.index)):
        return ""
    inside = {source.scope for source in state.sources if source.path.is_relative_to(project.root)}
    holders = filter(None, map(state.scope_at, (place, Path.cwd(), project.root)))
    scope = next(holders, inside.pop() if len(inside) == 1 else None)
    return "" if scope == project.home().scope else scope
