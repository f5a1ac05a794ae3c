"""Gemini CLI, Qwen Code, Copilot CLI and Cursor."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import amberdex
from amberdex_pipeline.build.refresh import refresh
from amberdex_pipeline.common.report import Report
from amberdex_pipeline.config import Config, Source
from amberdex_pipeline.formats import documents_of, format_of
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.index.options import Options
from amberdex_pipeline.project.project import Project
from more_transcripts import (
    copilot,
    copilot_call,
    copilot_start,
    cursor,
    cursor_folder,
    gemini,
    gemini_call,
    gemini_header,
    qwen,
    qwen_call,
)
from support import build_at, everything, jsonl, placed, repository, write

CHAT = ".gemini/tmp/kiln/chats/session-a.jsonl"
QWEN = ".qwen/projects/-src-kiln/chats/q.jsonl"
EVENTS = ".copilot/session-state/c/events.jsonl"
CURSOR = f"{cursor_folder('/src/kiln')}/k/k.jsonl"
FAILED = "Command: make\nDirectory: (root)\nOutput: no rule for glaze\nError: (none)\nExit Code: 2\nSignal: (none)"
EDIT = {"old_string": "heat = 900", "new_string": "temperature = measure(kiln, 1200)"}
REWRITTEN_FILES = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])

# One conversation, as each agent records it.
SESSIONS = {
    CHAT: [
        gemini_header(),
        gemini("0", "user", [{"text": "<session_context>hidden</session_context>"}]),
        gemini("1", "user", [{"text": "Why cold?"}, {"text": "\n--- Content from referenced files ---\nhidden"}]),
        gemini("2", "gemini", "", thoughts=[{"description": "hidden"}]),
        gemini(
            "2",
            "gemini",
            "",
            gemini_call("read_file", "body", file_path="/src/kiln/a.py"),
            gemini_call("replace", file_path="b.py", **EDIT),
            gemini_call("write_file", status="cancelled", file_path="refused.py", content="x"),
            gemini_call("run_shell_command", FAILED, command="make"),
            gemini_call("run_shell_command", "Output: fine\nProcess Group PGID: 1", command="ls"),
        ),
        {"$set": {"summary": "Cold kiln"}},
        gemini("3", "info", "hidden"),
        gemini("4", "user", "/chat save hidden"),
        gemini("5", "gemini", [{"text": "hidden", "thought": True}, {"text": "No "}, {"text": "gas."}]),
    ],
    QWEN: [
        qwen("1", "user", "Why cold?", "<qwen:user-prompt-submit-context>hidden</qwen:user-prompt-submit-context>"),
        *qwen_call("a", "read_file", "body", file_path="/src/kiln/a.py"),
        *qwen_call("b", "edit", file_path="b.py", **EDIT),
        *qwen_call("c", "write_file", status="error", file_path="refused.py", content="x"),
        *qwen_call("d", "run_shell_command", FAILED, command="make"),
        qwen("2", "system", subtype="custom_title", systemPayload={"customTitle": "Cold kiln"}),
        qwen("3", "user", "hidden", subtype="notification", systemPayload={"displayText": "hidden"}),
        qwen("4", "assistant", {"text": "hidden", "thought": True}, "No gas.", cwd="/src/other"),
    ],
    EVENTS: [
        copilot_start(),
        copilot("0", "system.message", role="system", content="hidden"),
        copilot("1", "user.message", content="Why cold?", transformedContent="hidden"),
        copilot("2", "user.message", content="hidden", source="skill-pdf"),
        *copilot_call("a", "view", {"path": "/src/kiln/a.py"}, "body"),
        *copilot_call(
            "b",
            "apply_patch",
            "*** Begin Patch\n*** Update File: b.py\n+temperature = measure(kiln, 1200)\n*** End Patch",
        ),
        *copilot_call("c", "create", '{"path": "refused.py"}', success=False),
        *copilot_call("d", "bash", {"command": "make"}, "no rule for glaze\n<exited with exit code 2>"),
        *copilot_call("e", "bash", {"command": "ls"}, "fine\n<exited with exit code 0>"),
        copilot("3", "assistant.message", content="No gas.", reasoningText="hidden"),
    ],
    CURSOR: [
        cursor("user", "<rules>\nhidden <user_query>\n</rules>\n<user_query>\nWhy cold?\n</user_query>"),
        cursor("assistant", "[REDACTED]", Read={"path": "/src/kiln/a.py"}, StrReplace={"path": "b.py", **EDIT}),
        cursor("assistant", "No gas.\n\n[REDACTED]", Shell={"command": "make"}),
        {"type": "turn_ended", "status": "success"},
    ],
}
BESIDE = {
    ".gemini/tmp/kiln/.project_root": "/src/kiln\n",
    ".gemini/tmp/kiln/logs.json": '[{"sessionId": "g", "type": "user", "message": "hidden"}]',
    ".copilot/session-state/c/workspace.yaml": "id: c\nname: Cold kiln\n",
}
OLD_CURSOR = """\
user:
<attached_files>
hidden
</attached_files>
<user_query>
Why is this cold?
assistant:
</user_query>

assistant:
[Thinking] Something hidden.

More that is hidden.
- a hidden item.
Let me look.
[Tool call] Write
  path: /src/kiln/a.yaml
  contents: hidden: 1
user:
  hidden: 2

[Tool result] Write

assistant:
[Thinking]
  hidden
No gas.

user:
<user_query>Thanks</user_query>
"""


@pytest.fixture
def read(tmp_path):
    """The file as it was read, and its documents."""

    def run(name, content, **rules):
        file = SourceFile(write(tmp_path, {name: content}) / name, name, Source(tmp_path, **rules), Report())
        return file, list(documents_of(file, format_of(file)))

    return run


def texts(documents):
    return [document.text for document in documents]


@pytest.mark.parametrize("name", SESSIONS)
def test_visible_text_and_errors_are_indexed_in_the_projects_scope(build, tmp_path, name):
    report = build({name: SESSIONS[name]} | BESIDE)
    assert not report.skipped and not report.warnings
    index = amberdex.open(tmp_path / "index")
    errors = [] if name == CURSOR else [("tool", "$ make\nno rule for glaze")]
    expected = [("assistant", "No gas."), *errors, ("user", "Why cold?")]
    assert sorted((document.role, document.text) for document in everything(index)) == expected
    hit = index.search("gas").hits[0]
    assert hit.scope == "project:kiln"
    assert name == CURSOR or (hit.title, hit.updated_at) == ("Cold kiln", "2026-03-01T09:00:00Z")


@pytest.mark.parametrize("tools", [False, True])
@pytest.mark.parametrize("name", SESSIONS)
def test_files_of_calls_that_did_not_fail_belong_to_the_request(read, name, tools):
    file, documents = read(name, SESSIONS[name], tools=tools)
    touches = [(request, path, bool(marks)) for request, path, marks in file.conversation.touches if path]
    assert touches == [(documents[0].id, "/src/kiln/a.py", False), (documents[0].id, "b.py", True)]
    assert len({document.id for document in documents}) == len(documents)
    of_tools = "\n".join(document.text for document in documents if document.role == "tool")
    assert ("command: make" in of_tools) == tools
    assert of_tools.count("no rule for glaze") == (name != CURSOR)
    assert "hidden" not in "".join(texts(documents))


@pytest.mark.parametrize("name", SESSIONS)
def test_a_growing_transcript_refreshes_to_a_clean_build_and_outlives_its_deletion(tmp_path, name):
    source, live, lines = write(tmp_path / "src", BESIDE), tmp_path / "live", SESSIONS[name]
    config = Config((Source(source),), "none", keep_history=True)
    write(source, {"a.md": "A note"})
    for count in (2, *range(5, len(lines), 3), len(lines)):
        write(source, {name: lines[:count]})
        refresh(config, live, Options(), Project(live))
    build_at(source, tmp_path / "clean")
    refreshed, clean = (everything(amberdex.open(folder)) for folder in (live, tmp_path / "clean"))
    assert [replace(d, build_id="") for d in refreshed] == [replace(d, build_id="") for d in clean]
    (source / name).unlink()
    refresh(config, live, Options(), Project(live))
    assert placed(live) == placed(tmp_path / "clean")


@pytest.mark.parametrize("name", [QWEN, EVENTS])
def test_a_result_finds_its_call_across_a_refresh(tmp_path, name):
    source, lines = tmp_path / "src", SESSIONS[name]
    calls = [number for number, line in enumerate(lines, 1) if "refused.py" in str(line) or "'make'" in str(line)]
    for count in (*calls, len(lines)):
        refresh(Config((Source(write(source, {name: lines[:count]})),), "none"), tmp_path / "live", Options())
    index = amberdex.open(tmp_path / "live")
    assert [session.files for session in index.sessions().sessions] == [["b.py"]]
    assert "$ make\nno rule for glaze" in texts(everything(index))


steps = st.tuples(st.sampled_from(["say", "say", "rewind", "set"]), st.lists(st.sampled_from("abcde"), min_size=1))


@REWRITTEN_FILES
@given(st.lists(steps, max_size=12))
def test_gemini_keeps_the_messages_that_gemini_would_load(read, actions):
    lines, expected = [gemini_header()], {}
    for number, (action, keys) in enumerate(actions):
        messages = {key: gemini(key, "user", f"{key} {number}") for key in keys}
        if action == "say":
            lines += messages.values()
            expected |= messages
        elif action == "rewind":
            lines.append({"$rewindTo": keys[0]})
            order = list(expected)
            expected = {key: expected[key] for key in order[: order.index(keys[0]) if keys[0] in order else 0]}
        else:
            lines.append({"$set": {"messages": list(messages.values())}})
            expected = messages
    found, loaded = texts(read(CHAT, lines)[1]), [message["content"] for message in expected.values()]
    # Messages stay in the order in which they were said, whatever that of a new list.
    assert sorted(found) == sorted(loaded) if "$set" in str(lines) else found == loaded


@pytest.mark.parametrize("is_patched", [False, True])
def test_gemini_keeps_what_a_summary_replaced_once(read, is_patched):
    before = [gemini("1", "user", "first"), gemini("2", "gemini", "second"), gemini("3", "user", "third")]
    after = [
        gemini("s", "user", "<state_snapshot>hidden</state_snapshot>"),
        gemini("t", "gemini", "Got it. Thanks for the additional context!"),
        gemini("u", "user", "third"),
    ]
    cut = [*after, {"$patch": {"removeIds": ["1", "2", "3"]}}] if is_patched else [{"$set": {"messages": after}}]
    later = [gemini("4", "gemini", "fourth"), gemini("5", "user", "undone"), {"$rewindTo": "5"}]
    assert texts(read(CHAT, [gemini_header(), *before, *cut, *later])[1]) == ["first", "second", "third", "fourth"]
    assert texts(read(CHAT, [gemini_header(), *before, *cut, {"$rewindTo": "u"}])[1]) == ["first", "second"]
    assert len(read(CHAT, [gemini_header(), *before, *cut, {"$set": {"messages": after}}])[1]) == 3


def test_geminis_old_files_resumed_copies_and_sub_agents(index_of):
    first, undone = gemini("1", "user", "expanded", displayContent="/src/a.py fails"), gemini("2", "user", "undone")
    chats = {
        "session-old.json": gemini_header("old", messages=[gemini("9", "qwen", "long ago")]),
        "session-a.json": gemini_header(messages=[first, undone]),
        "session-a.jsonl": [gemini_header(), first, undone, {"$rewindTo": "2"}],
        "g/child.jsonl": [gemini_header("child", kind="subagent"), gemini("3", "gemini", "delegated")],
    }
    index = index_of({f".gemini/tmp/kiln/chats/{name}": content for name, content in chats.items()} | BESIDE)
    found = {(d.text, d.scope, d.session) for d in everything(index)}
    sessions = {"long ago": "old", "/src/a.py fails": "g", "delegated": "child"}
    assert found == {(text, "project:kiln", session) for text, session in sessions.items()}


def test_a_damaged_gemini_session_is_reported_and_stays_in_its_project(build, tmp_path):
    lines = jsonl([gemini("1", "user", "kept"), gemini("2", "oracle", "lost")])
    cut_short = '{\n "sessionId": "old",\n "messages": [{"thoughts": "hidden'
    report = build({CHAT: '{"sessionId": "g\n' + lines, CHAT.replace("a.jsonl", "b.json"): cut_short} | BESIDE)
    assert placed(tmp_path / "index") == [("kept", "project:kiln", False)]
    assert "oracle" in str(report.skipped) and str(report.skipped).count("not valid JSON") == 2


def test_geminis_project_is_found_by_any_trace_and_never_guessed(build, tmp_path):
    def chat(name, directory, *calls):
        lines = [gemini_header(name, directory), gemini(name, "gemini", name, *calls)]
        return {f".gemini/tmp/{name}/chats/session-a.jsonl": lines}

    files = {
        ".gemini/projects.json": {"projects": {"/src/loom": "registered", "/src/mill": "mill"}},
        **chat("registered", "/src/loom"),
        **chat("hashed", "/src/mill"),
        **chat("called", "/src/forge", gemini_call("read_file", file_path="/src/forge/lib/a.py")),
        **chat("known", "/src/forge"),
        **chat("unknown", "/src/lost", gemini_call("read_file", file_path="/src/forge/a.py")),
    }
    report = build(files, rules={"include": ("*.jsonl",)})
    scopes = {text: scope.removeprefix("project:") for text, scope, _ in placed(tmp_path / "index")}
    own = f"gemini-{gemini_header(directory='/src/lost')['projectHash'][:12]}"
    assert scopes == {"registered": "loom", "hashed": "mill", "called": "forge", "known": "forge", "unknown": own}
    assert len(report.warnings) == 1 and own in report.warnings[0]
    report = build({}, rules={"include": ("*.jsonl",)}, scopes={f"project:{own}": "project:lost"})
    assert "only as a hash" not in str(report.warnings)
    assert ("unknown", "project:lost", False) in placed(tmp_path / "index")


def test_a_slug_that_fits_two_projects_gives_neither_the_conversation(build, tmp_path):
    shop, namesake, alone = (repository(tmp_path / name, {}) for name in ("my-shop", "my/shop", "a_b.c"))
    files = {
        f"{cursor_folder(shop)}/a.jsonl": [cursor("user", "doubtful")],
        f"{cursor_folder(shop)}/b/b.jsonl": [cursor("assistant", "placed", Read={"path": f"{namesake}/a.py"})],
        f"{cursor_folder(shop)}/b/subagents/d.jsonl": [cursor("assistant", "delegated")],
        f"{cursor_folder(alone)}/c.jsonl": [cursor("user", "on disk")],
    }
    report = build(files)
    scopes = {text: scope for text, scope, _ in placed(tmp_path / "index")}
    assert scopes.pop("doubtful").startswith("project:cursor-") and str(namesake) in report.warnings[0]
    assert scopes == {"placed": "project:shop", "delegated": "project:shop", "on disk": "project:a_b.c"}


def test_a_qwen_fork_and_sub_agent(index_of):
    origin = {"sessionId": "q", "messageUuid": "1"}
    index = index_of(
        {
            "fork.jsonl": [
                qwen("1", "user", "shared", session="f", forkedFrom=origin),
                qwen("2", "user", "framed", session="f", systemPayload={"displayText": "forked"}),
            ],
            "q.jsonl": [qwen("1", "user", "shared")],
            "subagents/q/agent-a.jsonl": [qwen("3", "assistant", "delegated", cwd="/elsewhere", isSidechain=True)],
        }
    )
    found = [(document.id, document.text, document.scope) for document in everything(index)]
    messages = {"f:2": "forked", "q:1": "shared", "q:3": "delegated"}
    assert found == [(id, text, "project:kiln") for id, text in messages.items()]


def test_copilots_sub_agents_and_a_log_without_a_start(read, tmp_path):
    write(tmp_path, {"folder/workspace.yaml": "id: c\ncwd: /src/kiln\n"})
    lines = [
        copilot("1", "user.message", content="asked"),
        copilot("2", "assistant.message", content="delegated", parentToolCallId="a"),
        copilot("3", "session.resume", context={"cwd": "/src/other"}),
    ]
    file, documents = read("folder/events.jsonl", lines)
    assert [(document.id, document.subagent) for document in documents] == [("c:1", False), ("c:2", True)]
    assert file.workplace.directory == "/src/kiln"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_cursors_plain_text(read, tmp_path, line_end):
    name = f"{cursor_folder('/src/kiln')}/k.txt"
    file, documents = read(name, OLD_CURSOR.replace("\n", line_end))
    found = [(document.line, document.text.replace("  \n", "\n")) for document in documents]
    assert found == [(1, "Why is this cold?\nassistant:"), (10, "Let me look."), (24, "No gas."), (29, "Thanks")]
    assert [path for _, path, _ in file.conversation.touches] == ["/src/kiln/a.yaml"]
    assert file.workplace.directory == "/src/kiln"
    write(tmp_path, {CURSOR: SESSIONS[CURSOR]})
    assert not read(name, OLD_CURSOR)[1]
    assert read("roles.txt", "user:\n  may read\nassistant:\n  may write\n")[1][0].kind != "message"


def test_cursors_prompts_give_the_time(index_of):
    prompt = "<timestamp>Friday, Oct 16, 2026, 9:12 PM (UTC+5:30)</timestamp>\n<user_query>asked</user_query>"
    index = index_of({"k.jsonl": [cursor("user", prompt), cursor("assistant", "answered")]})
    assert [(d.text, d.updated_at) for d in everything(index)] == [
        (text, "2026-10-16T15:42:00Z") for text in ("asked", "answered")
    ]


def with_value(value, place, replacement):
    """With the value at a place, counted in depth, replaced."""
    count = iter(range(10_000))

    def visit(each):
        if next(count) == place:
            return replacement
        if isinstance(each, dict):
            return {key: visit(child) for key, child in each.items()}
        return list(map(visit, each)) if isinstance(each, list) else each

    return list(map(visit, value))


@pytest.mark.parametrize("name", SESSIONS)
def test_no_value_of_the_wrong_type_ends_the_reading(read, name):
    for place in range(0, 200, 2):
        replacement = [None, 7, "x", [["x"]], {"a": []}][place % 5]
        documents = read(name, jsonl(with_value(SESSIONS[name], place, replacement)), tools=place % 4 == 0)[1]
        assert documents and all(isinstance(document.text, str) for document in documents)
