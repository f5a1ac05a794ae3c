"""The settings of a build, wherever they came from."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from amberdex._core.agents.known import AGENT_FORMATS
from amberdex._core.errors import choices, quoted
from amberdex._core.format.notes import shown
from amberdex._core.format.vocabulary import KINDS
from amberdex._core.text.analyzer import stemmer_names
from amberdex_models.cards import DEFAULT
from amberdex_pipeline.common import limits

FORMATS = (
    "auto",
    *AGENT_FORMATS,
    "aider",
    "specstory",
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
_MAX_COMMITS = 10_000_000


class Key(NamedTuple):
    """Marks a field as a key of amberdex.toml. The file's checks and the template of `init` derive from it."""

    # A value in TOML. Without one, the template leaves the key out.
    example: str = ""
    remark: str = ""
    # Says what is wrong with a value, if anything is.
    fault: Callable[[Any], str | None] | None = None
    # The type in the file, if the field's own does not show it. With Any, `fault` alone judges.
    written_as: Any = None


def scope_fault(scope: object) -> str | None:
    if isinstance(scope, str) and scope.strip() not in ("", "*") and scope.isprintable():
        return None if len(scope) <= MAX_SCOPE_CHARS else f"a scope has at most {MAX_SCOPE_CHARS} characters"
    return f"{quoted(scope)} is not a scope; write one such as project:shop"


def _one_of(options: Collection[str]) -> Callable[[str], str | None]:
    return lambda value: None if value in options else f"it should be one of: {choices(options)}"


def _commit_count_fault(count: int) -> str | None:
    if count < 1:
        return "it should be greater than or equal to 1"
    return None if count <= _MAX_COMMITS else f"it should be less than or equal to {_MAX_COMMITS}"


def _location_fault(location: str) -> str | None:
    """Anyone who can commit chooses it."""
    if re.match(r"[/\\]{2}|[/\\]\?", location):  # Windows would log in at that host
        return "a network path is not followed. Mount the share, or map it to a drive, and name that"
    # An ARN in a bucket's place would have requests signed for other services.
    is_known = "://" not in location or re.match(r"s3://[\w.-]+(/|$)|https?://", location)
    if location.strip() and location.isprintable() and is_known:
        return None
    return "it should be where the index is published: s3://BUCKET/PREFIX, https://HOST/PATH or a folder"


def _fields_fault(fields: object) -> str | None:
    if not isinstance(fields, dict):
        return 'it should be a table, such as { title = "summary", text = ["decision", "why"] }'
    for name, keys in fields.items():
        if name not in MAPPED_FIELDS:
            return f"{quoted(name)} is not a field. The fields are: {choices(MAPPED_FIELDS)}"
        if not all(isinstance(key, str) and key.strip() for key in (keys if isinstance(keys, list) else [keys])):
            return f"{name} should be a record's key in quotes, or a list of them"
        if keys == [] and name in ("text", "archived"):
            return f"{name} needs at least one key"
    return None


@dataclass(frozen=True)
class Source:
    path: Annotated[Path, Key(fault=lambda path: "it has a NUL" if "\0" in path else None, written_as=str)]
    scope: Annotated[str | None, Key('"project:shop"', "default: project:<folder name>", scope_fault, Any)] = None
    # None leaves it to `Sources.may_name`.
    allow_scopes: Annotated[
        tuple[str, ...] | None, Key('["user:*"]', 'other scopes that its documents may name; "*" is any')
    ] = None
    kind: Annotated[str | None, Key('"note"', "memory, note, code or message; default: by format", _one_of(KINDS))] = (
        None
    )
    format: Annotated[str, Key('"auto"', fault=_one_of(FORMATS))] = "auto"
    include: Annotated[tuple[str, ...], Key('["docs/", "*.py"]', "patterns as in .gitignore")] = ()
    exclude: Annotated[tuple[str, ...], Key('["build/"]')] = ()
    archive: Annotated[tuple[str, ...], Key('["archive/"]', "found only with --include-archived")] = ()
    tools: Annotated[bool, Key("false", "also index transcripts' tool calls and their results")] = False
    errors: Annotated[bool, Key("true", "without tools, still keep commands and their errors")] = True
    # None leaves it to the command line.
    commits: Annotated[bool | None, Key("false", "also index its git commits")] = None
    max_commits: Annotated[int, Key(str(limits.COMMITS), fault=_commit_count_fault)] = limits.COMMITS
    checkpoints: Annotated[
        bool | None, Key("false", "also index, and publish, the conversations that Entire records")
    ] = None
    page_role: Annotated[str, Key(fault=_one_of(PAGE_ROLES))] = "Anonymous"
    # Each of our fields with the keys that hold it in this source's records.
    fields: Annotated[tuple[tuple[str, tuple[str, ...]], ...], Key(fault=_fields_fault, written_as=Any)] = ()
    # A source from another config keeps that config's precautions, whatever the build's own config says.
    drops_archived: bool = False
    redacts: bool = False
    # The source in which this one was found. Its patterns hold here too.
    outer: "Source | None" = None
    # Set for a folder of memories: the source whose scope they have.
    scope_from: "Source | None" = None
    # Set for an agent's own folder, of which only what was said in this project is read.
    project: Path | None = None
    # That project's other clones, and the folders in which it lay before.
    aliases: tuple[str, ...] = ()
    is_history: bool = False
    # Whether all of it is private; and whether it lies outside the project, so that what agents wrote in it is.
    is_private: bool = False
    is_outside: bool = False
    # Whether the command line or `setup` asked for its checkpoints, and not the config.
    has_private_checkpoints: bool = False


class Home(NamedTuple):
    """The project that a build is for."""

    # The checkout whose files are read, and the one that stands for the repository in all of its worktrees.
    root: Path
    main: Path
    name: str
    aliases: tuple[str, ...]
    # The user's data folder, which no source may take in.
    data: Path
    # The project's own folder in it, once it has a record.
    folder: Path | None = None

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
    # The marks of other tools' memories that `forget` has archived.
    forgotten: tuple[str, ...] = ()
    # The ids of the said rules that were dismissed. Their messages stay.
    rules: tuple[str, ...] = ()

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
    checkpoints: bool | None = None
    # Whether the paths were named after `setup`. They then join the project as with `add`.
    paths_are_added: bool = False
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
    sources: Annotated[tuple[Source, ...], Key()] = ()
    model: Annotated[str, Key(f'"{DEFAULT.name}"', 'a name from `amberdex models`, a folder, or "none"')] = DEFAULT.name
    rerank: Annotated[bool, Key("false", "ship the cross-encoder, for `search --rerank`")] = False
    stemmer: Annotated[str, Key('"english"', fault=_one_of(stemmer_names()))] = "english"
    archived: Annotated[
        Literal["keep", "drop"], Key('"keep"', '"drop" keeps archived text out of the index altogether')
    ] = "keep"
    redact: Annotated[bool, Key("true")] = True
    keep_history: Annotated[bool, Key("false", "keep the messages of transcripts that an agent deletes")] = False
    team_index: Annotated[
        str | None,
        Key('"s3://team-indexes/shop"', "searched with each clone's own, after `setup`", _location_fault, str),
    ] = None
    synonyms: Annotated[list[list[str]], Key('[["k8s", "kubernetes"]]')] = field(default_factory=list)
    scopes: Annotated[dict[str, Annotated[str, Key(fault=scope_fault, written_as=Any)]], Key()] = field(
        default_factory=dict
    )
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


def keys_of(table: type) -> dict[str, Any]:
    """The fields of `Config` or `Source` that the file may set, each with its type and its `Key`."""
    return {name: hint for name, hint in table.__annotations__.items() if hasattr(hint, "__metadata__")}
