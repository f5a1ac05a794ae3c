"""The settings of a build, wherever they came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from amberdex._errors import quoted
from amberdex._format.local import BuildCommand
from amberdex_models.cards import DEFAULT
from amberdex_pipeline import limits

FORMATS = (
    "auto",
    "pi",
    "claude-code",
    "codex",
    "nuzo",
    "memorysmith",
    "notebook",
    "beads",
    "mcp-memory",
    "mem0",
    "gemini",
    "qwen",
    "copilot",
    "cursor",
    "records",
    "markdown",
    "code",
    "opencode",
    "cursor-db",
    "chatgpt",
    "claude-ai",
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
    is_history: bool = False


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
    # Files and folders that `amberdex remove` took out of their sources.
    removed: tuple[Path, ...] = ()
    file: Path | None = None
    # The configs of named paths. Their rules for files are in `sources` already.
    other_configs: tuple["Config", ...] = ()
    command: BuildCommand | None = None

    def guarding(self, source: Source) -> Source:
        """The source with this config's precautions, for a build that another config leads."""
        drops_archived = source.drops_archived or self.archived == "drop"
        return replace(source, drops_archived=drops_archived, redacts=source.redacts or self.redact)


def scope_fault(scope: object) -> str | None:
    if isinstance(scope, str) and scope.strip() not in ("", "*") and scope.isprintable():
        return None if len(scope) <= MAX_SCOPE_CHARS else f"a scope has at most {MAX_SCOPE_CHARS} characters"
    return f"{quoted(scope)} is not a scope; write one such as project:shop"
