"""Carries out a plan, and mends its entries after the project has moved."""

from dataclasses import replace
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.agents.spec import Agent
from amberdex._core.console import warn
from amberdex._core.errors import AmberdexError
from amberdex._core.format.notes import read_local_state
from amberdex_pipeline.build.team_copy import follow_team
from amberdex_pipeline.build.updating import update, update_every_index
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config.selection import with_config_noted
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.project import team
from amberdex_pipeline.project.identity import is_taken
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup.plan import Plan
from amberdex_pipeline.setup.registration import Registration, Server
from amberdex_pipeline.setup.site import Site
from amberdex_pipeline.setup.wiring import Wiring


def set_up(plan: Plan, site: Site, options: Options) -> Report:
    """The index comes before the servers, so that a failed build leaves no agent with a server that has nothing."""
    for local, file in plan.withdrawn:
        local.withdraw(file)
    for local in plan.left:
        local.release()
    for _, hidden in plan.added:
        if hidden:
            hidden.hide()  # before the build, which would index the file
    try:
        return _build_and_register(plan, site, options)
    finally:
        _release_rules(plan)


def _build_and_register(plan: Plan, site: Site, options: Options) -> Report:
    assert plan.change
    project, options = site.project, replace(options, draft=True, finishes=False)
    with project.changing() as record:
        project.select(record, with_config_noted(plan.change(site.selection())))
        chosen = dict.fromkeys(record.without_hook, False) | plan.hooked
        record.without_hook = sorted(name for name, is_hooked in chosen.items() if not is_hooked)
    report = update(project, options)
    team.accept(project, plan.team_index)
    warn(follow_team(project, at_once=True))
    if site.main_index != site.index:
        update(Project(site.main_index), options)
    # Left to itself, the server would choose among several scopes by its working directory.
    scopes = own_scopes(site, report) if len(report.scopes) > 1 else []
    for registration, local in plan.added:
        registration.added(site.index if local else site.main_index, scopes).save()
    for registration, _ in plan.removed:
        registration.remove()
    return report


def undo(plan: Plan, site: Site, options: Options) -> Report | None:
    for registration, _ in plan.removed:
        registration.remove()
    _release_rules(plan)
    if not plan.change:
        return None
    project, options = site.project, replace(options, draft=True)
    with project.changing() as record:
        project.select(record, with_config_noted(plan.change(site.selection())))
        record.call_for_erasure()
    if not site.selection().stores:
        team.accept(project, None)
    return update_every_index(project, options)


def _release_rules(plan: Plan) -> None:
    """A rule without an entry would hide a file that the user writes later."""
    for _, local in (*plan.added, *plan.removed):
        if local:
            local.release()


def own_scopes(site: Site, report: Report) -> list[str]:
    """Those of the project's files and conversations. An index that was built earlier may have others too."""
    state = read_local_state(site.index)
    assert state
    folders = {store.path.resolve() for store in site.selection().stores}
    sources = [s for s in state.sources if s.path in folders or s.path.is_relative_to(site.root)]
    scopes = {state.scope_at(site.root), *(source.scope for source in sources)}
    return sorted(scope for scope in report.scopes if scope in scopes)


def rewire(project: Project) -> None:
    site, stale = Site(project, project.home().main), project.record.stale_folders
    for agent in AGENTS_BY_NAME.values() if project.record.created else ():
        try:
            for old in map(Path, stale):
                _rewire_agent(agent, old, site)
        except (AmberdexError, OSError) as error:
            warn([f"{agent.title} may still look for the project where it was. {error} Then run `amberdex setup`."])
    with project.changing() as record:
        record.stale_folders = [folder for folder in record.stale_folders if folder not in stale]


def _rewire_agent(agent: Agent, old: Path, site: Site) -> None:
    for registration in Wiring.of(agent, site.root, site).registrations():
        earlier = registration
        if isinstance(registration, Server):
            here, servers = site.repository.as_posix(), registration.servers
            old_keys = tuple(old.as_posix() if key == here else key for key in servers.keys)
            earlier = replace(registration, servers=servers._replace(keys=old_keys))
        if moved := _moved(earlier, old, site):
            if earlier != registration and not is_taken(str(old), site.project.record):
                earlier.remove()
            if earlier == registration or not registration.is_foreign():
                registration.added(*moved).save()


def _moved(registration: Registration, old: Path, site: Site) -> tuple[Path, list[str]] | None:
    """The index's new place and the entry's scopes, if an entry names the old place."""
    for arguments in registration.commands():
        index, *flags = arguments[arguments.index("--index") + 1 :] or [""]
        if Path(index).is_relative_to(old):
            return site.root / Path(index).relative_to(old), flags[1::2]
    return None
