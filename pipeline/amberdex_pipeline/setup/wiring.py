"""All that setup gives one agent in one checkout."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from amberdex._core.agents.spec import Agent
from amberdex_pipeline.setup.own_files import Plugin, Skill
from amberdex_pipeline.setup.registration import Hooks, Registration, Server
from amberdex_pipeline.setup.site import Site
from amberdex_pipeline.setup.uncommitted import LocalFile


@dataclass(frozen=True)
class Wiring:
    agent: Agent
    checkout: Path
    server: Server | None
    skill: Skill | None
    hook: Hooks | Plugin

    @classmethod
    def of(cls, agent: Agent, checkout: Path, site: Site) -> Self:
        project, servers, skill = site.project, agent.servers(checkout, site.repository), agent.skill(checkout)
        hooks = agent.hooks(checkout)
        return cls(
            agent,
            checkout,
            Server(servers.file, project, servers) if servers else None,
            Skill(skill, project, agent) if skill else None,
            Plugin(hooks, project, agent) if isinstance(hooks, Path) else Hooks(hooks.file, project, agent, hooks),
        )

    def registrations(self) -> list[Registration]:
        return [each for each in (self.server, self.skill, self.hook) if each]

    def local_file(self, registration: Registration) -> LocalFile | None:
        """Its file as git sees it, if that lies in the project."""
        if isinstance(registration, Server) and not registration.servers.is_in_project:
            return None
        return LocalFile([each for each in self.registrations() if each.file == registration.file], self.checkout)
