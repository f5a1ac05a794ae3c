"""Claude Code transcripts."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from amberdex_pipeline.discover.scopes import scope_of_folder
from amberdex_pipeline.document import Document
from amberdex_pipeline.read._file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.read._transcript import Transcript, texts, tool_call
from amberdex_pipeline.read._values import Fields

_SPOKEN = ("user", "assistant", "system", "attachment")
_BOOKKEEPING = frozenset(
    {
        "summary",
        "progress",
        "file-history-snapshot",
        "queue-operation",
        "last-prompt",
        "permission-mode",
        "mode",
    }
    | {"agent-name", "pr-link", "custom-title", "ai-title"}
)
_WRAPPER = re.compile(
    r"<(command-name|command-message|local-command-stdout|local-command-stderr|local-command-caveat|bash-input"
    r"|bash-stdout|bash-stderr|system-reminder|task-notification|ide_opened_file|ide_selection|persisted-output"
    r"|user-prompt-submit-hook)(?: [^<>]{0,200})?>"
)
_TYPED_BY_HAND = re.compile(r"</?command-args>")
_GENERATED = ("[Request interrupted", "This session is being continued", "Caveat: The messages below were")


def detects(file: SourceFile) -> bool:
    return bool(_why_left_out(file)) or any(map(_is_own_line, file.sample))


def _is_own_line(line: Fields) -> bool:
    if line.get("type") in ("user", "assistant") and "content" in line.child("message"):
        return True
    has_own_key = not line.raw.keys().isdisjoint(("sessionId", "leafUuid", "parentUuid", "isSnapshotUpdate"))
    return has_own_key and "type" in line and "text" not in line and "content" not in line


def read(file: SourceFile) -> Iterator[Document]:
    if reason := _why_left_out(file):
        raise Unreadable(reason, fault=False)
    transcript = Transcript(file)
    transcript.started_in(_directory(file))
    conversation, titles = transcript.conversation, {}
    for number, (line, entry) in enumerate(file.objects(), 1):
        entry_type = entry.string("type")
        if entry_type in _SPOKEN:
            conversation.session = entry.string("sessionId") or conversation.session
            transcript.subagent = entry.get("isSidechain") is True or "subagents" in file.folders[-3:]
            transcript.started_in(entry.string("cwd"))
            transcript.at(entry.get("timestamp"))
            key = entry.string("uuid")
            original = (key, entry.get("timestamp")) if key else (file.relative, number)
            for suffix, role, text in _parts(entry, entry_type, file.source.tools):
                yield from transcript.message(f"{key or number}{suffix}", role, text, line, original)
        elif entry_type in _BOOKKEEPING:
            titles[entry_type] = entry.string("customTitle", "aiTitle")
        else:
            transcript.unknown(entry_type)
    conversation.title = titles.get("custom-title") or titles.get("ai-title")
    transcript.finish()


def scope_of_memory(file: SourceFile) -> str | None:
    """A project's automatic memory lies beside its transcripts, and shares their scope."""
    project = file.path.parent.parent
    is_own_source = not project.is_relative_to(os.path.abspath(file.source.path))
    if file.folders[-1] != "memory" or (file.source.scope and is_own_source):
        return None
    for path in sorted(project.glob("*.jsonl")):
        try:
            if path.is_file() and (directory := _directory(replace(file, path=path))):
                return file.scopes.of_directory(directory)
        except (*READ_ERRORS, Unreadable):
            continue  # reported when the transcript itself is read
    is_encoded_directory = project.parent.name == "projects" and re.match(r"-|[A-Za-z]--", project.name)
    return scope_of_folder(project) if is_encoded_directory else None


def _directory(file: SourceFile) -> str | None:
    return next(filter(None, (entry.string("cwd") for _, entry in islice(file.objects(quietly=True), 200))), None)


def _why_left_out(file: SourceFile) -> str | None:
    if file.folders[-1] == "tool-results" and Path(f"{file.path.parent.parent}.jsonl").exists():
        return "saved tool output of Claude Code"
    if file.path.name.endswith(".meta.json") and file.path.name.startswith("agent-"):
        return "settings of a Claude Code sub-agent"
    return None


def _parts(entry: Fields, entry_type: str, tools: bool) -> Iterator[tuple[str, str, str]]:
    message = entry.child("message")
    if not any(entry.get(flag) is True for flag in ("isMeta", "isCompactSummary", "isApiErrorMessage")):
        if entry_type == "assistant":
            yield "", "assistant", "\n".join(texts(message.get("content")))
        elif entry_type == "user":
            yield "", "user", _typed(message.get("content"))
        elif entry_type == "system" and entry.get("subtype") != "compact_boundary":
            yield "", "system", _typed(entry.get("content"))
        elif entry.child("attachment").get("type") == "queued_command":
            yield "", "user", _typed(entry.child("attachment").get("prompt"))
    if tools:
        found = []
        for block in message.children("content"):
            if block.get("type") == "tool_use":
                found.append(tool_call(block.get("name"), block.get("input")))
            elif block.get("type") == "tool_result":
                found.append(_typed(block.get("content")))
        yield ":tool", "tool", "\n".join(found)


def _typed(content: object) -> str:
    """What the person wrote, without what the harness wrapped around it."""
    stripped = (_without_wrappers(text).strip() for text in texts(content))
    return "\n".join(text for text in stripped if text and not text.startswith(_GENERATED))


def _without_wrappers(text: str) -> str:
    kept, position, unclosed = [], 0, set()
    while opening := _WRAPPER.search(text, position):
        closing = f"</{opening[1]}>"
        end = -1 if closing in unclosed else text.find(closing, opening.end())
        if end < 0:  # someone is talking about the tag
            unclosed.add(closing)
        kept.append(text[position : opening.end() if end < 0 else opening.start()])
        position = opening.end() if end < 0 else end + len(closing)
    return _TYPED_BY_HAND.sub("", "".join(kept) + text[position:])
