"""The agents' folders among an index's sources. They are this machine's, so they never enter amberdex.toml."""

from dataclasses import replace

from amberdex._core.agents.spec import Agent
from amberdex_pipeline.config.selection import may_have_commits
from amberdex_pipeline.config.settings import Selection, Store
from amberdex_pipeline.setup.site import Site
from amberdex_pipeline.sources.git import head_log


def with_agents(selection: Selection, agents: list[Agent], site: Site) -> Selection:
    sources = site.project.configure(selection).sources
    # A second claim would narrow a folder that the user has named to this project.
    named = [path for s in sources if not s.project and not site.root.is_relative_to(path := s.path.resolve())]
    known = {store.path for store in selection.stores}
    new = [
        Store(folder, include)
        for agent in agents
        for folder, include in agent.stores().items()
        if folder not in known and not any(map(folder.resolve().is_relative_to, named))
    ]
    dropped = tuple(path for path in selection.dropped_stores if path not in (store.path for store in new))
    # Only where git answers, since a build that asks for commits and gets none fails.
    if selection.commits is None and any(map(head_log, filter(may_have_commits, sources))):
        selection = replace(selection, commits=True)
    return replace(selection, stores=(*selection.stores, *new), dropped_stores=dropped, keep_history=True)


def without_agents(selection: Selection, agents: list[Agent] | None) -> Selection:
    """None stands for all agents, wherever their folders were. History is kept while any is left."""
    folders = {folder for agent in agents or () for folder in agent.stores()}
    stores = tuple(store for store in selection.stores if agents and store.path not in folders)
    dropped = (*selection.dropped_stores, *(store.path for store in selection.stores if store not in stores))
    return replace(
        selection, stores=stores, dropped_stores=dropped, keep_history=selection.keep_history and bool(stores)
    )
