"""Claude Code transcripts."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from amberdex_pipeline.common.report import Report
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.transcript import Transcript, texts, tool_call, without_wrappers
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.directories import Workplace

_SPOKEN = ("user", "assistant", "system", "attachment")
_BOOKKEEPING = frozenset(
    "summary progress file-history-snapshot queue-operation last-prompt permission-mode mode agent-name pr-link "
    "custom-title ai-title worktree-state relocated bridge-session atis-latch frame-link tag".split()
)
_HEADLESS_ENTRYPOINT = re.compile("sdk-.*|mcp|claude-code-github-action")
_ENCODED_DIRECTORY = re.compile(r"-|[A-Za-z]--")
_ANSWERS = re.compile(r"^[^\n:]{0,60}answered[^\n:]{0,30}:\s*|\.? You can now continue[^\n]{0,60}$")
_REFUSAL, _REASON = "The user doesn't want to proceed", "the user said:"
_SHELLS = ("Bash", "PowerShell")
_NOT_RUN = re.compile(
    r"The user doesn't want to|Claude requested permissions|Permission (?:to use|for this)|<tool_use_error>"
    r"|\[Request interrupted|This (?:Bash )?command (?:requires approval|contains multiple)|PreToolUse:"
)
_WRAPPER = re.compile(
    r"<(command-name|command-message|local-command-stdout|local-command-stderr|local-command-caveat|bash-input"
    r"|bash-stdout|bash-stderr|system-reminder|task-notification|ide_opened_file|ide_selection|persisted-output"
    r"|user-prompt-submit-hook)(?: [^<>]{0,200})?>"
)
_TYPED_BY_HAND = re.compile(r"</?command-args>")
_GENERATED = ("[Request interrupted", "This session is being continued", "Caveat: The messages below were")


def detects(file: SourceFile) -> bool:
    return any(map(_is_own_line, file.sample))


def _is_own_line(line: Fields) -> bool:
    if line.get("type") in ("user", "assistant") and "content" in line.child("message"):
        return True
    has_own_key = not line.raw.keys().isdisjoint(("sessionId", "leafUuid", "parentUuid", "isSnapshotUpdate"))
    return has_own_key and "type" in line and "text" not in line and "content" not in line


def read(file: SourceFile) -> Iterator[Document]:
    transcript = Transcript(file)
    file.workplace.encoded_directory = _encoded_directory(file)
    conversation, titles = transcript.conversation, file.bookmark.titles
    questions = file.bookmark.questions
    for number, (line, entry) in transcript.numbered(file.objects()):
        entry_type = entry.string("type")
        _note_workplace(entry, file.workplace)
        if entry_type in _SPOKEN:
            conversation.session = entry.string("sessionId") or conversation.session
            transcript.subagent = entry.get("isSidechain") is True or "subagents" in file.folders[-3:]
            if entrypoint := entry.string("entrypoint"):  # a person may resume what a script began
                file.bookmark.headless = bool(_HEADLESS_ENTRYPOINT.fullmatch(entrypoint))
            transcript.at(entry.get("timestamp"))
            key = entry.string("uuid")
            original = (key, entry.get("timestamp")) if key else (file.relative, number)
            for place, (command, output) in enumerate(_note_calls(transcript, entry.child("message"))):
                yield from transcript.failure(f"{key or number}:error{place or ''}", output, line, command, original)
            for suffix, role, text in _parts(entry, entry_type, questions, file.source.tools):
                yield from transcript.message(f"{key or number}{suffix}", role, text, line, original)
        elif entry_type in _BOOKKEEPING:
            titles[entry_type] = entry.string("customTitle", "aiTitle")
        else:
            transcript.unknown(entry_type, entry.child("message"))
    conversation.title = titles.get("custom-title") or titles.get("ai-title")
    transcript.finish(has_known_lines=bool(titles))


def locate_memory(file: SourceFile) -> None:
    """A project's automatic memory lies beside its transcripts, and shares their project even after they are gone."""
    project = file.path.parent.parent
    is_own_source = not project.is_relative_to(os.path.realpath(file.source.path))
    if file.folders[-1] != "memory" or (file.source.scope and is_own_source):
        return
    if project.parent.name == "projects":
        file.workplace.encoded_directory = _encoded_directory(file)
    for path in sorted(file.neighbour(project).glob("*.jsonl")):
        try:
            if path.is_file() and (directory := _directory(SourceFile(path, path.name, file.source, Report()))):
                file.workplace.directory = directory
                return
        except (*READ_ERRORS, Unreadable):
            continue  # reported when the transcript itself is read


def _encoded_directory(file: SourceFile) -> str:
    return next((folder.name for folder in file.path.parents[:5] if _ENCODED_DIRECTORY.match(folder.name)), "")


def _note_workplace(entry: Fields, workplace: Workplace) -> None:
    """The first directory counts: an agent that changes into another stays in its project."""
    if not workplace.directory and (directory := entry.string("cwd")):
        workplace.directory = directory
        workplace.in_repository = entry.string("gitBranch") not in (None, "HEAD")
    if entered := entry.get("worktreeSession"):
        tree, origin = (Fields(entered).string(key) for key in ("worktreePath", "originalCwd"))
        if tree and origin:
            workplace.worktrees[tree] = origin


def _directory(file: SourceFile) -> str | None:
    return next(filter(None, (entry.string("cwd") for _, entry in islice(file.objects(quietly=True), 200))), None)


def _parts(entry: Fields, entry_type: str, questions: set[str | None], tools: bool) -> Iterator[tuple[str, str, str]]:
    """`questions` collects the ids of the calls that ask the user something."""
    message = entry.child("message")
    if not any(entry.get(flag) is True for flag in ("isMeta", "isCompactSummary", "isApiErrorMessage")):
        if entry_type == "assistant":
            yield "", "assistant", "\n".join([*texts(message.get("content")), *_questions(message, questions)])
        elif entry_type == "user":
            yield "", "user", "\n".join([_typed(message.get("content")), *_answers(entry, questions)])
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


def _note_calls(transcript: Transcript, message: Fields) -> list[tuple[str, str]]:
    """Notes the files that are read and edited. Returns the commands that failed, each with its output."""
    failures = []
    for block in message.children("content"):
        if block.get("type") == "tool_use":
            name, given = block.get("name"), block.child("input")
            path = given.get("file_path", "notebook_path")
            with transcript.call(block.string("id"), given.string("command") if name in _SHELLS else None):
                if name in ("Read", "NotebookRead"):
                    transcript.read_file(path)
                elif name in ("Edit", "MultiEdit", "Write", "NotebookEdit"):
                    for edit in given.children("edits") or [given]:
                        written = edit.get("new_string", "content", "new_source")
                        transcript.edited_file(path, written, edit.get("old_string"))
        elif block.get("type") == "tool_result":
            output = "\n".join(texts(block.get("content")))
            failed = block.get("is_error") is True or output.startswith(_REFUSAL)
            command = transcript.answered(block.string("tool_use_id"), failed=failed)
            if failed and command and not _NOT_RUN.match(output):
                failures.append((command, _typed(output)))
    return failures


def _questions(message: Fields, questions: set[str | None]) -> Iterator[str]:
    for block in message.children("content"):
        if block.get("name") == "AskUserQuestion":
            questions.add(block.string("id"))
            for question in block.child("input").children("questions"):
                yield question.string("question") or ""
                for option in question.children("options"):
                    yield "- " + ": ".join(filter(None, (option.string("label"), option.string("description"))))


def _answers(entry: Fields, questions: set[str | None]) -> Iterator[str]:
    """The user's words in a tool's result: answers to questions, and the reason for refusing a call."""
    result = entry.child("toolUseResult")
    for block in entry.child("message").children("content"):
        if block.get("type") != "tool_result":
            continue
        is_answer = block.string("tool_use_id") in questions and not block.get("is_error")
        text = "\n".join(texts(block.get("content")))
        if (is_answer or "questions" in result) and result.child("answers").raw:
            for question, answer in result.child("answers").raw.items():
                yield f"{question} {', '.join(texts(answer))}"
            notes = (Fields(note).string("notes") for note in result.child("annotations").raw.values())
            yield from filter(None, notes)
        elif is_answer:
            yield _ANSWERS.sub("", _typed(text))
        elif text.startswith(_REFUSAL):
            yield _typed(text.partition(_REASON)[2])


def _typed(content: object) -> str:
    """What the person wrote, without what the harness wrapped around it."""
    stripped = (_TYPED_BY_HAND.sub("", without_wrappers(text, _WRAPPER)).strip() for text in texts(content))
    return "\n".join(text for text in stripped if text and not text.startswith(_GENERATED))
