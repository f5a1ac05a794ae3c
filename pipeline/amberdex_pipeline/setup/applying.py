"""Carries out a plan."""

import os
from dataclasses import replace

from amberdex._core.format.notes import read_local_state
from amberdex_pipeline.build.updating import update, update_every_index
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config.selection import with_config_noted
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup.hook import HookRegistration, hook_command, mentions_the_hook
from amberdex_pipeline.setup.plan import Plan
from amberdex_pipeline.setup.registration import Registration
from amberdex_pipeline.setup.server import server_entry
from amberdex_pipeline.setup.site import Site


def set_up(plan: Plan, site: Site, options: Options) -> Report:
    """The index comes before the servers, so that a failed build leaves no agent with a server that has nothing."""
    for local, file in plan.withdrawn:
        local.withdraw(file)
    for local in plan.left:
        local.release()
    written = [local for _, local in (*plan.lists, *plan.hooked.items()) if local]
    for local in written:
        local.hide()  # before the build, which would index the file
    try:
        return _build_and_register(plan, site, options)
    finally:
        # A rule without an entry would hide a file that the user writes later.
        for local in (*written, *plan.unhooked.values()):
            local.release()


def _build_and_register(plan: Plan, site: Site, options: Options) -> Report:
    assert plan.change
    project, options = site.project, replace(options, draft=True, finishes=False)
    with project.changing() as record:
        project.select(record, with_config_noted(plan.change(site.selection())))
    report = update(project, options)
    if site.main_index != site.index:
        update(Project(site.main_index), options)
    # Left to itself, the server would choose among several scopes by its working directory.
    scopes = own_scopes(site, report) if len(report.scopes) > 1 else []
    for servers, _ in plan.lists:
        Registration(servers, site.project).add(
            server_entry(site.index if servers.is_in_project else site.main_index, scopes)
        )
    for file in plan.hooked:
        HookRegistration(file, site.project).add(hook_command(site.index, scopes))
    _unhook(plan, site)
    return report


def undo(plan: Plan, site: Site, options: Options) -> Report | None:
    for servers, _ in plan.lists:
        if (registration := Registration(servers, site.project)).is_ours:
            registration.remove()
    _unhook(plan, site)
    for _, local in (*plan.lists, *plan.unhooked.items()):
        if local:
            local.release()
    if not plan.change:
        return None
    project, options = site.project, replace(options, draft=True)
    with project.changing() as record:
        project.select(record, with_config_noted(plan.change(site.selection())))
        record.erasure = os.urandom(8).hex()
    return update_every_index(project, options)


def _unhook(plan: Plan, site: Site) -> None:
    for file in plan.unhooked:
        if mentions_the_hook(file) and (registration := HookRegistration(file, site.project)).is_ours:
            registration.remove()


def own_scopes(site: Site, report: Report) -> list[str]:
    """Those of the project's files and conversations. An index that was built earlier may have others too."""
    state = read_local_state(site.index)
    assert state
    folders = {store.path.resolve() for store in site.selection().stores}
    sources = [s for s in state.sources if s.path in folders or s.path.is_relative_to(site.root)]
    scopes = {state.scope_at(site.root), *(source.scope for source in sources)}
    return sorted(scope for scope in report.scopes if scope in scopes)
