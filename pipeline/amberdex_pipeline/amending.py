"""`add` and `remove`: changes to an index's sources that are this machine's alone."""

import os
from dataclasses import replace
from pathlib import Path

from amberdex._cli.output import warn
from amberdex._errors import InvalidRequest
from amberdex._format.local import AddedSource, BuildCommand, read_local_state
from amberdex_pipeline.config.command import configure
from amberdex_pipeline.discover.survey import survey


def with_added(command: BuildCommand, index: Path, paths: list[Path]) -> BuildCommand:
    """A path in a source stays part of it. Only if that source leaves it out does it become a source too."""
    if missing := next((path for path in paths if not path.exists()), None):
        raise InvalidRequest(f"{missing} does not exist. Check the path.")
    places = sorted({path.resolve() for path in paths})
    for place in places:
        if outer := next((gone for gone in command.removed if gone in place.parents and gone not in places), None):
            raise InvalidRequest(
                f"{place} lies in {outer}, which was removed. Add that, and remove what you do not want."
            )
    staying = tuple(gone for gone in command.removed if not any(map(gone.is_relative_to, places)))
    command = replace(command, removed=staying)
    config, state = configure(command), read_local_state(index)
    wanted = [decision.path for decision in survey(config, index).wanted]
    for place in places:
        around = [source for source in config.sources if place.is_relative_to(source.path.resolve())]
        if any(source.path.resolve() == place for source in around):
            continue
        if around and any(path.is_relative_to(place) for path in wanted):
            continue
        if any(source.archive or source.exclude for source in around):
            raise InvalidRequest(f"{place} lies in a source whose patterns decide what is read. Edit {config.file}.")
        scope = state.scope_at(place) if state else None
        command = replace(command, added=(*command.added, AddedSource(place, scope)))
    return command


def with_removed(command: BuildCommand, paths: list[Path]) -> BuildCommand:
    """The files stay on disk, and out of the index until they are added again."""
    for path in paths:
        place = path.resolve()
        roots = [source.path.resolve() for source in configure(command).sources]
        if not any(place.is_relative_to(root) or root.is_relative_to(place) for root in (*roots, *command.removed)):
            raise InvalidRequest(f"{path} is in none of the index's sources. `amberdex status --sources` lists them.")
        if not os.path.lexists(place) and place not in (*roots, *command.removed):
            warn([f"{path} does not exist. If it was deleted, it leaves the index now; if not, check the path."])
        if all(root.is_relative_to(place) for root in roots):
            raise InvalidRequest(f"{path} holds all of the index's sources. To have no index, delete its folder.")
        command = replace(command, added=tuple(own for own in command.added if not own.path.is_relative_to(place)))
        roots = [source.path.resolve() for source in configure(command).sources]
        is_still_read = os.path.lexists(place) and any(map(place.is_relative_to, roots))
        if place not in command.removed and (is_still_read or any(root.is_relative_to(place) for root in roots)):
            command = replace(command, removed=(*command.removed, place))
    return command
