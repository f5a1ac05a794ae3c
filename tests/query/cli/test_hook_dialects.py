"""Each agent's events become the same moments, and each agent gets the reply that it takes."""

import json
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from amberdex._cli.hook.dialects import hear
from amberdex._cli.hook.tool_calls import read_by_command
from amberdex._core.agents.known import AGENTS, AGENTS_BY_NAME
from amberdex._core.errors import InvalidRequest
from amberdex._moments.event import Opened
from support import AMBERDEX, notes, scratch_home

ERROR = "Traceback (most recent call last):\nKeyError: 'cone'"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch"
COMMON = {
    "claude-code": {"session_id": "s", "transcript_path": "/t/s.jsonl", "cwd": "/p"},
    "codex": {"session_id": "s", "transcript_path": "/t/rollout-s.jsonl", "cwd": "/p", "model": "m"},
    "gemini": {"session_id": "s", "transcript_path": "/t/session-s.jsonl", "cwd": "/p", "timestamp": "2026"},
    "qwen": {"session_id": "s", "transcript_path": "/t/s", "cwd": "/p", "timestamp": "2026", "permission_mode": "plan"},
    "copilot": {"sessionId": "s", "cwd": "/p", "timestamp": 1},
    "copilot as claude": {"session_id": "s", "cwd": "/p", "timestamp": "2026"},
    "cursor": {"conversation_id": "s", "workspace_roots": ["/p"], "transcript_path": None},
    "opencode": {"session_id": "s", "cwd": "/p"},
    "pi": {"session_id": "s", "cwd": "/p"},
}
START, COMPACTED = {"moment": "start"}, {"moment": "compacted"}
COMPACTING, DEAF = {"moment": "compacting", "takes_context": False}, {"takes_context": False}
PROMPT, FAILURE = {"moment": "prompt", "prompt": "why"}, {"moment": "failure", "command": "make"}
PIPED = "make 2>&1 | tail -30"
UNSEEN = {"moment": "failure", "command": PIPED}
READ = {"moment": "file", "files": (Opened("a.py", 10, 14),)}
EDIT = {"moment": "file", "files": (Opened("a.py", replaced="old"),)}


def call(tool, arguments, **more):
    return {"tool_name": tool, "tool_input": arguments, **more}


def make(tool, **more):
    return call(tool, {"command": "make"}, **more)


def piped(tool, **more):
    return call(tool, {"command": PIPED}, **more)


def in_copilot(tool, arguments, text=""):
    return {"toolName": tool, "toolArgs": json.dumps(arguments), "toolResult": {"textResultForLlm": text}}


CASES = [
    ("claude-code", "SessionStart", {"source": "startup", "model": "m"}, START | {"is_cleared": False}),
    ("claude-code", "SessionStart", {"source": "clear"}, START | {"is_cleared": True}),
    ("claude-code", "SessionStart", {"source": "resume"}, None),
    ("claude-code", "SessionStart", {"source": "compact"}, COMPACTED),
    ("claude-code", "Stop", {}, None),
    ("claude-code", "PostToolUse", call("Read", {"file_path": "a.py", "offset": 10, "limit": 5}), READ),
    ("claude-code", "PostToolUse", call("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": "old"}]}), EDIT),
    ("claude-code", "PostToolUse", call("mcp__other__read", {"file_path": "a.py"}), None),
    ("claude-code", "PostToolUse", make("Bash", tool_response={"stdout": ERROR}), None),
    ("claude-code", "PostToolUseFailure", make("Bash", error=ERROR), FAILURE | {"output": ERROR}),
    ("claude-code", "PostToolUseFailure", make("Bash", error=ERROR, is_interrupt=True), None),
    ("claude-code", "PostToolUseFailure", call("Read", {"file_path": "a.py"}, error="No such file"), None),
    ("codex", "UserPromptSubmit", {"prompt": "why"}, PROMPT),
    ("codex", "PostToolUse", call("apply_patch", {"command": PATCH}), EDIT),
    ("codex", "PostToolUse", call("Bash", {"command": "sed -n '10,14p' a.py"}, tool_response=ERROR), READ),
    ("codex", "PostToolUse", call("Bash", {"command": "git log | grep Error"}, tool_response=ERROR), None),
    ("codex", "PostToolUse", make("Bash", tool_response=ERROR), FAILURE | {"output": ERROR}),
    ("codex", "PostToolUse", make("Bash", tool_response=f"Exit code: 0\n{ERROR}"), None),
    ("codex", "PostToolUse", make("Bash", tool_response="Built."), None),
    ("gemini", "SessionStart", {"source": "startup"}, START | DEAF),
    ("gemini", "BeforeAgent", {"prompt": "<hook_context>the\nbrief</hook_context>\n\nwhy"}, PROMPT),
    ("gemini", "AfterTool", call("read_file", {"file_path": "a.py", "start_line": 10, "end_line": 14}), READ),
    ("gemini", "AfterTool", make("run_shell_command", tool_response={"llmContent": "a\nExit Code: 2"}), FAILURE),
    (
        "gemini",
        "AfterTool",
        make("run_shell_command", tool_response={"llmContent": "Output: no rule\nExit Code: 2"}),
        FAILURE | {"output": "no rule\n"},
    ),
    ("gemini", "AfterTool", make("run_shell_command", tool_response={"llmContent": ERROR}), None),
    ("gemini", "PreCompress", {"trigger": "auto"}, None),
    ("gemini", "PreCompress", {"trigger": "manual"}, COMPACTING),
    ("qwen", "SessionStart", {"source": "compact"}, COMPACTED | DEAF),
    (
        "qwen",
        "PostToolUseFailure",
        make("run_shell_command", error="Command: make\nOutput: no rule\nError: (none)\nExit Code: 2"),
        FAILURE | {"output": "no rule\n"},
    ),
    ("qwen", "PostToolUse", call("read_file", {"file_path": "a.py", "offset": 9, "limit": 5}), READ),
    ("qwen", "PostToolUseFailure", make("run_shell_command", error=ERROR), FAILURE | {"output": ERROR}),
    ("copilot", None, {"source": "new", "initialPrompt": "why"}, START | DEAF),
    ("copilot", None, {"prompt": "why"}, PROMPT),
    ("copilot", None, {"trigger": "auto"}, COMPACTING),
    ("copilot", None, {"stopReason": "end_turn"}, None),
    ("copilot", None, in_copilot("view", {"path": "a.py", "view_range": [10, 14]}), READ),
    ("copilot", None, in_copilot("bash", {"command": "make"}, "no\n<exited with exit code 2>"), FAILURE),
    ("copilot", None, in_copilot("bash", {"command": "make"}, f"{ERROR}\n<exited with exit code 0>"), None),
    ("copilot as claude", "UserPromptSubmit", {"prompt": "why"}, PROMPT),
    ("copilot as claude", "PostToolUse", call("Edit", {"path": "a.py", "old_str": "old"}), EDIT),
    ("copilot as claude", "PostToolUse", call("Edit", PATCH), EDIT),
    ("cursor", "beforeSubmitPrompt", {"prompt": "why"}, PROMPT),
    ("cursor", "postToolUse", call("StrReplace", {"file_path": "a.py", "old_string": "old"}, cwd=""), EDIT),
    ("cursor", "postToolUse", make("Shell", tool_output='{"exitCode": 1, "output": "no"}'), FAILURE | {"output": "no"}),
    ("cursor", "postToolUse", make("Shell", tool_output='{"exitCode": 0}'), None),
    ("cursor", "preCompact", {}, COMPACTING),
    ("opencode", "session.created", {}, START | DEAF),
    ("opencode", "tool.execute.after", call("apply_patch", {"patchText": PATCH}), EDIT),
    ("opencode", "tool.execute.after", make("bash", exit_code=1, output=ERROR), FAILURE | {"output": ERROR}),
    ("claude-code", "PostToolUse", piped("Bash", tool_response={"stdout": ERROR}), UNSEEN | {"output": ERROR}),
    ("claude-code", "PostToolUse", piped("Bash", tool_response={"stdout": "Built."}), None),
    ("claude-code", "PostToolUse", call("Bash", {"command": "make 'a|b'"}, tool_response={"stdout": ERROR}), None),
    ("claude-code", "PostToolUse", call("Bash", {"command": "git log | tail"}, tool_response={"stdout": ERROR}), None),
    ("codex", "PostToolUse", piped("Bash", tool_response=f"Exit code: 0\n{ERROR}"), UNSEEN),
    ("copilot", None, in_copilot("bash", {"command": PIPED}, f"{ERROR}\n<exited with exit code 0>"), UNSEEN),
    ("cursor", "postToolUse", piped("Shell", tool_output=json.dumps({"exitCode": 0, "output": ERROR})), UNSEEN),
    ("gemini", "AfterTool", piped("run_shell_command", tool_response={"llmContent": f"Output: {ERROR}"}), UNSEEN),
    (
        "qwen",
        "PostToolUse",
        piped("run_shell_command", tool_response={"llmContent": "Output: Built.\nError: (none)\nExit Code: 0"}),
        None,
    ),
    ("pi", "tool_result", piped("bash", exit_code=0, output=ERROR), UNSEEN),
    ("pi", "session_compact", {}, COMPACTED | DEAF),
    ("pi", "tool_result", call("edit", {"path": "a.py", "edits": [{"oldText": "old"}]}), EDIT),
]


def sent(sender, name, fields):
    return COMMON[sender] | ({"hook_event_name": name} if name else {}) | fields


@pytest.mark.parametrize(("sender", "name", "fields", "expected"), CASES)
def test_an_event_is_understood_with_or_without_the_agents_name(sender, name, fields, expected):
    agent, data = sender.split()[0], json.dumps(sent(sender, name, fields)).encode()
    event = hear(data, agent).event
    if expected:
        expected = {"agent": agent, "session": "s", "cwd": "/p", "takes_context": True} | expected
    assert (event and {key: getattr(event, key) for key in expected or ["moment"]}) == expected
    if agent not in ("opencode", "pi"):
        assert hear(data, None).event == event


def envelope(name):
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": "[text]"}}


@pytest.mark.parametrize(
    ("sender", "name", "reply"),
    [
        ("claude-code", "SessionStart", envelope("SessionStart")),
        ("codex", "UserPromptSubmit", envelope("UserPromptSubmit")),
        ("gemini", "BeforeAgent", envelope("BeforeAgent")),
        ("qwen", "UserPromptSubmit", envelope("UserPromptSubmit")),
        ("copilot", None, {"additionalContext": "[text]"}),
        ("cursor", "beforeSubmitPrompt", {"additional_context": "[text]"}),
    ],
)
def test_the_reply_is_the_senders(sender, name, reply):
    heard = hear(json.dumps(sent(sender, name, {"prompt": "why"})).encode(), None)
    assert json.loads(heard.reply("[text]")) == reply and heard.reply("") == ""


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cat a.py 'b c.py' 2>/dev/null", [("a.py", 1, None), ("b c.py", 1, None)]),
        ("nl -ba a.py | sed -n '20,60p' | head -5", [("a.py", 20, 24)]),
        ("pwd && cd src && head -n 30 a.py; rg x b.py", [("src/a.py", 1, 30)]),
        ("tail -n +40 a.py | head", [("a.py", 40, 49)]),
        ("sed -n '5,9p;30,$p' a.py", [("a.py", 5, None)]),
        ("sed -i 's/a/b/' a.py", []),
        ("cat > a.py <<EOF\ncat b.py\nEOF", []),
        ("cat a.py | python", []),
        ("cat *.py $FILE", []),
        ("echo 'a; cat a.py'", []),
        ("make | head -20", []),
    ],
)
def test_a_command_that_shows_a_file_reads_it(command, files):
    assert list(read_by_command(command).files) == [Opened(*file) for file in files]


PIECES = ["cat", "sed -n", "head -", "tail -n +", "cd", "1,", "9", "p", "a.py", "~", *" |;&'\"\\\n\0", "\ud800", "{"]
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.lists(st.sampled_from(PIECES)).map(" ".join)
NAMES = sorted({key for _, _, fields, _ in CASES for key in fields} | {key for f in COMMON.values() for key in f})
ARGUMENTS = sorted({name for agent in AGENTS for names in agent.tools.arguments for name in names})
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(ARGUMENTS), inner, max_size=4)
)
changes = st.dictionaries(st.sampled_from([*NAMES, "hook_event_name"]), values, max_size=2)
events = values | st.builds(lambda case, changed: sent(*case[:3]) | changed, st.sampled_from(CASES), changes)


@seed(7)
@settings(max_examples=400)
@given(events, st.sampled_from([None, *AGENTS_BY_NAME]))
def test_any_json_is_heard_or_refused_in_words(fields, agent):
    with suppress(InvalidRequest):
        heard = hear(json.dumps(fields).encode(), agent)
        reply = heard.reply("[text]")
        assert "[text]" in str(json.loads(reply)) if reply != "[text]" else heard.agent.name == "claude-code"
        for file in heard.event.files if heard.event else ():
            assert file.path and "\0" not in file.path and 1 <= file.first_line <= (file.last_line or file.first_line)


@seed(7)
@settings(max_examples=8)
@given(events, st.sampled_from(list(AGENTS_BY_NAME)))
def test_any_json_ends_the_process_with_status_0(tmp_path_factory, fields, agent):
    home = str(tmp_path_factory.mktemp("home"))
    command, environment = [AMBERDEX, "hook", "--agent", agent], {"HOME": home, "USERPROFILE": home}
    done = subprocess.run(command, input=json.dumps(fields), capture_output=True, text=True, cwd=home, env=environment)
    assert (done.returncode, done.stdout) == (0, "") and "failed with" not in done.stderr


@pytest.mark.parametrize(
    "entries",
    [
        [("cursor", "beforeSubmitPrompt", []), ("cursor", "beforeSubmitPrompt", ["--agent", "cursor"])],
        [("copilot as claude", "UserPromptSubmit", []), ("copilot", None, ["--agent", "copilot"])],
    ],
)
def test_of_claude_codes_entry_and_the_agents_own_one_answers(build, tmp_path, monkeypatch, entries):
    build({"a.jsonl": notes(port="The staging database listens on port 5433.", tax="Tax is rounded down.")})
    scratch_home(tmp_path, monkeypatch)
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    hooks = [subprocess.Popen([AMBERDEX, "hook", "--index", "index", *flags], **pipes) for _, _, flags in entries]
    for hook, (sender, name, _) in zip(hooks, entries, strict=True):
        with hook.stdin:
            json.dump(sent(sender, name, {"prompt": "staging database listens", "cwd": str(tmp_path)}), hook.stdin)
    replies = [hook.stdout.read() for hook in hooks]
    assert [hook.wait() for hook in hooks] == [0, 0] and "5433" in "".join(replies) and "" in replies
