"""The agents' folders among an index's sources. They are this machine's, so they never enter amberdex.toml."""

from dataclasses import replace
from pathlib import Path

from amberdex._errors import InvalidRequest
from amberdex._format.local import AddedSource, BuildCommand
from amberdex_pipeline.config.command import configure
from amberdex_pipeline.discover.sources import history_folder
from amberdex_pipeline.live.agents.known import Agent
from amberdex_pipeline.live.agents.project import Project


def with_agents(command: BuildCommand, agents: list[Agent], project: Project) -> BuildCommand:
    if other := next((a.project for a in command.added if a.project and a.project != project.root), None):
        raise InvalidRequest(
            f"{project.index} has the conversations of {other}. Run `amberdex setup --remove` there, "
            "or give this project an index of its own."
        )
    known = {*_whole_folders(command, project), *(added.path for added in command.added)}
    new = [
        AddedSource(folder, project=project.root, include=include)
        for agent in agents
        for folder, include in agent.stores.items()
        if not any(map(folder.resolve().is_relative_to, known)) and folder not in known
    ]
    removed = tuple(path for path in command.removed if path != history_folder(project.index))
    return replace(command, added=(*command.added, *new), removed=removed, keep_history=True)


def without_agents(command: BuildCommand, agents: list[Agent] | None, project: Project) -> BuildCommand:
    """None stands for all agents, wherever their folders were. History is kept while any is left."""
    folders = {folder for agent in agents or () for folder in agent.stores}
    added = tuple(a for a in command.added if a.project != project.root or (agents and a.path not in folders))
    return replace(command, added=added, keep_history=command.keep_history and any(a.project for a in added))


def without_history(command: BuildCommand, project: Project) -> BuildCommand:
    """The records stay on disk, and leave the index unless something still asks for history."""
    history = history_folder(project.index)
    if history.exists() and history not in command.removed and not configure(command).keep_history:
        return replace(command, removed=(*command.removed, history))
    return command


def _whole_folders(command: BuildCommand, project: Project) -> list[Path]:
    """Sources that the user has named, and that a second claim would narrow to this project."""
    paths = (source.path.resolve() for source in configure(command).sources if not source.project)
    return [path for path in paths if not project.root.is_relative_to(path)]
