"""What setup will do, said before any of it is done. Making a plan checks every file that it will change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.agents.spec import MOVED_MEMORIES
from amberdex._core.checkouts import checkouts_beside
from amberdex_pipeline.common.histories import AIDER_FILE, SPECSTORY_FOLDER
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.project import team
from amberdex_pipeline.project.record import projects_folder
from amberdex_pipeline.setup.commands import command_line, server_command
from amberdex_pipeline.setup.editor import read_text
from amberdex_pipeline.setup.registration import Hooks, Registration, Server
from amberdex_pipeline.setup.site import Site, short, with_agents, without_agents
from amberdex_pipeline.setup.uncommitted import LocalFile, Obstacle
from amberdex_pipeline.setup.wiring import Wiring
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
    # Whether each agent that is set up is to have the hook.
    hooked: dict[str, bool] = field(default_factory=dict)
    team_index: str | None = None
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_setup(site: Site, names: list[str], *, with_hook: bool = True) -> Plan:
    agents = [a for a in AGENTS_BY_NAME.values() if (a.name in names if names else a.is_installed())]
    plan = Plan(change := partial(with_agents, agents=agents, site=site))
    plan.hooked = {agent.name: with_hook for agent in agents}
    config = site.project.configure(selection := change(site.selection()))
    sources, plan.team_index = config.sources, config.team_index
    private = {store.path for store in selection.stores}
    own = [short(source.path) for source in sources if not source.project]
    plan.lines += [f"Project: {short(site.root)}", f"  Read {', '.join(own)}"]
    if any(source.commits for source in sources):
        plan.lines.append("  Read its commits (`amberdex build --no-commits` leaves them out)")
    if any(source.checkpoints for source in sources):
        plan.lines.append(
            "  Read the conversations that Entire records in it (`amberdex build --no-checkpoints` leaves them out)"
        )
    for history in filter(Path.exists, (site.root / AIDER_FILE, site.root / SPECSTORY_FOLDER)):
        plan.lines.append(f"  Read the conversations in {history.name}, as private if git ignores them")
    plan.lines.append(f"  Write the index to {short(site.index)}")
    if config.team_index:
        plan.lines.append(f"  Keep a copy of the team's index {team.shown(config.team_index)}, and search it too")
    if site.main_index != site.index:
        plan.lines.append(f"  This is a worktree. The main checkout has its own index, {short(site.main_index)}")
    for agent in agents:
        plan.lines.append(f"{agent.title}:")
        for folder, include in agent.stores_at(site.root).items():
            part = "the memories that it keeps in" if include == MOVED_MEMORIES else "this project's part of"
            own_part = f"  Read {part} {short(folder)}"
            plan.lines.append(own_part if folder in private else f"  {short(folder)} is in a source already.")
        if agent.name == "cursor":
            _warn_of_shared_slug(plan, site)
        wiring, planned = Wiring.of(agent, site.root, site), len(plan.added)
        if wiring.server:
            _plan_server(plan, wiring, wiring.server, site)
        if wiring.skill:
            _plan_own_file(plan, wiring, wiring.skill, site)
        if not with_hook:
            _plan_removing(plan, wiring, wiring.hook, indent="  ")
        elif isinstance(wiring.hook, Hooks):
            _plan_hooks(plan, wiring, wiring.hook, site)
        else:
            _plan_own_file(plan, wiring, wiring.hook, site)
        if len(plan.added) > planned:
            plan.lines += [f"  Left to you: {approval}" for approval in agent.approvals]
        if agent.hook_approval and any(registration is wiring.hook for registration, _ in plan.added):
            plan.lines.append(f"  Left to you: {agent.hook_approval}")
    if not agents:
        plan.warnings.append("No agent was found, so no server is registered. Name one with --agent.")
    plan.lines[:] = [line for line, _ in groupby(plan.lines)]  # a server and a hook may share their file's fate
    if agents and with_hook:
        plan.lines.append("The hook adds a few recalled lines at a start, a compaction, a prompt, a file or a failure.")
        plan.lines.append("  --no-hook leaves it out.")
    plan.lines.append("History is kept: when an agent deletes a transcript, its redacted messages stay searchable.")
    plan.lines.append(f"  They lie in {short(site.project.folder or projects_folder())}; `amberdex remove` erases one.")
    return plan


def _warn_of_shared_slug(plan: Plan, site: Site) -> None:
    namesakes = (each for each in with_slug(str(site.root)) if not is_of_project(Workplace(each), site.root, {}))
    if other := next(namesakes, None):
        plan.warnings.append(
            f"Cursor keeps the transcripts of {other} in one folder with this project's. "
            "Only those whose tools worked in this project alone are read."
        )


def _plan_server(plan: Plan, wiring: Wiring, server: Server, site: Site) -> None:
    file, local = short(server.file), wiring.local_file(server)
    if server.is_foreign():
        _plan_sparing(plan, server)
        if local:
            _plan_withdrawal(plan, local, site)
    elif local and local.obstacle:
        plan.warnings.append(
            f"{wiring.agent.title} gets no server: {_plan_leaving(plan, local, file, site)} "
            "`amberdex mcp --live` to it for the team, or this to your own settings, where every "
            f"project sees it: {command_line(server_command(site.index, []))}"
        )
    else:
        _plan_adding(plan, server, local, site)


def _plan_hooks(plan: Plan, wiring: Wiring, hooks: Hooks, site: Site) -> None:
    if own := hooks.entered_by_hand():
        plan.lines.append(f"  Add no hook, since {short(own)} runs `amberdex hook` already.")
        if lacking := hooks.events_without_it():
            plan.lines.append(f"  Left to you: Add it to {', '.join(lacking)} too, or delete it and run setup again.")
        _plan_removing(plan, wiring, hooks, indent="  ")
    elif (local := wiring.local_file(hooks)) and local.obstacle:
        plan.warnings.append(
            f"No hook is registered with {wiring.agent.title}: {_plan_leaving(plan, local, short(hooks.file), site)} "
            f"`amberdex hook --agent {wiring.agent.name}` to its hooks for the team "
            f"({', '.join(wiring.agent.dialect.events)}), or pass --no-hook."
        )
    else:
        _plan_adding(plan, hooks, local, site)


def _plan_own_file(plan: Plan, wiring: Wiring, own: Registration, site: Site) -> None:
    if own.is_foreign():
        _plan_sparing(plan, own)
    elif (local := wiring.local_file(own)) and local.obstacle:
        reason = _plan_leaving(plan, local, short(own.file), site).rpartition(". ")[0]
        plan.warnings.append(f"{wiring.agent.title} gets no {own.noun}: {reason}.")
    else:
        _plan_adding(plan, own, local, site)


def _plan_sparing(plan: Plan, registration: Registration) -> None:
    file = short(registration.file)
    plan.lines.append(f"  Leave {file} as it is.")
    plan.warnings.append(
        f"{file} has an amberdex {registration.noun} that setup did not write. "
        "To replace it, delete it and run setup again."
    )


def _plan_adding(plan: Plan, registration: Registration, local: LocalFile | None, site: Site) -> None:
    registration.added(site.index, [])  # fails now if it cannot be done
    is_new_to_the_plan = all(planned.file != registration.file for planned, _ in plan.added)
    plan.added.append((registration, local))
    action = "Keep the {} current in" if registration.is_ours() else "Add the {} to"
    remark = "" if local else ", for this project only"
    plan.lines.append(f"  {action.format(registration.noun)} {short(registration.file)}{remark}")
    if local and local.endangered:
        _plan_withdrawal(plan, local, site)
    if local and local.rule and local.needs_rule and is_new_to_the_plan:
        plan.lines.append(f"  Keep that file out of commits with {short(local.rule.file)}")


def _plan_removing(plan: Plan, wiring: Wiring, registration: Registration, indent: str = "") -> None:
    plan.removed.append((registration, local := wiring.local_file(registration)))
    if not registration.is_ours():
        return
    registration.removed()  # fails now if it cannot be done
    plan.lines.append(f"{indent}Take the {registration.noun} out of {short(registration.file)}")
    if local and local.rule and local.target in local.grown and not local.endangered:
        plan.lines.append(
            f"{indent}Keep ignoring {short(local.target)}, which has other settings by now. "
            f"To commit it, delete its line in {short(local.rule.file)}"
        )


def plan_removal(site: Site, names: list[str]) -> Plan:
    plan, named = Plan(), [agent for agent in AGENTS_BY_NAME.values() if agent.name in names]
    # Worktrees share the project's record, and one list of files that git ignores.
    others = checkouts_beside(site.project.checkout) if site.project.checkout else []
    for checkout in (site.root, *others):
        for agent in named or AGENTS_BY_NAME.values():
            _plan_unwiring(plan, Wiring.of(agent, checkout, site))
    change = partial(without_agents, agents=named or None, root=site.root)
    if (before := site.project.selection) and (after := change(before)) != before:
        plan.change = change
        gone = (store.path for store in before.stores if store not in after.stores)
        plan.lines += [f"Take the text of {short(path)} out of the index" for path in gone]
        if before.keep_history and not site.project.configure(after).keep_history:
            plan.lines.append("Stop keeping history")
    return plan


def _plan_unwiring(plan: Plan, wiring: Wiring) -> None:
    for registration in wiring.registrations():
        if all(registration != planned for planned, _ in plan.removed):
            if registration is wiring.server and registration.is_foreign():
                file = short(registration.file)
                plan.warnings.append(f"{file} has an amberdex server that setup did not write. It stays.")
            _plan_removing(plan, wiring, registration)


def _plan_withdrawal(plan: Plan, local: LocalFile, site: Site) -> bool:
    """Whether the file itself loses an entry."""
    exposed = local.exposed_entries()
    if local.obstacle is Obstacle.TRACKED and site.index.as_posix() not in read_text(local.target):
        exposed = [file for file in exposed if file != local.target]  # a teammate's entry
    plan.left.append(local)
    plan.withdrawn += [(local, file) for file in exposed]
    plan.lines += [f"  Take this machine's paths out of {short(file)}" for file in exposed]
    if local.rule and local.rule.exists():
        plan.lines += [f"  Stop ignoring {short(file)}, which has your own settings" for file in local.endangered]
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
        f"{short(local.endangered[0])} has your own settings and can be committed. Setup does not have git ignore "
        "it, since a pull or `git clean -X` may then destroy it. If you accept that, add "
        f"`{local.rule.pattern}` to {short(local.rule.file)} and run setup again. Or add"
    )
