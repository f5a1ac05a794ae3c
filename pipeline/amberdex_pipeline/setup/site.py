"""The checkout that setup is run in."""

import os
from dataclasses import dataclass
from pathlib import Path

from amberdex._core.checkouts import checkout_at
from amberdex._core.errors import InvalidRequest
from amberdex._core.format.manifest import DEFAULT_FOLDER, MANIFEST
from amberdex_pipeline.build.updating import selection_of
from amberdex_pipeline.config.file import nearest_config
from amberdex_pipeline.config.settings import Selection
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.sources.directories import is_home_or_root, normal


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
