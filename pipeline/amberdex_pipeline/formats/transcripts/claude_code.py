"""Claude Code transcripts."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from amberdex._core.agents.known import ClaudeCode
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.formats.document import Bookmark
from amberdex_pipeline.formats.source_file import READ_ERRORS, SourceFile, Unreadable
from amberdex_pipeline.formats.transcripts.calls import tool_call
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Compaction,
    Event,
    Place,
    Start,
    SubagentReport,
)
from amberdex_pipeline.formats.transcripts.names import claude_code_name
from amberdex_pipeline.formats.transcripts.transcript import (
    Transcript,
    branch_named,
    texts,
    without_wrappers,
)
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.directories import Workplace

_SPOKEN = ("user", "assistant", "system", "attachment")
_BOOKKEEPING = frozenset(
    "summary progress file-history-snapshot queue-operation last-prompt permission-mode mode agent-name pr-link "
    "custom-title ai-title worktree-state relocated bridge-session atis-latch frame-link tag tools-used "
    "call-started cost-state api-request api-request-route api-request-shape api-request-blob".split()
)
_HEADLESS_ENTRYPOINT = re.compile("sdk-.*|mcp|claude-code-github-action")
_ANSWERS = re.compile(r"^[^\n:]{0,60}answered[^\n:]{0,30}:\s*|\.? You can now continue[^\n]{0,60}$")
_REFUSAL, _REASON = "The user doesn't want to proceed", "the user said:"
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\b")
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
_SUMMARY = "This session is being continued"
_GENERATED = ("[Request interrupted", _SUMMARY, "Caveat: The messages below were")


def detects(file: SourceFile) -> bool:
    return any(map(_is_own_line, file.sample))


def _is_own_line(line: Fields) -> bool:
    if line.get("type") in ("user", "assistant") and "content" in line.child("message"):
        return True
    has_own_key = not line.raw.keys().isdisjoint(("sessionId", "leafUuid", "parentUuid", "isSnapshotUpdate"))
    return has_own_key and "type" in line and "text" not in line and "content" not in line


def read(file: SourceFile) -> Iterator[Event]:
    transcript = Transcript(file, ClaudeCode.tools)
    file.workplace.encoded_directory = _encoded_directory(file)
    conversation, titles = transcript.conversation, file.bookmark.titles
    yield Start(conversation)
    for number, (line, entry) in transcript.lines():
        entry_type = entry.string("type")
        _note_workplace(entry, file.workplace)
        if entry_type in _SPOKEN:
            conversation.session = entry.string("sessionId") or conversation.session
            transcript.subagent = entry.get("isSidechain") is True or "subagents" in file.folders[-3:]
            if entrypoint := entry.string("entrypoint"):  # a person may resume what a script began
                file.bookmark.headless = bool(_HEADLESS_ENTRYPOINT.fullmatch(entrypoint))
            if "gitBranch" in entry:
                file.bookmark.branch = branch_named(entry.string("gitBranch"))
            transcript.at(entry.get("timestamp"))
            key = entry.string("uuid")
            original = (key, entry.get("timestamp")) if key else (file.relative, number)
            yield from _events(transcript, transcript.place(key or number, line, original), entry)
        elif entry_type in _BOOKKEEPING:
            titles[entry_type] = entry.string("customTitle", "aiTitle")
        else:
            transcript.unknown(entry_type, entry.child("message"))
    conversation.title = claude_code_name(file, titles.get("custom-title")) or titles.get("ai-title")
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
    return next((folder.name for folder in file.path.parents[:5] if ClaudeCode.is_project(folder)), "")


def _note_workplace(entry: Fields, workplace: Workplace) -> None:
    """The first directory counts: an agent that changes into another stays in its project."""
    if not workplace.directory and (directory := entry.string("cwd")):
        workplace.directory = directory
        workplace.in_repository = bool(branch_named(entry.string("gitBranch")))
    if entered := entry.get("worktreeSession"):
        tree, origin = (Fields(entered).string(key) for key in ("worktreePath", "originalCwd"))
        if tree and origin:
            workplace.worktrees[tree] = origin


def _directory(file: SourceFile) -> str | None:
    return next(filter(None, (entry.string("cwd") for _, entry in islice(file.objects(quietly=True), 200))), None)


def _events(transcript: Transcript, place: Place, entry: Fields) -> Iterator[Event]:
    message = entry.child("message")
    blocks = message.children("content")
    if entry.get("type") != "assistant":
        written = "\n".join(texts(message.get("content") or entry.child("attachment").get("prompt")))
        if written and entry.get("isMeta") is not True:
            yield from transcript.prompted(place, _predecessor(entry, transcript.bookmark))
        yield from _handed_over(place, entry, written)
    elif entry.string("parentUuid"):
        transcript.bookmark.is_chained = True
    yield from _calls(transcript, place, entry, blocks)
    yield from transcript.said(place, *_speech(entry, message.get("content"), blocks, transcript.bookmark.questions))
    if transcript.file.source.tools:
        yield from transcript.said(place._replace(key=f"{place.key}:tool"), "tool", "\n".join(_tool_texts(blocks)))


def _predecessor(entry: Fields, bookmark: Bookmark) -> str | None:
    """A prompt without one replaces a lone first turn. After more turns it may as well be a broken chain."""
    may_open = not bookmark.prompts or (bookmark.is_chained and len(bookmark.prompts) == 1)
    return entry.string("parentUuid") or ("start" if may_open and "parentUuid" in entry.raw else None)


def _handed_over(place: Place, entry: Fields, text: str) -> Iterator[Event]:
    """What reaches the agent as if the user had said it: a summary, or the report of a sub-agent in the background."""
    if entry.get("isCompactSummary") is True or text.startswith(_SUMMARY):
        yield Compaction(place, text)
    elif text.lstrip().startswith("<task-notification>"):
        for notification in text.split("<task-notification>"):
            if report := notification.partition("<result>")[2].rpartition("</result>")[0].strip():
                yield SubagentReport(place, report)


def _speech(entry: Fields, content: object, blocks: list[Fields], questions: set[str | None]) -> tuple[str, str]:
    """The role and the text. `questions` collects the ids of the calls that ask the user something."""
    entry_type = entry.string("type")
    if entry.get("isMeta") is True or entry.get("isCompactSummary") is True or entry.get("isApiErrorMessage") is True:
        return "", ""
    if entry_type == "assistant":
        return "assistant", "\n".join([*texts(content), *_questions(blocks, questions)])
    if entry_type == "user":
        return "user", "\n".join([_typed(content), *_answers(entry, blocks, questions)])
    if entry_type == "system" and entry.get("subtype") != "compact_boundary":
        return "system", _typed(entry.get("content"))
    if entry.child("attachment").get("type") == "queued_command":
        return "user", _typed(entry.child("attachment").get("prompt"))
    return "", ""


def _tool_texts(blocks: list[Fields]) -> Iterator[str]:
    for block in blocks:
        if block.get("type") == "tool_use":
            yield tool_call(block.get("name"), block.get("input"))
        elif block.get("type") == "tool_result":
            yield _typed(block.get("content"))


def _calls(transcript: Transcript, place: Place, entry: Fields, blocks: list[Fields]) -> Iterator[Event]:
    errors = 0
    for block in blocks:
        if block.get("type") == "tool_use":
            yield from transcript.calls.made(place, block.string("id"), block.get("name"), block.child("input"))
        elif block.get("type") == "tool_result":
            output, result = "\n".join(texts(block.get("content"))), entry.child("toolUseResult")
            failed = block.get("is_error") is True or output.startswith(_REFUSAL)
            is_still_running = bool(result.get("isAsync") or result.get("backgroundTaskId"))
            call = transcript.calls.close(block.string("tool_use_id"))
            # The block has a sub-agent's id and costs after its report.
            report = "" if is_still_running else "\n".join(texts(result.get("content"))) or output
            yield from call.ended(place, report, failed=failed)
            if call.command and not failed:
                yield Command(place, call.command, _typed(output), None if is_still_running else False)
            elif call.command and not _NOT_RUN.match(output):
                code = int(stated[1]) if (stated := _EXIT_CODE.match(output)) else None
                own_place = place._replace(key=f"{place.key}:error{errors or ''}")
                yield Command(own_place, call.command, _typed(output), True, code)
                errors += 1


def _questions(blocks: list[Fields], questions: set[str | None]) -> Iterator[str]:
    for block in blocks:
        if block.get("name") == "AskUserQuestion":
            questions.add(block.string("id"))
            for question in block.child("input").children("questions"):
                yield question.string("question") or ""
                for option in question.children("options"):
                    yield "- " + ": ".join(filter(None, (option.string("label"), option.string("description"))))


def _answers(entry: Fields, blocks: list[Fields], questions: set[str | None]) -> Iterator[str]:
    """The user's words in a tool's result: answers to questions, and the reason for refusing a call."""
    result = entry.child("toolUseResult")
    for block in blocks:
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
