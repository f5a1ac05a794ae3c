"""The settings of a build, wherever they came from."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from amberdex._core.agents.known import AGENT_FORMATS
from amberdex._core.errors import quoted
from amberdex._core.format.notes import shown
from amberdex_models.cards import DEFAULT
from amberdex_pipeline.common import limits

FORMATS = (
    "auto",
    *AGENT_FORMATS,
    "chatgpt",
    "claude-ai",
    "nuzo",
    "memorysmith",
    "notebook",
    "beads",
    "mcp-memory",
    "mem0",
    "records",
    "markdown",
    "code",
)
PAGE_ROLES = ("Anonymous", "Authenticated", "Admin")
MAPPED_FIELDS = ("id", "title", "text", "updated_at", "tags", "scope", "archived", "references", "supersedes")
MAX_SCOPE_CHARS = 256


@dataclass(frozen=True)
class Source:
    path: Path
    scope: str | None = None
    # Patterns of the other scopes that its documents may name. None leaves it to `Sources.may_name`.
    allow_scopes: tuple[str, ...] | None = None
    kind: str | None = None
    format: str = "auto"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    archive: tuple[str, ...] = ()
    tools: bool = False
    errors: bool = True
    # None leaves it to the command line.
    commits: bool | None = None
    max_commits: int = limits.COMMITS
    page_role: str = "Anonymous"
    # Each of our fields with the keys that hold it in this source's records.
    fields: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # A source from another config keeps that config's precautions, whatever the build's own config says.
    drops_archived: bool = False
    redacts: bool = False
    # The source in which this one was found. Its patterns hold here too.
    outer: "Source | None" = None
    # Set for an agent's own folder, of which only what was said in this project is read.
    project: Path | None = None
    # That project's other clones, and the folders in which it lay before.
    aliases: tuple[str, ...] = ()
    is_history: bool = False
    # Whether all of it is private; and whether it lies outside the project, so that what agents wrote in it is.
    is_private: bool = False
    is_outside: bool = False


class Home(NamedTuple):
    """The project that a build is for."""

    # The checkout whose files are read, and the one that stands for the repository in all of its worktrees.
    root: Path
    main: Path
    name: str
    aliases: tuple[str, ...]
    # The user's data folder, which no source may take in.
    data: Path

    @property
    def scope(self) -> str:
        return f"project:{self.name}"


@dataclass(frozen=True)
class Removed:
    """What `amberdex remove` took out."""

    paths: tuple[Path, ...] = ()
    sessions: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    erasure: str = ""

    @cached_property
    def sets(self) -> tuple[frozenset[str], frozenset[str]]:
        return frozenset(self.sessions), frozenset(self.marks)


class Added(NamedTuple):
    path: Path
    # Empty for the one that is named after the project's folder, which differs between clones.
    scope: str | None = None


class Store(NamedTuple):
    """An agent's folder or database, of which only what was said in this project is read."""

    path: Path
    include: tuple[str, ...] = ()


@dataclass(frozen=True)
class Selection:
    """What the user has chosen for an index on this machine, on top of amberdex.toml."""

    # From where the config is looked for. With neither a config nor paths, it is the source.
    directory: Path
    # `build` sets these.
    paths: tuple[Path, ...] = ()
    config: Path | None = None
    scope: str | None = None
    model: str | None = None
    rerank: bool | None = None
    commits: bool | None = None
    # What the config said then. If it says otherwise now, that is the later word.
    config_sources: str | None = None
    config_model: str | None = None
    # `add` and `setup` set these, and no build undoes them.
    added: tuple[Added, ...] = ()
    stores: tuple[Store, ...] = ()
    dropped_stores: tuple[Path, ...] = ()
    keep_history: bool = False
    # By this an index that was renamed finds its kept conversations.
    first_name: str = field(default="", repr=False)

    def joined_with(self, other: Self) -> Self:
        """With what `add` and `setup` gave that one too."""
        added, stores = tuple(dict.fromkeys(self.added + other.added)), tuple(dict.fromkeys(self.stores + other.stores))
        return replace(self, added=added, stores=stores, keep_history=self.keep_history or other.keep_history)

    def to_json(self, root: Path) -> dict[str, Any]:
        """Paths are relative within the project, so that they hold in each of its checkouts."""
        content: dict[str, Any] = json.loads(json.dumps(vars(self), default=lambda path: shown(path, root)))
        return content

    @classmethod
    def from_json(cls, content: dict[str, Any], root: Path) -> Self:
        paths: dict[str, Any] = {
            name: tuple(root / path for path in content[name]) for name in ("paths", "dropped_stores")
        }
        paths |= {name: content[name] and root / content[name] for name in ("directory", "config")}
        paths["added"] = tuple(Added(root / path, scope) for path, scope in content["added"])
        paths["stores"] = tuple(Store(root / path, tuple(include)) for path, include in content["stores"])
        return cls(**content | paths)


@dataclass(frozen=True)
class Config:
    sources: tuple[Source, ...] = ()
    model: str = DEFAULT.name
    rerank: bool = False
    stemmer: str = "english"
    archived: str = "keep"
    redact: bool = True
    synonyms: list[list[str]] = field(default_factory=list)
    scopes: dict[str, str] = field(default_factory=dict)
    keep_history: bool = False
    removed: Removed = field(default_factory=Removed)
    file: Path | None = None
    # The configs of named paths. Their rules for files are in `sources` already.
    other_configs: tuple["Config", ...] = ()
    selection: Selection | None = None
    home: Home | None = None

    @property
    def stores(self) -> tuple[Store, ...]:
        return self.selection.stores if self.selection else ()

    def guarding(self, source: Source) -> Source:
        """The source with this config's precautions, for a build that another config leads."""
        drops_archived = source.drops_archived or self.archived == "drop"
        return replace(source, drops_archived=drops_archived, redacts=source.redacts or self.redact)


def scope_fault(scope: object) -> str | None:
    if isinstance(scope, str) and scope.strip() not in ("", "*") and scope.isprintable():
        return None if len(scope) <= MAX_SCOPE_CHARS else f"a scope has at most {MAX_SCOPE_CHARS} characters"
    return f"{quoted(scope)} is not a scope; write one such as project:shop"
