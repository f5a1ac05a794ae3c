"""The checkout that setup is run in, and the agents' folders among its sources."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from amberdex._core.agents.spec import Agent
from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.folder import DEFAULT_FOLDER, MANIFEST
from amberdex_pipeline.build.updating import selection_of
from amberdex_pipeline.config.file import nearest_config
from amberdex_pipeline.config.selection import may_have_commits
from amberdex_pipeline.config.settings import Selection, Store
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources.checkpoint_refs import has_checkpoints
from amberdex_pipeline.sources.directories import is_home_or_root, normal
from amberdex_pipeline.sources.git import head_log


@dataclass(frozen=True)
class Site:
    project: Project
    root: Path

    @property
    def index(self) -> Path:
        return self.project.index

    @property
    def repository(self) -> Path:
        """The main checkout, if there is one."""
        return self.project.home().main

    @property
    def main_index(self) -> Path:
        return self.repository / self.project.name

    def selection(self) -> Selection:
        if self.project.selection or (self.index / MANIFEST).exists():
            return selection_of(self.project)
        beside_index = nearest_config(self.index.parent)
        return Selection(beside_index.parent if beside_index and self.root in beside_index.parents else self.root)


def place_here(nearest_index: Path) -> tuple[Path, Path]:
    """The index and the project's folder. An index that merely lies above the project is another project's."""
    here = Path.cwd()
    checkout, config = checkout_at(here), nearest_config(here)
    if checkout and not is_home_or_root(normal(checkout.root)):
        root = checkout.root
    elif config and not is_home_or_root(normal(config.parent)):
        root = config.parent
    else:
        raise InvalidRequest(
            f"{here} is in no project's git repository, and has no amberdex.toml of a project. "
            "Run `amberdex setup` in the project, or `amberdex init` first."
        )
    is_meant = nearest_index.is_relative_to(root) or os.environ.get("AMBERDEX_INDEX")
    return nearest_index if is_meant else root / DEFAULT_FOLDER, root


def with_agents(selection: Selection, agents: list[Agent], site: Site) -> Selection:
    """Their folders are this machine's, so they never enter amberdex.toml."""
    sources = site.project.configure(selection).sources
    # A second claim would narrow a folder that the user has named to this project.
    named = [path for s in sources if not s.project and not site.root.is_relative_to(path := s.path.resolve())]
    wanted = {folder: include for agent in agents for folder, include in agent.stores_at(site.root).items()}
    # An earlier release may have read less of a folder.
    known = {store.path: Store(store.path, wanted.get(store.path, store.include)) for store in selection.stores}
    new = [
        Store(folder, include)
        for folder, include in wanted.items()
        if folder not in known and not any(map(folder.resolve().is_relative_to, named))
    ]
    dropped = tuple(path for path in selection.dropped_stores if path not in (store.path for store in new))
    # Only where git answers, since a build that asks for commits and gets none fails.
    if selection.commits is None and any(map(head_log, filter(may_have_commits, sources))):
        selection = replace(selection, commits=True)
    if selection.checkpoints is None and any(map(has_checkpoints, filter(may_have_commits, sources))):
        selection = replace(selection, checkpoints=True)
    return replace(selection, stores=(*known.values(), *new), dropped_stores=dropped, keep_history=True)


def without_agents(selection: Selection, agents: list[Agent] | None, root: Path) -> Selection:
    """None stands for all agents, wherever their folders were. History is kept while any is left."""
    folders = {folder for agent in agents or () for folder in agent.stores_at(root)}
    stores = tuple(store for store in selection.stores if agents and store.path not in folders)
    dropped = (*selection.dropped_stores, *(store.path for store in selection.stores if store not in stores))
    return replace(
        selection, stores=stores, dropped_stores=dropped, keep_history=selection.keep_history and bool(stores)
    )


def short(path: Path) -> str:
    home = Path.home().resolve()
    return os.path.join("~", path.relative_to(home)) if home in path.parents else str(path)
