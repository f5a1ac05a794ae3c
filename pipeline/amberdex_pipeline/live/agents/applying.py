"""Carries out a plan."""

from dataclasses import replace

from amberdex._format.local import read_local_state
from amberdex_pipeline.build import build
from amberdex_pipeline.config.command import configure
from amberdex_pipeline.live.agents.hook import HookRegistration, hook_command, mentions_the_hook
from amberdex_pipeline.live.agents.plan import Plan
from amberdex_pipeline.live.agents.private_sources import without_history
from amberdex_pipeline.live.agents.project import Project
from amberdex_pipeline.live.agents.registration import Registration
from amberdex_pipeline.live.agents.server import server_entry
from amberdex_pipeline.options import Options
from amberdex_pipeline.refresh import refresh
from amberdex_pipeline.report import Report


def set_up(plan: Plan, project: Project, options: Options) -> Report:
    """The index comes before the servers, so that a failed build leaves no agent with a server that has nothing."""
    for local, file in plan.withdrawn:
        local.withdraw(file)
    for local in plan.left:
        local.release()
    written = [local for _, local in (*plan.lists, *plan.hooked.items()) if local]
    for local in written:
        local.hide()  # before the build, which would index the file
    try:
        return _build_and_register(plan, project, options)
    finally:
        # A rule without an entry would hide a file that the user writes later.
        for local in (*written, *plan.unhooked.values()):
            local.release()


def _build_and_register(plan: Plan, project: Project, options: Options) -> Report:
    assert plan.command
    report = refresh(configure(plan.command), project.index, replace(options, draft=True, finishes=False))
    # Left to itself, the server would choose among several scopes by its working directory.
    scopes = own_scopes(project, report) if len(report.scopes) > 1 else []
    for servers, _ in plan.lists:
        Registration(servers, project.index).add(server_entry(project.index, scopes))
    for file in plan.hooked:
        HookRegistration(file, project.index).add(hook_command(project.index, scopes))
    _unhook(plan, project)
    return report


def undo(plan: Plan, project: Project, options: Options) -> Report | None:
    for servers, _ in plan.lists:
        if (registration := Registration(servers, project.index)).is_ours:
            registration.remove()
    _unhook(plan, project)
    for _, local in (*plan.lists, *plan.unhooked.items()):
        if local:
            local.release()
    if not plan.command:
        return None
    options = replace(options, draft=True)
    # A transcript that was deleted since the last refresh has only the index left to be saved from.
    refresh(configure(project.command()), project.index, options)
    # An overlay would only hide the text, where a build writes the segments again without it.
    return build(configure(without_history(plan.command, project)), project.index, options)


def _unhook(plan: Plan, project: Project) -> None:
    for file in plan.unhooked:
        if mentions_the_hook(file) and (registration := HookRegistration(file, project.index)).is_ours:
            registration.remove()


def own_scopes(project: Project, report: Report) -> list[str]:
    """Those of the project's files and conversations. An index that was built earlier may have others too."""
    state = read_local_state(project.index)
    assert state and state.command
    folders = {added.path.resolve() for added in state.command.added if added.project}
    sources = [s for s in state.sources if s.path in folders or s.path.is_relative_to(project.root)]
    scopes = {state.scope_at(project.root), *(source.scope for source in sources)}
    return sorted(scope for scope in report.scopes if scope in scopes)
