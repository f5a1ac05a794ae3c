"""What a reader yields."""

import marshal
from dataclasses import dataclass, field
from posixpath import splitext
from typing import Self

from amberdex_pipeline.sources.directories import Workplace

# A file that an agent read or edited: the id of the request that it was working on, the path as its tool call has it
# (empty if the call failed), and the packed marks of the lines written (None if it only read). marshal wants it plain.
Touch = tuple[str, str, str | None]


@dataclass(eq=False)
class Conversation:
    """A transcript file, or one chat of a store. A reader fills it in as it goes; it is complete once the file is read.

    Documents that are no messages have one without a session.
    """

    session: str = ""
    parent: str | None = None
    title: str | None = None
    ended_at: int = 0
    # Whether forks replay with fresh ids and times, so that only kinship tells a replay from a coincidence.
    replays_anew: bool = False
    # A hash of the first two messages, which a resumed session has in common with its original.
    opening: str | None = None
    # Whether another agent started it, and not a person.
    delegated: bool = False
    # Whether it is from a database or an export, which has all of it and so displaces other copies.
    is_whole: bool = False
    # Whether another program wrote it out from the agent's own record, which is fuller and so displaces it.
    is_rendering: bool = False
    workplace: Workplace = field(default_factory=Workplace)
    touches: list[Touch] = field(default_factory=list)
    # The ids of the documents that no longer stand: those of an undone turn, and plans that were refused and replaced.
    withdrawn: list[str] = field(default_factory=list)


@dataclass
class Bookmark:
    """How far a transcript has been read, and what must be known to go on from there."""

    # Whether the reader keeps all that it needs in here.
    is_usable: bool = False
    offset: int = 0
    hash: bytes = b""
    lines: int = 0
    entries: int = 0
    messages: int = 0
    time: int | None = None
    branch: str | None = None
    calls: int = 0
    # The calls that have no result yet, by their ids. See `Call`.
    open_calls: dict[str | None, tuple[int, str, bool]] = field(default_factory=dict)
    # The keys and lines of the prompts that are not undone, in order, each under the id of the entry that it follows.
    prompts: dict[str, tuple[str, int]] = field(default_factory=dict)
    # Whether Claude Code's replies have named the entry before them.
    is_chained: bool = False
    last_entries: list[tuple[str, int]] = field(default_factory=list)
    # The last entries of what was undone, each with its `Undo.since`.
    abandoned_ends: dict[str, str] = field(default_factory=dict)
    subagent: bool = False
    # Whether a program gives the prompts. Its messages rank as a sub-agent's, but the session is its own.
    headless: bool = False
    # Claude Code's titles by their type of line, and the ids of its calls that asked the user something.
    titles: dict[str, str | None] = field(default_factory=dict)
    questions: set[str | None] = field(default_factory=set)
    # How often Codex has had each text, by its hash.
    repeats: dict[str, int] = field(default_factory=dict)

    # The rest is for the step that makes documents of the events.
    first_message: str = ""
    request: str = ""
    # That of a sub-agent, whose lines may lie among its parent's.
    subagent_request: str = ""
    # Where the touches of the latest calls start and end.
    touches_by_call: dict[int, tuple[int, int]] = field(default_factory=dict)
    # Hashes of what is told only once.
    errors: set[str] = field(default_factory=set)
    commands: set[str] = field(default_factory=set)
    plans_and_reports: set[str] = field(default_factory=set)
    steps: set[str] = field(default_factory=set)
    # Hashes of the steps of failed commands that have not worked since.
    failing: set[str] = field(default_factory=set)
    # The key of the last entry that gave a plan, a report or a command, and how many it gave.
    last_work: tuple[str, int] = ("", 0)
    # The last plan's call and id, and the id of one that was refused.
    plan: tuple[int, str] | None = None
    refused_plan: str | None = None
    # The id of the document with a checklist's unfinished steps.
    to_do: str | None = None
    # Each document that stands: its id, line and hash (if it is told only once), and the request in force and the
    # number of touches before it.
    told: list[tuple[str, int, str, str, int]] = field(default_factory=list)
    # The ids that each `Undo.since` withdrew.
    undone: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Document:
    id: str
    text: str
    kind: str
    scope: str | None = None
    archived: bool = False
    # Whether it is the user's own and no part of the project's files, so that `publish` and `bundle` leave it out.
    private: bool = False
    id_ignores_case: bool = False
    title: str | None = None
    path: str | None = None
    # Where `text` starts in the file. If `verbatim`, its lines are the file's own from there on.
    line: int | None = None
    verbatim: bool = False
    # Whether the path says something about the text, and is not merely the file that holds the record.
    named_by_path: bool = False
    language: str | None = None
    tags: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    properties: str | None = None
    status: str | None = None
    updated_at: int | None = None
    references: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    supersedes: list[str] = field(default_factory=list)
    superseded: bool = False
    # Whether it would not be superseded without the private documents.
    superseded_privately: bool = False
    excludes: list[str] = field(default_factory=list)
    source_links: list[str] = field(default_factory=list)
    # See `DocumentRow`.
    location: str | None = None
    edits: dict[str, str] = field(default_factory=dict)
    reads: list[str] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    session: str | None = None
    session_title: str | None = None
    role: str | None = None
    subagent: bool = False
    # Messages of one thread are neighbours; a session has one for each transcript file and inline sub-agent.
    thread: str = ""
    # Equal in a message and in its copies that forks replay.
    replay_key: str | None = None
    # Known only once the documents of its segment are in order.
    opens_conversation: bool = True
    opens_thread: bool = True
    # Whether it is a sub-agent's message that its parent's turn has as a report.
    is_reported: bool = False

    def to_bytes(self) -> bytes:
        # Version 2 has no back-references, so equal documents give equal bytes.
        return marshal.dumps(vars(self), 2)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(*marshal.loads(data).values())  # by name it would take several times as long

    def names(self) -> list[str]:
        """Everything that a link may call this document, in lower case."""
        names = [self.id, *self.aliases]
        if self.kind in ("memory", "note"):
            names.append(self.title or "")
            if self.named_by_path and self.path:
                parts = splitext(self.path)[0].split("/")
                names += ["/".join(parts[start:]) for start in range(len(parts))]
        return list(dict.fromkeys(name.lower() for name in names if name))
