"""The project that setup is run in, and its index."""

import os
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from amberdex._checkouts import checkout_at
from amberdex._errors import InvalidRequest
from amberdex._format.local import BuildCommand
from amberdex._format.manifest import DEFAULT_FOLDER, MANIFEST
from amberdex_pipeline.config.command import last_command
from amberdex_pipeline.config.file import nearest_config
from amberdex_pipeline.discover.directories import is_home_or_root, normal
from amberdex_pipeline.live.place import live_index


@dataclass(frozen=True)
class Project:
    # The folder whose files are indexed.
    root: Path
    # The checkout in which setup was typed, and the repository's main one. Either may be `root`.
    checkout: Path
    repository: Path
    index: Path

    def command(self) -> BuildCommand:
        if (self.index / MANIFEST).exists():
            with chdir(self.root):
                return last_command(self.index)
        beside_index = nearest_config(self.index.parent)
        return BuildCommand(beside_index.parent if beside_index and self.root in beside_index.parents else self.root)


def project_here() -> Project:
    here = Path.cwd()
    checkout, config = checkout_at(here), nearest_config(here)
    if not checkout or is_home_or_root(normal(checkout.root)):
        if not config or is_home_or_root(normal(config.parent)):
            raise InvalidRequest(
                f"{here} is in no project's git repository, and has no amberdex.toml of a project. "
                "Run `amberdex setup` in the project, or `amberdex init` first."
            )
        return Project(config.parent, config.parent, config.parent, _index_from(here, config.parent))
    # A worktree is soon deleted, and kept history would go with its index.
    has_own_index = (checkout.root / DEFAULT_FOLDER / MANIFEST).exists()
    root = checkout.root if has_own_index or not (checkout.main / ".git").is_dir() else checkout.main
    return Project(root, checkout.root, checkout.main, _index_from(here if root == checkout.root else root, root))


def _index_from(start: Path, root: Path) -> Path:
    """An index that merely lies above the project is another project's."""
    with chdir(start):
        index = live_index(None)
    is_meant = index.is_relative_to(root) or os.environ.get("AMBERDEX_INDEX")
    return index if is_meant else root / DEFAULT_FOLDER
