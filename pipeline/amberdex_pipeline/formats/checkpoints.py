"""What the Entire CLI stores with a commit: for each session, its metadata and its agent's transcript so far."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from amberdex._core.agents.known import AGENT_FORMATS
from amberdex_pipeline.common.decoding import decode
from amberdex_pipeline.formats import READERS, lenient_json
from amberdex_pipeline.formats.git_objects import Blob
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.values import Doubtful, Fields, to_time
from amberdex_pipeline.sources.checkpoint_refs import CHECKPOINT_ID

# A squashed commit has the trailers of all that it replaces, perhaps indented.
_TRAILER = re.compile(rf"^[ \t]*Entire-Checkpoint:[ \t]*({CHECKPOINT_ID})[ \t\r]*$", re.MULTILINE)
# Early versions put the first session at the checkpoint's root, and called its transcript full.log.
_TRANSCRIPT = re.compile(
    r"(?P<shard>\w\w/\w+/)??(?:(?P<session>\d{1,4}/|)full\.(?:jsonl|log)"
    r"|tasks/[\w-]{1,100}/(?P<subagent>agent-[\w-]{1,100})\.jsonl)(?:\.(?P<part>\d{3}))?",
    re.ASCII,
)
# Early versions put the day before the agent's id.
_SESSION = re.compile(r"(?:\d{4}-\d\d-\d\d-)?(\w[\w-]{0,127})", re.ASCII)
# They also left out the line break between two transcripts. No JSON string can hold this.
_RUN_TOGETHER = re.compile(rb'\}\{(?="\w{1,64}":)')


class Stored(NamedTuple):
    """A transcript in a checkpoint, by its blobs' hashes."""

    checkpoint: str
    parts: tuple[str, ...]
    metadata: str | None
    # The name of a sub-agent's transcript, which has no metadata.
    subagent: str | None


class Metadata(NamedTuple):
    session: str
    time: int
    # From the repository's root.
    files: list[str]


@dataclass
class StoredFile(SourceFile):
    """Read from memory, so that no unredacted text gets to the disk."""

    content: bytes = b""

    def _size(self) -> int:
        return len(self.content)

    def _open(self) -> io.BufferedReader:
        return io.BufferedReader(io.BytesIO(self.content))


def checkpoints_named(message: str) -> list[str]:
    return list(dict.fromkeys(_TRAILER.findall(message)))


def stored_in(files: dict[str, str], checkpoint: str) -> Iterator[Stored]:
    """`files` are those of one checkpoint, or with "" those of the branch."""
    found: dict[tuple[str, str | None, str | None, str | None], dict[int, str]] = {}
    for path, blob in sorted(files.items()):
        if not (match := _TRANSCRIPT.fullmatch(path)) or bool(match["shard"]) == bool(checkpoint):
            continue
        shard = match["shard"] or ""
        if re.fullmatch(CHECKPOINT_ID, id := checkpoint or shard.replace("/", "")):
            metadata = None if match["subagent"] else files.get(f"{shard}{match['session']}metadata.json")
            parts = found.setdefault((id, match["session"], metadata, match["subagent"]), {})
            parts.setdefault(int(match["part"] or 0), blob)
    for (id, _, metadata, subagent), parts in found.items():
        name = subagent and f"task-{subagent}"  # which sorts after its parent's id, as its messages must
        yield Stored(id, tuple(parts[number] for number in sorted(parts)), metadata, name)


def metadata_of(content: bytes) -> Metadata:
    """Without a usable session, or time, if it has none."""
    fields = _object(content)
    session, files, time = _SESSION.fullmatch(fields.string("session_id") or ""), fields.get("files_touched"), 0
    with suppress(Doubtful):
        time = to_time(fields.get("created_at")) if fields.get("created_at") else 0
    paths = [path.replace("\\", "/") for path in files if isinstance(path, str)] if isinstance(files, list) else []
    return Metadata(session[1] if session else "", time, paths)


def joined(parts: list[bytes], session: str) -> tuple[bytes, str | None]:
    """Also the format, if it is one that keeps a session in one object. Each part is then such an object."""
    is_one_line = b"\n" not in parts[0].strip()
    first = _object(parts[0]) if is_one_line or parts[0].partition(b"\n")[0].strip() == b"{" else Fields({})
    if not isinstance(first.raw.get("messages"), list):
        return b"\n".join(parts), None
    messages = [message.raw for part in (first, *map(_object, parts[1:])) for message in part.children("messages")]
    whole = {"sessionId": session, "projectHash": ""} | first.raw | {"messages": messages}
    return json.dumps(whole, indent=1).encode(), "opencode" if "info" in first.raw else "gemini"


def with_lines_apart(content: bytes) -> bytes:
    return _RUN_TOGETHER.sub(b"}\n{", content)


def agent_format(file: SourceFile) -> str | None:
    """By the content, since the metadata may name another agent."""
    return next((name for name in AGENT_FORMATS if READERS[name].detects(file)), None)


def starts_with(content: bytes, parts: tuple[Blob, ...]) -> bool:
    """Whether those blobs hold an earlier state of this transcript."""
    view, start = memoryview(content), 0
    for part in parts:
        if not part.has_content(view[start : start + part.size]):
            return False
        start += part.size + 1
    return True


def _object(content: bytes) -> Fields:
    value = lenient_json.parse(decode(content).strip())
    return Fields(value if isinstance(value, dict) else {})
