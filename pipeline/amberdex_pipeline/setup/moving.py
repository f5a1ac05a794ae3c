"""After a project has moved, setup's entries name its new place."""

import shlex
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.agents.spec import Agent
from amberdex._core.console import warn
from amberdex._core.errors import AmberdexError
from amberdex_pipeline.project.identity import is_taken
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup.hook import HookRegistration, hook_command, mentions_the_hook
from amberdex_pipeline.setup.registration import Registration
from amberdex_pipeline.setup.server import server_entry
from amberdex_pipeline.setup.site import Site


def rewire(project: Project) -> None:
    site, stale = Site(project, project.home().main), project.record.stale_folders
    for agent in AGENTS_BY_NAME.values() if project.record.created else ():
        try:
            for old in map(Path, stale):
                _rewire_server(agent, old, site)
                _rewire_hook(agent, old, site)
        except (AmberdexError, OSError) as error:
            warn([f"{agent.title} may still look for the project where it was. {error} Then run `amberdex setup`."])
    with project.changing() as record:
        record.stale_folders = [folder for folder in record.stale_folders if folder not in stale]


def _rewire_server(agent: Agent, old: Path, site: Site) -> None:
    if not (servers := agent.servers(site.root, site.repository)):
        return
    listed = tuple(old.as_posix() if key == site.repository.as_posix() else key for key in servers.keys)
    earlier = Registration(servers._replace(keys=listed), site.project)
    if earlier.is_ours and (moved := _moved(earlier.entry["args"], old, site)):
        if listed != servers.keys and not is_taken(str(old), site.project.record):
            earlier.remove()
        if not (registration := Registration(servers, site.project)).is_foreign:
            registration.add(server_entry(*moved))


def _rewire_hook(agent: Agent, old: Path, site: Site) -> None:
    if (hooks := agent.hooks(site.root)) and mentions_the_hook(hooks.file):
        registration = HookRegistration(hooks.file, site.project)
        if moved := next(filter(None, (_moved(shlex.split(own), old, site) for own in registration.commands)), None):
            registration.add(hook_command(*moved))


def _moved(arguments: list[str], old: Path, site: Site) -> tuple[Path, list[str]] | None:
    """The index's new place and the entry's scopes, if the entry names the old place."""
    index, *flags = arguments[arguments.index("--index") + 1 :] or [""]
    return (site.root / Path(index).relative_to(old), flags[1::2]) if Path(index).is_relative_to(old) else None
