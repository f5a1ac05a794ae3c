"""What setup will do, said before any of it is done. Making a plan checks every file that it will change."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.agents.spec import Agent, HookSettings, ServerList
from amberdex._core.checkouts import checkouts_beside
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.project.record import projects_folder
from amberdex_pipeline.setup.editor import read_text
from amberdex_pipeline.setup.registration import Hooks, Registration, Server, mentions_the_hook, server_entry
from amberdex_pipeline.setup.site import Site, with_agents, without_agents
from amberdex_pipeline.setup.uncommitted import LocalFile, Obstacle
from amberdex_pipeline.sources.directories import Workplace, with_slug
from amberdex_pipeline.sources.repositories import is_of_project


@dataclass
class Plan:
    # What becomes of the index's selection. None if the index stays as it is.
    change: Callable[[Selection], Selection] | None = None
    # The entries to add and to take out, each with its file as git sees it if that lies in the project.
    added: list[tuple[Registration, LocalFile | None]] = field(default_factory=list)
    removed: list[tuple[Registration, LocalFile | None]] = field(default_factory=list)
    # The files that get no entry, and those among them or their namesakes that lose the one of an earlier setup.
    left: list[LocalFile] = field(default_factory=list)
    withdrawn: list[tuple[LocalFile, Path]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_setup(site: Site, names: list[str], *, with_hook: bool = True) -> Plan:
    agents = [a for a in AGENTS_BY_NAME.values() if (a.name in names if names else a.is_installed())]
    plan = Plan(change := partial(with_agents, agents=agents, site=site))
    sources = site.project.configure(selection := change(site.selection())).sources
    private = {store.path for store in selection.stores}
    own = [_short(source.path) for source in sources if not source.project]
    plan.lines += [f"Project: {_short(site.root)}", f"  Read {', '.join(own)}"]
    if any(source.commits for source in sources):
        plan.lines.append("  Read its commits (`amberdex build --no-commits` leaves them out)")
    plan.lines.append(f"  Write the index to {_short(site.index)}")
    if site.main_index != site.index:
        plan.lines.append(f"  This is a worktree. The main checkout has its own index, {_short(site.main_index)}")
    for agent in agents:
        plan.lines.append(f"{agent.title}:")
        for folder in agent.stores():
            own_part = f"  Read this project's part of {_short(folder)}"
            plan.lines.append(own_part if folder in private else f"  {_short(folder)} is in a source already.")
        if agent.name == "cursor":
            _warn_of_shared_slug(plan, site)
        _plan_server(plan, agent, site)
        if (settings := agent.hooks(site.root)) and with_hook:
            _plan_hook(plan, settings, site)
        elif settings:
            hooks = Hooks(settings.file, site.project)
            _plan_removing(plan, hooks, LocalFile(hooks, site.root), "hook", indent="  ")
    if not agents:
        plan.warnings.append("No agent was found, so no server is registered. Name one with --agent.")
    plan.lines.append("History is kept: when an agent deletes a transcript, its redacted messages stay searchable.")
    plan.lines.append(
        f"  They lie in {_short(site.project.folder or projects_folder())}; `amberdex remove` erases one."
    )
    return plan


def _warn_of_shared_slug(plan: Plan, site: Site) -> None:
    namesakes = (each for each in with_slug(str(site.root)) if not is_of_project(Workplace(each), site.root, {}))
    if other := next(namesakes, None):
        plan.warnings.append(
            f"Cursor keeps the transcripts of {other} in one folder with this project's. "
            "Only those whose tools worked in this project alone are read."
        )


def _plan_server(plan: Plan, agent: Agent, site: Site) -> None:
    if not (servers := agent.servers(site.root, site.repository)):
        plan.lines.append("  Setup gives it no server. It can run `amberdex search`.")
        return
    entry, file = server_entry(site.index, []), _short(servers.file)
    server = Server(servers.file, site.project, servers)
    local = LocalFile(server, site.root) if servers.is_in_project else None
    if server.is_foreign():
        plan.lines.append(f"  Leave {file} as it is.")
        plan.warnings.append(
            f"{file} has an amberdex server that setup did not write. To replace it, delete it and run setup again."
        )
        if local:
            _plan_withdrawal(plan, local, site)
    elif local and local.obstacle:
        plan.warnings.append(
            f"{agent.title} gets no server: {_plan_leaving(plan, local, file, site)} "
            "`amberdex mcp --live` to it for the team, or this to your own settings, where every "
            f"project sees it: {shlex.join([entry['command'], *entry['args']])}"
        )
    else:
        _plan_adding(plan, server, local, site, "server", f"{agent.title} {servers.remark}")


def _plan_hook(plan: Plan, settings: HookSettings, site: Site) -> None:
    file, hooks = _short(settings.file), Hooks(settings.file, site.project)
    own = [settings.file] if hooks.is_foreign() else list(filter(mentions_the_hook, settings.others))
    if own:
        plan.lines.append(f"  Add no hook, since {_short(own[0])} runs `amberdex hook` already.")
        _plan_removing(plan, hooks, LocalFile(hooks, site.root), "hook", indent="  ")
    elif (local := LocalFile(hooks, site.root)).obstacle:
        plan.warnings.append(
            f"No hook is registered: {_plan_leaving(plan, local, file, site)} "
            "`amberdex hook` to its UserPromptSubmit hooks for the team, or pass --no-hook."
        )
    else:
        _plan_adding(plan, hooks, local, site, "hook", "it adds strong hits to your prompts; --no-hook leaves it out")


def _plan_adding(
    plan: Plan, registration: Registration, local: LocalFile | None, site: Site, noun: str, remark: str
) -> None:
    registration.added(site.index, [])  # fails now if it cannot be done
    plan.added.append((registration, local))
    action = f"Keep the {noun} current in" if registration.is_ours() else f"Add the {noun} to"
    plan.lines.append(f"  {action} {_short(registration.file)} ({remark})")
    if local and local.endangered:
        _plan_withdrawal(plan, local, site)
    if local and local.rule and local.needs_rule:
        plan.lines.append(f"  Keep that file out of commits with {_short(local.rule.file)}")


def _plan_removing(
    plan: Plan, registration: Registration, local: LocalFile | None, noun: str, indent: str = ""
) -> None:
    plan.removed.append((registration, local))
    if not registration.is_ours():
        return
    registration.removed()  # fails now if it cannot be done
    plan.lines.append(f"{indent}Take the {noun} out of {_short(registration.file)}")
    if local and local.rule and local.target in local.grown and not local.endangered:
        plan.lines.append(
            f"{indent}Keep ignoring {_short(local.target)}, which has other settings by now. "
            f"To commit it, delete its line in {_short(local.rule.file)}"
        )


def plan_removal(site: Site, names: list[str]) -> Plan:
    plan, named = Plan(), [agent for agent in AGENTS_BY_NAME.values() if agent.name in names]
    # Worktrees share the project's record, and one list of files that git ignores.
    others = checkouts_beside(site.project.checkout) if site.project.checkout else []
    for checkout in (site.root, *others):
        for agent in named or AGENTS_BY_NAME.values():
            if servers := agent.servers(checkout, site.repository):
                _plan_removing_server(plan, servers, checkout, site)
            if settings := agent.hooks(checkout):
                hooks = Hooks(settings.file, site.project)
                _plan_removing(plan, hooks, LocalFile(hooks, checkout), "hook")
    change = partial(without_agents, agents=named or None)
    if (before := site.project.selection) and (after := change(before)) != before:
        plan.change = change
        gone = (store.path for store in before.stores if store not in after.stores)
        plan.lines += [f"Take the text of {_short(path)} out of the index" for path in gone]
        if before.keep_history and not site.project.configure(after).keep_history:
            plan.lines.append("Stop keeping history")
    return plan


def _plan_removing_server(plan: Plan, servers: ServerList, checkout: Path, site: Site) -> None:
    server = Server(servers.file, site.project, servers)
    if any(server == planned for planned, _ in plan.removed):
        return
    if server.is_foreign():
        plan.warnings.append(f"{_short(servers.file)} has an amberdex server that setup did not write. It stays.")
    _plan_removing(plan, server, LocalFile(server, checkout) if servers.is_in_project else None, "server")


def _plan_withdrawal(plan: Plan, local: LocalFile, site: Site) -> bool:
    """Whether the file itself loses an entry."""
    exposed = local.exposed_entries()
    if local.obstacle is Obstacle.TRACKED and site.index.as_posix() not in read_text(local.target):
        exposed = [file for file in exposed if file != local.target]  # a teammate's entry
    plan.left.append(local)
    plan.withdrawn += [(local, file) for file in exposed]
    plan.lines += [f"  Take this machine's paths out of {_short(file)}" for file in exposed]
    if local.rule and local.rule.exists():
        plan.lines += [f"  Stop ignoring {_short(file)}, which has your own settings" for file in local.endangered]
    return local.target in exposed


def _plan_leaving(plan: Plan, local: LocalFile, file: str, site: Site) -> str:
    """Returns the reason, and the start of the remedy, up to what may be added to the file."""
    if not _plan_withdrawal(plan, local, site):
        plan.lines.append(f"  Leave {file} as it is.")
    if local.obstacle is Obstacle.TRACKED:
        return f"{file} is committed, so this machine's paths must stay out of it. Add"
    if local.obstacle is Obstacle.UNIGNORED:
        return (
            f"a `!` rule in a .gitignore lets {file} be committed, so this machine's paths must stay out of it. "
            "Delete that rule and run setup again. Or add"
        )
    assert local.rule
    return (
        f"{_short(local.endangered[0])} has your own settings and can be committed. Setup does not have git ignore "
        "it, since a pull or `git clean -X` may then destroy it. If you accept that, add "
        f"`{local.rule.pattern}` to {_short(local.rule.file)} and run setup again. Or add"
    )


def _short(path: Path) -> str:
    home = Path.home().resolve()
    return os.path.join("~", path.relative_to(home)) if home in path.parents else str(path)
