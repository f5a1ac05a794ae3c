"""Whether each agent that was set up has its entries, and whether they run."""

import shutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex._core.errors import AmberdexError
from amberdex._core.format.folder import MANIFEST
from amberdex_pipeline.doctor.approvals import pending_approvals
from amberdex_pipeline.doctor.finding import SET_UP, Finding
from amberdex_pipeline.doctor.probes import probe_hook, probe_server
from amberdex_pipeline.setup.editor import settings_in
from amberdex_pipeline.setup.own_files import Plugin, Skill
from amberdex_pipeline.setup.registration import Hooks, Registration, Server
from amberdex_pipeline.setup.site import Site, short, with_agents
from amberdex_pipeline.setup.uncommitted import Obstacle
from amberdex_pipeline.setup.wiring import Wiring

_EXTEND = "Add your entry to those events too, or delete it and run setup."
# Most agents have the same command.
_ProbeServer = Callable[[tuple[str, ...], tuple[tuple[str, str], ...]], str | None]


def check_agents(site: Site) -> Iterator[Finding]:
    probe, is_any_set_up = cache(partial(probe_server, folder=site.root)), False
    for agent in AGENTS_BY_NAME.values():
        checks = _Checks(Wiring.of(agent, site.root, site), site, probe)
        if checks.is_set_up():
            is_any_set_up = True
            yield from (finding._replace(agent=agent.name) for finding in checks.findings())
        elif agent.is_installed():
            yield Finding("agents", "note", "It is installed, but not set up here.", checks.set_up, agent.name)
    if not is_any_set_up:
        yield Finding("agents", "wrong", "No agent is set up in this project.", SET_UP)


class _Checks:
    def __init__(self, wiring: Wiring, site: Site, probe: _ProbeServer) -> None:
        self._wiring, self._agent, self._site, self._probe_server = wiring, wiring.agent, site, probe
        self._wants_hook = wiring.agent.name not in site.project.record.without_hook
        self.set_up = f"Run `amberdex setup --agent {wiring.agent.name}{'' if self._wants_hook else ' --no-hook'}`."

    def is_set_up(self) -> bool:
        selection = self._site.project.selection
        if selection and any(store.path in self._agent.stores() for store in selection.stores):
            return True
        try:
            return any(registration.is_ours() for registration in self._wiring.registrations())
        except AmberdexError:  # a malformed file of an agent that has nothing to do with us
            return False

    def findings(self) -> Iterator[Finding]:
        yield from self._unread_stores()
        for registration in self._wiring.registrations():
            try:
                yield self._check(registration)
            except AmberdexError as error:
                cause = str(error).partition(" Mend ")[0]
                yield Finding(registration.noun, "wrong", cause, f"Mend that file. Then r{self.set_up[1:]}")
        try:
            yield from pending_approvals(self._wiring, self._site)
        except AmberdexError:  # it was named above
            return

    def _unread_stores(self) -> Iterator[Finding]:
        if selection := self._site.project.selection:
            wanted = with_agents(selection, [self._agent], self._site).stores
            for store in wanted:
                if store not in selection.stores and store.path.exists() and store.path not in selection.dropped_stores:
                    yield Finding("conversations", "wrong", f"{short(store.path)} is not read in full.", self.set_up)

    def _check(self, registration: Registration) -> Finding:
        noun, file = registration.noun, short(registration.file)
        local, is_ours = self._wiring.local_file(registration), registration.is_ours()
        if not is_ours and not registration.is_foreign():
            return self._missing(registration, is_hindered=bool(local and local.obstacle))
        if local and local.obstacle is Obstacle.TRACKED:
            return Finding(
                noun, "note", f"{file} is committed, so anyone may have written its command. It was not run."
            )
        if not is_ours and isinstance(registration, Plugin | Skill):
            return Finding(noun, "note", f"{file} is your own, and was not run.")
        if switch := _switch_that_is_off(registration):
            return Finding(noun, "wrong", f"It is turned off by {switch}.", "Delete that setting.")
        if fault := self._wrong_index(registration) or self._wrong_form(registration) or self._run(registration):
            remedy = self.set_up if is_ours else f"Mend your entry, or delete it. Then r{self.set_up[1:]}"
            return Finding(noun, "wrong", f"{file}: {fault}", remedy)
        if isinstance(registration, Hooks) and (lacking := [e for e, at in registration.lines().items() if not at]):
            message = f"{file} does not run it at {', '.join(lacking)}."
            if is_ours:
                return Finding(noun, "wrong", message, self.set_up)
            return Finding(noun, "note", message, _EXTEND)
        return Finding(noun, "ok", f"The one in {file} {'is in place' if noun == 'skill' else 'answers'}.")

    def _missing(self, registration: Registration, *, is_hindered: bool) -> Finding:
        noun, file = registration.noun, short(registration.file)
        if isinstance(registration, Hooks) and (own := registration.entered_by_hand()):
            message = f"{short(own)} has an entry of your own, which was not run."
            if lacking := registration.events_without_it():
                return Finding(noun, "note", f"{message} There is none for {', '.join(lacking)}.", _EXTEND)
            return Finding(noun, "note", message)
        if noun == "hook" and not self._wants_hook:
            return Finding(noun, "note", "It was left out with --no-hook.")
        if is_hindered:
            remedy = f"`amberdex setup --agent {self._agent.name} --dry-run` says what to do."
            return Finding(noun, "wrong", f"There is none, since {file} can be committed.", remedy)
        return Finding(noun, "wrong", f"There is none in {file}.", self.set_up)

    def _wrong_index(self, registration: Registration) -> str | None:
        """Before a command runs, since a live server would build the index that it lacks."""
        for words in registration.commands():
            named = Path(words[words.index("--index") + 1] if "--index" in words[:-1] else "")
            if named.resolve() not in (self._site.index.resolve(), self._site.main_index.resolve()):
                return f"It names the index {short(named)}, and not this project's."
            if not (named / MANIFEST).exists():
                return f"There is no index in {short(named)}."
        return None

    def _wrong_form(self, registration: Registration) -> str | None:
        """With these faults the command runs well, and the agent still gets nothing."""
        if isinstance(registration, Plugin) and not registration.is_current():
            return "It was edited, or written by another release."
        for words in registration.commands():
            if "--agent" in words[:-1] and (named := words[words.index("--agent") + 1]) != self._agent.name:
                return f"It names the agent {named}, whose events and replies differ."
        return None

    def _run(self, registration: Registration) -> str | None:
        if isinstance(registration, Server):
            variables = (registration.entry() or {}).get(registration.servers.variables_key)
            pairs = tuple((k, str(v)) for k, v in variables.items()) if isinstance(variables, dict) else ()
            command = tuple(registration.command())
            return self._probe_server(command, pairs) if any(command) else None  # one at a URL has no command
        if gone := [words[0] for words in registration.commands() if not shutil.which(words[0])]:
            return f"{gone[0]} is no longer a program."
        if isinstance(registration, Hooks):
            lines = dict.fromkeys(line for lines in registration.lines().values() for line in lines)
            commands: list[str | list[str]] = list(lines)
        else:
            commands = list(registration.commands()) if isinstance(registration, Plugin) else []
        return next(filter(None, (probe_hook(command, self._agent, self._site.root) for command in commands)), None)


def _switch_that_is_off(registration: Registration) -> str | None:
    if isinstance(registration, Server):
        entry = registration.entry() or {}
        if entry.get("enabled") is False or entry.get("disabled") is True:
            return f"`{'disabled' if entry.get('disabled') else 'enabled'}` in {short(registration.file)}"
    if isinstance(registration, Hooks):
        for file in (registration.file, *registration.settings.others):  # the nearest that has the setting decides
            if (is_off := settings_in(file).get("disableAllHooks")) is not None:
                return f"`disableAllHooks` in {short(file)}" if is_off else None
    return None
