"""What the operations return, and how an item of it is headed. `to_dict()` gives the JSON of every front end."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar

from amberdex._quoting import NO_MATCH, NOTICE, fence, span


@dataclass(slots=True)
class _Result:
    schema: ClassVar[str | None] = None

    def to_dict(self) -> dict[str, Any]:
        return {"schema": self.schema, **asdict(self)} if self.schema else asdict(self)


@dataclass(slots=True, kw_only=True)
class _Described(_Result):
    id: str
    scope: str
    kind: str
    title: str | None
    path: str | None
    start_line: int | None
    end_line: int | None
    tags: list[str]
    status: str | None
    archived: bool
    updated_at: str | None
    session: str | None
    role: str | None
    language: str | None
    updated_local: str | None = None
    # That the lines which its turn wrote, or which it cites, no longer stand.
    overtaken: str | None = None


@dataclass(slots=True, kw_only=True)
class InTurn(_Described):
    """What a message's turn adds to it. Each text is the start of another message."""

    asked: str | None = None
    branch: str | None = None
    correction: str | None = None
    correction_id: str | None = None
    outcome: str | None = None
    outcome_id: str | None = None


@dataclass(slots=True, kw_only=True)
class Hit(InTurn):
    """`highlights` are [start, end) offsets into `snippet`, in code points."""

    heading: str | None
    snippet: str
    highlights: list[list[int]]
    score: float
    confidence: str
    reason: str
    stance: str | None
    explain: dict[str, float] | None


@dataclass(slots=True, kw_only=True)
class Response(_Result):
    schema: ClassVar[str] = "amberdex.results.v1"
    status: str
    query: str
    mode: str
    requested_mode: str
    scopes: list[str]
    build_id: str
    model: str | None
    warnings: list[str]
    synonyms: dict[str, list[str]]
    next_offset: int | None
    hits: list[Hit]
    draft_vectors: int = 0
    spellings: dict[str, list[str]] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class TurnMessage:
    id: str
    role: str | None
    part: str
    updated_at: str | None
    text: str | None


@dataclass(slots=True, kw_only=True)
class EditedFile:
    """`line` is one that the turn wrote, as the file stands today."""

    path: str
    state: str
    id: str | None = None
    line: int | None = None


@dataclass(slots=True, kw_only=True)
class TurnCommit:
    id: str
    title: str | None


@dataclass(slots=True, kw_only=True)
class Turn:
    """Far from the message that was asked for, it lacks its texts, and `files` and what follows it are None."""

    asked: str | None
    thread: int
    # In a sub-agent's thread, the last message of the main one before it began.
    delegated_after: str | None
    messages: list[TurnMessage]
    files: list[EditedFile] | None = None
    commits: list[TurnCommit] | None = None
    branch: str | None = None
    correction: str | None = None
    correction_id: str | None = None
    overtaken: str | None = None


@dataclass(slots=True, kw_only=True)
class Document(_Described):
    """`before` and `after` are the messages around this one, when they were asked for."""

    schema: ClassVar[str] = "amberdex.document.v1"
    text: str
    truncated: bool
    properties: str | None
    references: list[str]
    conflicts: list[str]
    excludes: list[str]
    source_links: list[str]
    build_id: str
    warnings: list[str] = field(default_factory=list)
    before: list["Document"] = field(default_factory=list)
    after: list["Document"] = field(default_factory=list)
    superseded_by: list[str] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class PackEntry(InTurn):
    reason: str
    depth: int
    confidence: str | None
    stance: str | None
    text: str
    truncated: bool


@dataclass(slots=True, kw_only=True)
class Pack(_Result):
    schema: ClassVar[str] = "amberdex.pack.v1"
    status: str
    query: str
    scopes: list[str]
    build_id: str
    warnings: list[str]
    entries: list[PackEntry]

    def to_markdown(self) -> str:
        """The pack as text for a prompt, no longer than the budget that it was made for."""
        entries = [entry_markdown(number, entry) for number, entry in enumerate(self.entries, 1)]
        return "\n\n".join([NOTICE if entries else NO_MATCH, *entries]) + "\n"


@dataclass(slots=True)
class ScopeCounts:
    scope: str
    documents: int
    chunks: int
    vectors: int


@dataclass(slots=True, kw_only=True)
class Status(_Result):
    """Counts cover `scopes` alone. `available_scopes` is filled only when the request names none."""

    schema: ClassVar[str] = "amberdex.status.v1"
    build_id: str
    format_version: int
    model: str | None
    reranker: str | None
    scopes: list[str]
    documents: int
    chunks: int
    vectors: int
    by_scope: list[ScopeCounts]
    available_scopes: list[str]
    warnings: list[str]
    draft_vectors: int = 0


@dataclass(slots=True, kw_only=True)
class Verification(_Result):
    schema: ClassVar[str] = "amberdex.verification.v1"
    ok: bool
    build_id: str
    files: int
    faults: list[str]


@dataclass(slots=True, kw_only=True)
class Session(_Result):
    """`first_id` and `last_id` are ids of messages, for `get`. `files` are those that it edited.

    `file_ids` has the id of each of them that the index has.
    """

    session: str
    scope: str
    archived: bool
    title: str | None
    started_at: str | None
    ended_at: str | None
    messages: int
    first_request: str | None
    last_reply: str | None
    first_id: str
    last_id: str
    headless: bool = False
    files: list[str] = field(default_factory=list)
    file_ids: dict[str, str] = field(default_factory=dict)
    started_local: str | None = None
    ended_local: str | None = None


@dataclass(slots=True, kw_only=True)
class Sessions(_Result):
    schema: ClassVar[str] = "amberdex.sessions.v1"
    scopes: list[str]
    build_id: str
    warnings: list[str]
    next_offset: int | None
    sessions: list[Session]


@dataclass(slots=True, kw_only=True)
class RelatedEntry(Hit):
    """For a turn that edited a file, `reply` is the passage that explains the edit, from the message `reply_id`."""

    relation: str
    reply: str | None = None
    reply_id: str | None = None
    # With `with_lines`: the [first, last] lines that were written or cited, in whichever of the two is the file.
    lines: list[list[int]] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Related(_Result):
    """The lines and the symbol are those of the definition asked about. `more` counts what `limit` left out."""

    schema: ClassVar[str] = "amberdex.related.v1"
    status: str
    id: str
    scope: str
    start_line: int | None
    end_line: int | None
    symbol: str | None
    scopes: list[str]
    build_id: str
    warnings: list[str]
    more: dict[str, int]
    entries: list[RelatedEntry]
    # With `with_lines`, of a file: by relation, the lines that any link concerns.
    lines: dict[str, list[list[int]]] = field(default_factory=dict)
    # Of a message or a commit: the files that it changed and that the index does not have.
    missing: list[str] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class BriefEntry(_Described):
    """`type` says what it is, and a later release may add types. The last three fields are those of a `work`."""

    type: str
    text: str
    truncated: bool = False
    asked: str | None = None
    branch: str | None = None
    files: list[str] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Brief(_Result):
    """`text` is the entries as Markdown for a prompt, within the budget."""

    schema: ClassVar[str] = "amberdex.brief.v1"
    status: str
    scopes: list[str]
    build_id: str
    warnings: list[str]
    entries: list[BriefEntry]
    text: str


@dataclass(slots=True, kw_only=True)
class Citation:
    """Where the cited lines are today. `id` is None if the index does not have the file."""

    path: str
    id: str | None
    scope: str
    start_line: int | None
    end_line: int | None
    has_changed: bool
    is_gone: bool


@dataclass(slots=True, kw_only=True)
class Memory(_Described):
    """`origin` is personal, shared, global, tool or said. A later release may add others."""

    origin: str
    text: str
    truncated: bool
    superseded: bool
    superseded_by: list[str]
    cites: list[Citation]


@dataclass(slots=True, kw_only=True)
class Memories(_Result):
    """`total` and `outdated` count over all pages, whichever of the two is listed."""

    schema: ClassVar[str] = "amberdex.memories.v1"
    scopes: list[str]
    build_id: str
    warnings: list[str]
    total: int
    outdated: int
    next_offset: int | None
    memories: list[Memory]


RESULTS: dict[str, type] = {
    "search": Response,
    "get": Document,
    "pack": Pack,
    "status": Status,
    "sessions": Sessions,
    "related": Related,
    "brief": Brief,
    "memories": Memories,
}


def fields_of(hit: Hit) -> dict[str, Any]:
    """For making a hit of a subclass."""
    return {each.name: getattr(hit, each.name) for each in fields(hit)}


def place(item: _Described) -> str:
    return f"{item.path}:{item.start_line}" if item.path and item.start_line else item.path or item.id


def facts(item: _Described) -> list[str]:
    found = (
        item.scope,
        item.role or item.kind,
        item.status,
        item.updated_local,
        "archived" if item.archived else None,
        f"branch {item.branch}" if isinstance(item, InTurn) and item.branch else None,
        item.overtaken,
    )
    return [fact for fact in found if fact]


def turn_lines(item: InTurn) -> list[str]:
    labelled = {"Asked": item.asked, "Corrected later": item.correction, "Outcome": item.outcome}
    return [f"{label}: {text}" for label, text in labelled.items() if text]


def reply_lines(entry: RelatedEntry) -> list[str]:
    """A reason never comes without the objection to it."""
    labelled = {"Reply": entry.reply, "Corrected later": entry.reply and entry.correction}
    return [f"{label}: {text}" for label, text in labelled.items() if text]


def turn_markdown(item: InTurn) -> str:
    """To follow the item's own text."""
    lines = turn_lines(item)
    return "\nIn its turn:\n" + fence("\n".join(lines)) if lines else ""


def heading(number: int, item: _Described) -> str:
    title = f" {span(item.title)}" if item.title and item.title != item.id else ""
    details = [*([] if place(item) == item.id else [place(item)]), *facts(item)]
    return f"## {number}. {span(item.id)}{title}\n{span(', '.join(details))}"


def entry_markdown(number: int, entry: PackEntry) -> str:
    cut = " (cut short)" if entry.truncated else ""
    return f"{heading(number, entry)}\nWhy: {span(entry.reason)}{cut}\n{fence(entry.text)}{turn_markdown(entry)}"
