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
from amberdex_pipeline.setup import files
from amberdex_pipeline.setup.hook import HookRegistration, hook_command, mentions_the_hook
from amberdex_pipeline.setup.registration import Registration
from amberdex_pipeline.setup.server import server_entry
from amberdex_pipeline.setup.site import Site
from amberdex_pipeline.setup.stores import with_agents, without_agents
from amberdex_pipeline.setup.uncommitted import LocalFile, Obstacle
from amberdex_pipeline.sources.directories import Workplace, with_slug
from amberdex_pipeline.sources.repositories import is_of_project


@dataclass
class Plan:
    # What becomes of the index's selection. None if the index stays as it is.
    change: Callable[[Selection], Selection] | None = None
    # Each list of servers to change, with its file as git sees it if it lies in the project.
    lists: list[tuple[ServerList, LocalFile | None]] = field(default_factory=list)
    # The settings files that get the hook, and those that lose it.
    hooked: dict[Path, LocalFile] = field(default_factory=dict)
    unhooked: dict[Path, LocalFile] = field(default_factory=dict)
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
        _plan_registration(plan, agent, site)
        if (hooks := agent.hooks(site.root)) and with_hook:
            _plan_hook(plan, hooks, site)
        elif hooks:
            _plan_unhooking(plan, hooks.file, site.root, site, indent="  ")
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


def _plan_registration(plan: Plan, agent: Agent, site: Site) -> None:
    if not (servers := agent.servers(site.root, site.repository)):
        plan.lines.append("  Setup gives it no server. It can run `amberdex search`.")
        return
    entry, file = server_entry(site.index, []), _short(servers.file)
    local = _local_list(servers, site.root, site)
    registration = Registration(servers, site.project)
    if registration.is_foreign:
        plan.lines.append(f"  Leave {file} as it is.")
        plan.warnings.append(
            f"{file} has an amberdex server that setup did not write. To replace it, delete it and run setup again."
        )
        if local:
            _plan_withdrawal(plan, local, site)
    elif local and local.obstacle:
        plan.warnings.append(
            f"{agent.title} gets no server: {_plan_leaving(plan, local, file, site)} "
            "`amberdex mcp --live --compact` to it for the team, or this to your own settings, where every "
            f"project sees it: {shlex.join([entry['command'], *entry['args']])}"
        )
    else:
        registration.text_with(entry)
        plan.lists.append((servers, local))
        verb = "Keep the server current in" if registration.is_ours else "Add the server to"
        plan.lines.append(f"  {verb} {file} ({agent.title} {servers.remark})")
        if local:
            _plan_hiding(plan, local, site)


def _plan_hook(plan: Plan, settings: HookSettings, site: Site) -> None:
    file, local = _short(settings.file), _local_settings(settings.file, site.root, site)
    registration = HookRegistration(settings.file, site.project)
    own = [settings.file] if registration.is_foreign else list(filter(mentions_the_hook, settings.others))
    if own:
        plan.lines.append(f"  Add no hook, since {_short(own[0])} runs `amberdex hook` already.")
        _plan_unhooking(plan, settings.file, site.root, site, indent="  ")
    elif local.obstacle:
        plan.warnings.append(
            f"No hook is registered: {_plan_leaving(plan, local, file, site)} "
            "`amberdex hook` to its UserPromptSubmit hooks for the team, or pass --no-hook."
        )
    else:
        registration.text_with(hook_command(site.index, []))
        plan.hooked[settings.file] = local
        verb = "Keep the hook current in" if registration.is_ours else "Add the hook to"
        plan.lines.append(f"  {verb} {file} (it adds strong hits to your prompts; --no-hook leaves it out)")
        _plan_hiding(plan, local, site)


def _plan_unhooking(plan: Plan, file: Path, checkout: Path, site: Site, indent: str = "") -> None:
    plan.unhooked[file] = local = _local_settings(file, checkout, site)
    if mentions_the_hook(file) and (registration := HookRegistration(file, site.project)).is_ours:
        registration.text_without()
        plan.lines.append(f"{indent}Take the hook out of {_short(file)}")
        _say_if_rule_stays(plan, local, indent)


def plan_removal(site: Site, names: list[str]) -> Plan:
    plan, named = Plan(), [agent for agent in AGENTS_BY_NAME.values() if agent.name in names]
    # Worktrees share the project's record, and one list of files that git ignores.
    others = checkouts_beside(site.project.checkout) if site.project.checkout else []
    for checkout in (site.root, *others):
        for agent in named or AGENTS_BY_NAME.values():
            if servers := agent.servers(checkout, site.repository):
                _plan_unregistering(plan, servers, checkout, site)
            if hooks := agent.hooks(checkout):
                _plan_unhooking(plan, hooks.file, checkout, site)
    change = partial(without_agents, agents=named or None)
    if (before := site.project.selection) and (after := change(before)) != before:
        plan.change = change
        gone = (store.path for store in before.stores if store not in after.stores)
        plan.lines += [f"Take the text of {_short(path)} out of the index" for path in gone]
        if before.keep_history and not site.project.configure(after).keep_history:
            plan.lines.append("Stop keeping history")
    return plan


def _plan_unregistering(plan: Plan, servers: ServerList, checkout: Path, site: Site) -> None:
    if any(servers.file == planned.file for planned, _ in plan.lists):
        return
    registration = Registration(servers, site.project)
    if registration.is_ours:
        registration.text_without()
        plan.lines.append(f"Take the server out of {_short(servers.file)}")
    elif registration.is_foreign:
        plan.warnings.append(f"{_short(servers.file)} has an amberdex server that setup did not write. It stays.")
    if (local := _local_list(servers, checkout, site)) and registration.is_ours:
        _say_if_rule_stays(plan, local)
    plan.lists.append((servers, local))


def _local_list(servers: ServerList, checkout: Path, site: Site) -> LocalFile | None:
    def entry_in(file: Path) -> Registration:
        return Registration(servers._replace(file=_as_named(file, servers.file)), site.project)

    return LocalFile(servers.file, checkout, entry_in) if servers.is_in_project else None


def _local_settings(settings: Path, checkout: Path, site: Site) -> LocalFile:
    def entry_in(file: Path) -> HookRegistration:
        return HookRegistration(_as_named(file, settings), site.project)

    return LocalFile(settings, checkout, entry_in, is_personal=True)


def _as_named(file: Path, named: Path) -> Path:
    """What setup created is noted under the name that the agent uses, which may be a link."""
    return named if file == named.resolve() else file


def _plan_withdrawal(plan: Plan, local: LocalFile, site: Site) -> bool:
    """Whether the file itself loses an entry."""
    exposed = local.exposed_entries()
    if local.obstacle is Obstacle.TRACKED and site.index.as_posix() not in files.read_text(local.target):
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


def _plan_hiding(plan: Plan, local: LocalFile, site: Site) -> None:
    if local.endangered:
        _plan_withdrawal(plan, local, site)
    if local.rule and local.needs_rule:
        plan.lines.append(f"  Keep that file out of commits with {_short(local.rule.file)}")


def _say_if_rule_stays(plan: Plan, local: LocalFile, indent: str = "") -> None:
    if local.rule and local.target in local.grown and not local.endangered:
        plan.lines.append(
            f"{indent}Keep ignoring {_short(local.target)}, which has other settings by now. "
            f"To commit it, delete its line in {_short(local.rule.file)}"
        )


def _short(path: Path) -> str:
    home = Path.home().resolve()
    return os.path.join("~", path.relative_to(home)) if home in path.parents else str(path)
