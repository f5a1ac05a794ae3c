"""What the readers tell of a conversation, also where no document is made of it."""

import json
import marshal
from contextlib import closing

import pytest

import cursor_store
import opencode_store
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Source
from amberdex_pipeline.formats import READERS, format_of
from amberdex_pipeline.formats.document import Bookmark
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.events import (
    Command,
    Compaction,
    Edit,
    Failed,
    Message,
    Plan,
    Read,
    Start,
    SubagentReport,
    Undo,
)
from more_transcripts import copilot, copilot_call, cursor, gemini, gemini_call, gemini_header, qwen, qwen_call
from stores import database
from support import jsonl, write
from transcripts import TIME, claude, codex, item

ASKED, REPLIED, READ, EDITED = "user: Why cold?", "assistant: No gas.", "read a.py", "edit b.py: x = 2"
WORKED, BROKE = "$ ls: fine, worked", "$ make: no rule, failed 2"
PLANNED, LISTED, REPORTED, COMPACTED = (
    "plan: Relight",
    "checklist: - Relight",
    "report: Valve shut",
    "compaction: Recap",
)
EDIT = {"old_string": "x = 1", "new_string": "x = 2"}
PATCH = "*** Begin Patch\n*** Update File: b.py\n+x = 2\n*** End Patch"
TODOS = [{"content": "Relight", "status": "pending"}]


def claude_call(id, name, output="", is_error=False, result=None, **arguments):
    answer = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}
    return [
        claude(id, "assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}]),
        claude(f"{id}r", "user", [answer], toolUseResult=result, parentUuid="one-parent"),
    ]


def codex_call(id, name, output="", **arguments):
    return [
        codex("response_item", type="function_call", call_id=id, name=name, arguments=json.dumps(arguments)),
        codex("response_item", type="function_call_output", call_id=id, output=output),
    ]


def pi_entry(id, role, content, after=None, **more):
    return {"type": "message", "id": id, "parentId": after, "message": {"role": role, "content": content, **more}}


def pi_call(id, name, output="", is_error=False, **arguments):
    return [
        pi_entry(id, "assistant", [{"type": "toolCall", "id": id, "name": name, "arguments": arguments}]),
        pi_entry(f"{id}r", "toolResult", output, toolCallId=id, isError=is_error),
    ]


SESSIONS = {
    "claude-code": (
        [
            claude("1", "user", "Why cold?", parentUuid="0", gitBranch="glaze"),
            *claude_call("a", "Read", file_path="a.py"),
            *claude_call("b", "Edit", file_path="b.py", **EDIT),
            *claude_call("c", "Bash", "fine", command="ls"),
            *claude_call("d", "Bash", "Exit code 2\nno rule", is_error=True, command="make"),
            *claude_call("e", "Bash", "The user doesn't want to proceed.", is_error=True, command="rm a"),
            *claude_call("f", "ExitPlanMode", plan="Relight"),
            *claude_call("g", "TodoWrite", todos=TODOS),
            *claude_call(
                "h", "Task", "Valve shut\nagentId: 1", result={"content": [{"type": "text", "text": "Valve shut"}]}
            ),
            *claude_call("i", "Agent", "Launched", result={"isAsync": True}),
            claude("2", "user", "<task-notification>\n<result>Valve shut</result>\n</task-notification>"),
            claude("3", "user", "Recap", isCompactSummary=True),
            claude("4", "user", "Open it", parentUuid="3"),
            claude("5", "user", "Wider", parentUuid="4"),
            claude("6", "user", "Leave it", parentUuid="3"),
        ],
        [
            *(ASKED, READ, EDITED, WORKED, "failed", "$ make: Exit code 2\nno rule, failed 2", "failed"),
            *(PLANNED, LISTED, REPORTED, REPORTED, COMPACTED),
            *("user: Open it", "user: Wider", "undo 4", "user: Leave it"),
        ],
    ),
    "codex": (
        [
            codex("session_meta", id="s", cwd="/src/kiln", git={"branch": "glaze"}),
            codex("response_item", **item("user", "Why cold?")),
            codex("response_item", **item("user", "Open it")),
            codex("response_item", **item("user", "Wider")),
            codex("event_msg", type="thread_rolled_back", num_turns=2),
            *codex_call("a", "shell", "Exit code: 0\nOutput:\nbody", command=["bash", "-lc", "cat a.py"]),
            *codex_call("b", "apply_patch", input=PATCH),
            codex("event_msg", type="exec_command_end", command=["make"], exit_code=2, aggregated_output="no rule"),
            codex("event_msg", type="item_completed", item={"type": "Plan", "text": "Relight"}),
            *codex_call("c", "update_plan", plan=[{"step": "Relight"}]),
            codex(
                "response_item",
                **item(
                    "user", '<subagent_notification>\n{"status": {"completed": "Valve shut"}}\n</subagent_notification>'
                ),
            ),
            codex("event_msg", type="collab_close_end", status={"completed": "Valve shut"}),
            codex("event_msg", type="collab_waiting_end", agent_statuses=[{"status": {"completed": "Tank full"}}]),
            codex("compacted", message="Recap"),
        ],
        [
            *(
                ASKED,
                "user: Open it",
                "user: Wider",
                "undo 3",
                READ,
                "$ cat a.py: Exit code: 0\nOutput:\nbody, worked 0",
            ),
            *(EDITED, BROKE, PLANNED, LISTED, REPORTED, "report: Tank full", COMPACTED),
        ],
    ),
    "copilot": (
        [
            copilot("0", "session.start", sessionId="s", context={"cwd": "/src/kiln", "branch": "glaze"}),
            copilot("1", "user.message", content="Why cold?"),
            *copilot_call("a", "view", {"path": "a.py"}),
            *copilot_call("b", "apply_patch", PATCH),
            *copilot_call("c", "bash", {"command": "ls"}, "fine\n<exited with exit code 0>"),
            *copilot_call("d", "bash", {"command": "make"}, "no rule\n<exited with exit code 2>"),
            *copilot_call("e", "exit_plan_mode", {"summary": "Relight"}),
            *copilot_call("f", "update_todo", {"todos": "- Relight"}),
            *copilot_call("g", "task", {}, "Valve shut"),
            copilot("2", "session.compaction_complete", success=True, summaryContent="Recap"),
        ],
        [ASKED, READ, EDITED, f"{WORKED} 0", BROKE, PLANNED, LISTED, REPORTED, COMPACTED],
    ),
    "cursor": (
        [
            cursor("user", "<user_query>Why cold?</user_query>"),
            cursor("assistant", "No gas.", Read={"path": "a.py"}, ApplyPatch=PATCH, Shell={"command": "ls"}),
            cursor("assistant", "", CreatePlan={"plan": "Relight"}, TodoWrite={"todos": TODOS}),
        ],
        [ASKED, REPLIED, READ, EDITED, "$ ls: , not known", PLANNED, LISTED],
    ),
    "gemini": (
        [
            gemini_header(),
            gemini("1", "user", "Why cold?"),
            gemini("2", "user", "Open it"),
            {"$rewindTo": "2"},
            gemini(
                "3",
                "gemini",
                "No gas.",
                gemini_call("read_file", file_path="a.py"),
                gemini_call("replace", file_path="b.py", **EDIT),
                gemini_call("run_shell_command", "fine", command="ls"),
                gemini_call("run_shell_command", "Output: no rule\nExit Code: 2", command="make"),
                gemini_call("run_shell_command", status="cancelled", command="rm a"),
                gemini_call("write_todos", todos=[{"description": "Relight"}]),
                gemini_call("invoke_agent", "Valve shut"),
            ),
            gemini("4", "user", "<state_snapshot>Recap"),
        ],
        [
            ASKED,
            "undo 2",
            REPLIED,
            READ,
            EDITED,
            WORKED,
            BROKE,
            "failed",
            LISTED,
            REPORTED,
            "compaction: <state_snapshot>Recap",
        ],
    ),
    "pi": (
        [
            {"type": "session", "version": 3, "id": "s", "timestamp": TIME, "cwd": "/src/kiln"},
            pi_entry("1", "user", "Why cold?"),
            *pi_call("a", "read", path="@a.py"),
            *pi_call("b", "edit", path="b.py", edits=[{"oldText": "x = 1", "newText": "x = 2"}]),
            *pi_call("c", "bash", "fine", command="ls"),
            pi_entry("d", "bashExecution", None, command="make", output="no rule", exitCode=2),
            pi_entry("e", "bashExecution", None, command="env", exitCode=0, excludeFromContext=True),
            *pi_call("f", "subagent", "Valve shut"),
            {"type": "compaction", "id": "2", "summary": "Recap"},
            pi_entry("3", "user", "Open it", after="2"),
            {"type": "branch_summary", "id": "4", "parentId": "2", "summary": "Tried the valve"},
        ],
        [ASKED, READ, EDITED, WORKED, BROKE, REPORTED, COMPACTED, "user: Open it", "undo 3"],
    ),
    "qwen": (
        [
            qwen("1", "user", "Why cold?", gitBranch="glaze"),
            *qwen_call("a", "read_file", file_path="a.py"),
            *qwen_call("b", "edit", file_path="b.py", **EDIT),
            *qwen_call("c", "run_shell_command", "Output: fine\nExit Code: 0", command="ls"),
            *qwen_call("d", "exit_plan_mode", plan="Relight"),
            *qwen_call("e", "agent", "Valve shut"),
            qwen(
                "2",
                "system",
                subtype="chat_compression",
                systemPayload={"compressedHistory": [{"parts": [{"text": "Recap"}]}]},
            ),
            qwen("3", "user", "Open it", parentUuid="2"),
            qwen("4", "system", subtype="rewind", parentUuid="2"),
        ],
        [ASKED, READ, EDITED, f"{WORKED} 0", PLANNED, REPORTED, COMPACTED, "user: Open it", "undo 3"],
    ),
}


def opened(path, **state):
    return SourceFile(path, path.name, Source(path.parent), Report(), **state)


def events_of(file):
    start, *events = READERS[format_of(file)].events(file)
    assert start == Start(file.conversation)
    assert not file.report.skipped
    return events


def told(event):
    match event:
        case Message():
            return f"{event.role}: {event.text}"
        case Command():
            ending = {True: "failed", False: "worked", None: "not known"}[event.failed]
            code = "" if event.exit_code is None else f" {event.exit_code}"
            return f"$ {event.text}: {event.output.strip()}, {ending}{code}"
        case Read():
            return f"read {event.path}"
        case Edit():
            return f"edit {event.path}: {event.written}"
        case Plan():
            return f"{'checklist' if event.is_checklist else 'plan'}: {event.text}"
        case Failed():
            return "failed"
        case SubagentReport():
            return f"report: {event.text}"
        case Compaction():
            return f"compaction: {event.summary}"
        case Undo():
            return f"undo {event.since}"


def transcript(folder, lines):
    return write(folder, {"s.jsonl": lines}) / "s.jsonl"


@pytest.mark.parametrize("agent", SESSIONS)
def test_a_transcript_tells_what_happened(tmp_path, agent):
    lines, expected = SESSIONS[agent]
    file = opened(transcript(tmp_path, lines))
    assert format_of(file) == agent
    events = events_of(file)
    assert list(map(told, events)) == expected
    assert {event.place.branch for event in events} == {"glaze" if "glaze" in jsonl(lines) else None}


def stored(file):
    """The file once more, with the bookmark that a later reading gets."""
    bookmark = Bookmark(**marshal.loads(marshal.dumps(vars(file.bookmark))))
    bookmark.offset = file.path.stat().st_size
    return opened(file.path, bookmark=bookmark, conversation=file.conversation)


@pytest.mark.parametrize("agent", ["claude-code", "codex", "copilot", "pi", "qwen"])
def test_going_on_from_any_line_tells_the_same(tmp_path, agent):
    lines, _ = SESSIONS[agent]
    whole = events_of(opened(transcript(tmp_path, lines)))
    for cut in range(2, len(lines)):
        file = opened(transcript(tmp_path, lines[:cut]))
        before = events_of(file)
        assert file.bookmark.is_usable
        grown = stored(file)
        transcript(tmp_path, lines)
        assert before + events_of(grown) == whole


def test_a_bookmark_holds_no_secret_of_a_running_command(tmp_path):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    call, _ = claude_call("a", "Bash", command=f"deploy --token {token} <private>my salary</private>")
    file = opened(transcript(tmp_path, [claude("1", "user", "Ship it"), call]))
    events_of(file)
    kept = repr(file.bookmark)
    assert "deploy" in kept and token not in kept and "salary" not in kept


def test_a_refused_plan_is_taken_back(tmp_path):
    refused = claude_call("a", "ExitPlanMode", "The user doesn't want to proceed.", plan="Relight")
    _, plan, failed = events_of(opened(transcript(tmp_path, [claude("1", "user", "Plan it"), *refused])))
    assert (told(plan), told(failed), failed.call) == (PLANNED, "failed", plan.call)


def test_opencodes_database_tells_what_happened(tmp_path):
    path, tool = tmp_path / "opencode.db", opencode_store.tool
    with closing(database(path, opencode_store.SCHEMA)) as store:
        opencode_store.session(store, "a", "/src/kiln")
        opencode_store.say(store, "a", 1, "user", "Why cold?")
        calls = (
            tool("read", filePath="a.py"),
            tool("apply_patch", patchText=PATCH),
            tool("bash", output="fine", command="ls"),
            tool("bash", output="no rule", exit=2, command="make"),
            tool("todowrite", todos=TODOS),
            tool("task", output="Valve shut"),
        )
        opencode_store.say(store, "a", 2, "assistant", *calls)
        opencode_store.say(store, "a", 3, "assistant", "Recap", summary=True)
        store.executescript("""ALTER TABLE session ADD revert; UPDATE session SET revert = '{"messageID": "a_m1"}'""")
    expected = [ASKED, READ, EDITED, f"{WORKED} 0", BROKE, LISTED, REPORTED, COMPACTED, "undo a_m1"]
    assert list(map(told, events_of(opened(path)))) == expected


def test_cursors_database_tells_what_happened(tmp_path):
    path, call = tmp_path / "state.vscdb", cursor_store.call
    calls = (
        call("read_file_v2", targetFile="a.py"),
        call("search_replace", filePath="b.py", **EDIT),
        call("run_terminal_cmd", {"output": "fine"}, command="ls"),
        call("run_terminal_cmd", {"output": "no rule", "exitCode": 2}, command="make"),
        call("run_terminal_cmd", {"rejected": True}, command="rm a"),
        call("create_plan", plan="Relight"),
    )
    with closing(database(path, cursor_store.SCHEMA)) as store:
        cursor_store.chat(store, "a", "Why cold?", *calls)
    assert list(map(told, events_of(opened(path)))) == [ASKED, READ, EDITED, WORKED, BROKE, "failed", PLANNED]
