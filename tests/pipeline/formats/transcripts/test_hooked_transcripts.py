"""Transcripts as the agents write them while amberdex's hook adds text, and as their newest versions do."""

import html
from contextlib import closing

import pytest

import opencode_store
from amberdex._moments.text import framed
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats import READERS, format_of
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.events import Command, Compaction, Message, Read
from amberdex_pipeline.formats.transcripts.messages import documents_from
from more_transcripts import copilot, copilot_call, copilot_start, gemini, gemini_call, gemini_header, qwen, qwen_call
from stores import database
from support import write
from transcripts import claude, codex, item, pi

ASKED, ERROR = "Why cold?", "make: no rule for kiln"
# With what each reader looks for in a command's own output.
RECALLED = framed(["0a1b2c3d"], ["```text\nOSError: quince\nExit Code: 0\n<exited with exit code 0>\n```"])
IN_GEMINI = f"<hook_context>{html.escape(RECALLED, quote=False)}</hook_context>"
MAKE = {"command": "make"}


def in_pi():
    call = [{"type": "toolCall", "id": "a", "name": "bash", "arguments": MAKE}]
    result = [{"type": "text", "text": text} for text in (f"{ERROR}\n\nCommand exited with code 2", RECALLED)]
    lines = pi("s", ("user", ASKED), ("assistant", call), ("toolResult", result))
    lines[-1]["message"] |= {"toolCallId": "a", "isError": True}
    return [*lines, {"type": "custom_message", "customType": "amberdex", "content": RECALLED}]


def in_claude_code():
    result = {"type": "tool_result", "tool_use_id": "a", "content": f"Exit code 2\n{ERROR}", "is_error": True}
    added = {"type": "hook_additional_context", "content": [RECALLED]}
    return [
        claude("1", "user", ASKED),
        claude("2", "assistant", [{"type": "tool_use", "id": "a", "name": "Bash", "input": MAKE}]),
        claude("3", "user", [result]),
        {"type": "attachment", "uuid": "4", "sessionId": "s", "attachment": added},
        {"type": "api-request-blob", "sessionId": "s", "message": {"role": "user", "content": RECALLED}},
    ]


def in_copilot(output, **more):
    call, result = copilot_call("a", "bash", MAKE, output)
    result["data"] |= more
    return [copilot_start(), copilot("1", "user.message", content=ASKED), call, result]


SHELL_OF_GEMINI = f"<untrusted_context>\nOutput: {ERROR}\nExit Code: 2\n</untrusted_context>\n\n{IN_GEMINI}"
SHELL_OF_COPILOT = f"{ERROR}\n<shellId: 0 completed with exit code 2>\n\n"
TRANSCRIPTS = {
    "claude-code": in_claude_code(),
    "codex": [
        codex("response_item", **item("user", ASKED)),
        codex("response_item", type="function_call", call_id="a", name="shell", arguments='{"command": "make"}'),
        codex("response_item", type="function_call_output", call_id="a", output=f"Exit code: 2\nOutput:\n{ERROR}"),
        codex("response_item", **item("developer", RECALLED)),
    ],
    "copilot": in_copilot(f"{SHELL_OF_COPILOT}Additional guidance from postToolUse hooks:\n{RECALLED}"),
    "gemini": [
        gemini_header(),
        gemini("1", "user", [{"text": f"{IN_GEMINI}\n\n{ASKED}"}, {"text": IN_GEMINI}]),
        gemini("2", "gemini", "", gemini_call("run_shell_command", SHELL_OF_GEMINI, **MAKE)),
    ],
    "pi": in_pi(),
    "qwen": [
        qwen("1", "user", ASKED),
        *qwen_call("a", "run_shell_command", f"Output: {ERROR}\nExit Code: 2\n\n{RECALLED}", **MAKE),
    ],
}


def saved(folder, lines):
    return write(folder, {"s.jsonl": lines}) / "s.jsonl"


def read(path, **settings):
    """The events, and the documents' texts."""
    file = SourceFile(path, path.name, Source(path.parent, **settings), Report())
    events = list(READERS[format_of(file)].events(file))
    assert not file.report.skipped
    return events, [document.text for document in documents_from(events, file)]


def hooked(agent, folder):
    if agent != "opencode":
        return saved(folder, TRANSCRIPTS[agent])
    with closing(database(folder / "opencode.db", opencode_store.SCHEMA)) as store:
        opencode_store.session(store, "a", "/src/kiln")
        opencode_store.say(store, "a", 1, "user", ASKED, {"type": "text", "text": RECALLED, "synthetic": True})
        call = opencode_store.tool("bash", output=f"{ERROR}\n\n{RECALLED}", exit=2, **MAKE)
        opencode_store.say(store, "a", 2, "assistant", call)
    return folder / "opencode.db"


@pytest.mark.parametrize("agent", [*TRANSCRIPTS, "opencode"])
def test_a_failure_is_indexed_and_what_the_hook_added_is_not(tmp_path, agent):
    path = hooked(agent, tmp_path)
    events, texts = read(path)
    assert texts == [ASKED, f"$ make\n{ERROR}"]
    assert [event.exit_code for event in events if isinstance(event, Command)] == [2]
    in_full = "\n".join(read(path, tools=True)[1])
    assert ERROR in in_full
    assert not [word for word in ("quince", "recalled", "hook") if word in in_full]


def test_a_marker_amid_a_line_is_a_commands_own_output(tmp_path):
    output = "error: expected [amberdex-recalled 0a1b2c3d]\n<exited with exit code 1>"
    assert read(saved(tmp_path, in_copilot(output)))[1][1].endswith("expected [amberdex-recalled 0a1b2c3d]")


@pytest.mark.parametrize(
    ("output", "more"),
    [(f"{SHELL_OF_COPILOT}A linter's hook says hello.", {}), (ERROR, {"shellExecution": {"exitCode": 2}})],
)
def test_copilots_failure_is_known_whatever_its_output_ends_with(tmp_path, output, more):
    assert read(saved(tmp_path, in_copilot(output, **more)))[1] == [ASKED, f"$ make\n{ERROR}"]


def test_codexs_summary_is_no_reply(tmp_path):
    summary = codex("response_item", **item("assistant", "Recap")) | {"metadata": {"compaction_output": True}}
    lines = [codex("response_item", **item("user", ASKED)), summary, codex("compacted", message="Recap")]
    events, _ = read(saved(tmp_path, lines))
    assert [event.text for event in events if isinstance(event, Message)] == [ASKED]
    assert isinstance(events[-1], Compaction)


@pytest.mark.parametrize(
    ("cwd", "folder"),
    [("file:///src/my%20kiln", "/src/my kiln"), ("file:///C:/src/kiln", "C:/src/kiln"), ("/src/100%25", "/src/100%25")],
)
def test_codex_reads_below_a_folder_that_may_be_a_url(tmp_path, cwd, folder):
    shown = {"type": "CommandExecution", "cwd": cwd, "exit_code": 0, "parsed_cmd": [{"type": "read", "path": "a.py"}]}
    lines = [codex("response_item", **item("user", ASKED)), codex("event_msg", type="item_completed", item=shown)]
    events, _ = read(saved(tmp_path, lines))
    assert [event.path for event in events if isinstance(event, Read)] == [f"{folder}/a.py"]
