"""Codex's tool calls: the files that they read and patch, and the commands that fail."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from amberdex_pipeline.formats import lenient_json
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.transcripts.patches import files_in_patch
from amberdex_pipeline.formats.transcripts.transcript import Transcript, texts
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.sources.directories import is_windows_path

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$", re.MULTILINE)
_NOT_DONE = re.compile(
    r"apply_patch verification failed|(?:exec command|patch) rejected|rejected by user|aborted|(?:exec_command )?failed"
    r"|invalid patch|execution error|unsupported call",
    re.IGNORECASE,
)
# Codex has no tool for reading, and shows a file with one of these.
_SHOWS_A_FILE = re.compile(
    r"(?:^|&& |; )(?:cat|nl -ba|sed -n ['\"]?[\d,$]{1,20}p['\"]?|(?:head|tail)(?: -n)?(?: [-+]?\d{1,9})?)"
    r" ['\"]?([\w./@][\w./@-]{0,400})['\"]?(?= \||;| &&|$)"
)


def note_call(transcript: Transcript, item: Fields, number: int, line: int) -> Iterator[Document]:
    """For a response item or an event. Rollouts tell of a call in either, or in both."""
    if item.get("type") == "item_completed":
        item = item.child("item")
    kind, call = item.get("type"), item.string("call_id", "id")
    failed, command, output = False, "", ""
    if kind in _CALLS:
        _called(transcript, item, call)
    elif kind in _OUTPUTS:
        code, output = _result(item.get("output"))
        failed = bool(code)
        command = transcript.answered(call, failed=failed or (code is None and bool(_NOT_DONE.match(output))))
    elif kind in ("exec_command_end", "CommandExecution"):
        is_declined = item.get("status") == "declined"
        failed = item.get("exit_code") not in (0, None) and not is_declined
        transcript.answered(call, failed=failed or is_declined)
        command = _script(item.get("command"))
        output = item.string("aggregated_output", "stderr", "stdout") or ""
        for part in item.children("parsed_cmd"):
            if part.get("type") == "read" and not (failed or is_declined):
                transcript.read_file(_below(item.string("cwd"), part.string("path", "name") or ""))
    elif kind in ("patch_apply_end", "FileChange"):
        is_undone = item.get("success") is False or item.get("status") in ("failed", "declined")
        transcript.answered(call, failed=is_undone)
        if not is_undone:
            _changed(transcript, item.child("changes"))
    if failed and command:
        # A fork gives its replays new numbers and times, and has each error once, as its original has.
        yield from transcript.failure(number, output, line, command, replayed_as="error")


def _called(transcript: Transcript, item: Fields, call: str | None) -> None:
    given = item.get("arguments", "input", "action")
    arguments = lenient_json.nested(given)
    script, folder = _script(arguments.get("cmd", "command")), arguments.string("workdir", "working_directory")
    patch = script if "apply_patch" in script else None
    if str(item.get("name")).endswith("apply_patch"):
        patch = arguments.string("input", "patch") or "\n".join(texts(given))
    with transcript.call(call, "" if patch else script):
        for path, written in files_in_patch(patch or ""):
            transcript.edited_file(_below(folder, path), written)
        if not patch and not script.startswith("cd "):
            for path in _SHOWS_A_FILE.findall(script[:2000]):
                transcript.read_file(_below(folder, path))


def _changed(transcript: Transcript, changes: Fields) -> None:
    for path, raw in changes.raw.items():
        change = Fields(raw)
        diff = (change.string("unified_diff") or "").split("\n")
        added = "\n".join(line[1:] for line in diff if line.startswith("+") and not line.startswith("+++ "))
        if moved_to := change.string("move_path"):
            transcript.edited_file(path)
        transcript.edited_file(moved_to or path, change.get("content") if change.get("type") == "add" else added)


def _script(command: object) -> str:
    words = texts(command)
    if len(words) == 3 and words[1].lower() in ("-lc", "-c", "-command"):
        return words[2]
    if words[:1] == ["apply_patch"]:
        return "\n".join(words)
    return words[0] if len(words) == 1 else shlex.join(words)


def _result(output: object) -> tuple[int | None, str]:
    """The exit code, if the output has one, and its text."""
    text = "\n".join(texts(output))
    wrapped = Fields(lenient_json.parse(text) if text.startswith('{"output"') else None)
    if isinstance(code := wrapped.child("metadata").get("exit_code"), int):
        return code, wrapped.string("output") or ""
    stated = _EXIT_CODE.search(text[:300].partition("\nOutput:")[0])
    return int(stated[1]) if stated else None, text


def _below(folder: str | None, path: str) -> str:
    return posixpath.join(folder, path) if folder and path and not is_windows_path(path) else path
