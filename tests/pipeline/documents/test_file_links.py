"""The files that conversations touch and notes name, and the errors of failed commands."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amberdex
from amberdex._core.format.line_marks import marks_of, packed
from amberdex._core.text.error_lines import MOST_LINES
from amberdex_pipeline.common import limits
from amberdex_pipeline.documents.cleaning import mentions_in
from amberdex_pipeline.formats.transcripts.failures import error_lines
from file_links import records
from support import build_at, cli, git, jsonl, repository, stored_text, write
from transcripts import claude, codex, item, pi

LINE = "def retry_payment(order):"
MARKS = packed(marks_of([LINE]))
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
TRACEBACK = "collecting\nTraceback (most recent call last):\n" + '  File "pay.py", line 3, in pay\n    pay()\n' * 9
TRACEBACK += f"KilnError: the glaze {TOKEN} cracked\n"
PATCH = f"*** Begin Patch\n*** Update File: pay.py\n@@\n+{LINE}\n*** End Patch"


def call(id, name, given, result="ok", failed=False, **more):
    use = {"type": "tool_use", "id": id, "name": name, "input": given}
    answer = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": failed}
    return [claude(f"{id}-call", "assistant", [use], **more), claude(f"{id}-result", "user", [answer], **more)]


def edit(id, path, **more):
    return call(id, "Edit", {"file_path": path, "old_string": "pass", "new_string": LINE}, **more)


def codex_call(id, name, arguments, output):
    return [
        codex("response_item", type="function_call", name=name, call_id=id, arguments=json.dumps(arguments)),
        codex("response_item", type="function_call_output", call_id=id, output=output),
    ]


def pi_call(name, arguments, text="ok", failed=False):
    use = {"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": name, "arguments": arguments}]}
    result = {"role": "toolResult", "toolCallId": "c", "content": text, "isError": failed}
    return [{"type": "message", "message": message} for message in (use, result)]


SESSIONS = {
    "claude": [
        claude("ask", "user", "Retry payments"),
        *edit("a", "/src/kiln/pay.py"),
        *edit("b", "/src/kiln/no.py", result="The user doesn't want to proceed", failed=True),
        *edit("c", "/src/elsewhere/out.py"),
        *call("d", "Read", {"file_path": "/src/kiln/docs/pay.md"}),
        *call("e", "Bash", {"command": "make test"}, "Exit code 1\n" + TRACEBACK, failed=True),
        *call("f", "Bash", {"command": "make check"}, TRACEBACK, failed=True),
        *call("g", "Bash", {"command": "rm x"}, "Claude requested permissions to use Bash", failed=True),
    ],
    "codex": [
        codex("session_meta", id="s", cwd="/src/kiln"),
        codex("response_item", **item("user", "Retry payments")),
        *codex_call("a", "apply_patch", {"input": PATCH}, "Success."),
        *codex_call("b", "apply_patch", {"input": PATCH.replace("pay.py", "no.py")}, "patch rejected by user"),
        *codex_call("c", "shell", {"command": ["apply_patch", PATCH.replace("pay.py", "../out.py")]}, "Success."),
        *codex_call("d", "exec_command", {"cmd": "sed -n '1,80p' pay.md", "workdir": "/src/kiln/docs"}, "text"),
        *codex_call("e", "shell", {"command": ["bash", "-lc", "make test"]}, "Exit code: 1\nOutput:\n" + TRACEBACK),
        codex("event_msg", type="exec_command_end", command=["make"], exit_code=1, aggregated_output=TRACEBACK),
    ],
    "pi": [
        *pi("s", ("user", "Retry payments")),
        *pi_call("edit", {"path": "pay.py", "oldText": "pass", "newText": LINE}),
        *pi_call("write", {"path": "no.py", "content": LINE}, "EACCES", failed=True),
        *pi_call("read", {"path": "~/out.py"}),
        *pi_call("read", {"path": "./docs/pay.md"}),
        *pi_call("bash", {"command": "cd /src/kiln && make test"}, TRACEBACK, failed=True),
        *pi_call("bash", {"command": "grep x"}, "Command exited with code 1", failed=True),
    ],
}


def built(tmp_path, files, **rules):
    build_at(write(tmp_path / "talk", files), tmp_path / "index", rules=rules)
    return records(tmp_path / "index")


def links(rows):
    return {id: (dict(row.edits), list(row.reads)) for id, row in rows.items() if row.edits or row.reads}


@pytest.mark.parametrize("agent", SESSIONS)
def test_a_request_has_the_files_and_a_failure_its_error(tmp_path, agent):
    rows = built(tmp_path, {"s.jsonl": SESSIONS[agent]})
    assert [(rows[id].role, *own) for id, own in links(rows).items()] == [("user", {"pay.py": MARKS}, ["docs/pay.md"])]
    index = amberdex.open(tmp_path / "index")
    (error,) = [index.get(id, all_scopes=True).text for id, row in rows.items() if row.role == "tool"]
    assert error.startswith("$ make test\nKilnError: the glaze [REDACTED")
    assert TOKEN not in stored_text(tmp_path / "index")
    assert index.search("KilnError glaze", all_scopes=True).hits[0].session == "s"
    (session,) = index.sessions(all_scopes=True).sessions
    assert (session.first_request, session.last_reply) == ("Retry payments", None)
    assert [row.role for row in built(tmp_path, {}, errors=False).values()] == ["user"]
    assert list(links(built(tmp_path, {}, tools=True)).values()) == list(links(rows).values())


@pytest.mark.parametrize("agent", SESSIONS)
def test_a_transcript_that_grows_gives_what_a_clean_build_does(tmp_path, agent):
    lines, talk, index = SESSIONS[agent], tmp_path / "talk", tmp_path / "index"
    for stop in range(2, len(lines) + 1):
        os.utime(write(talk, {"s.jsonl": jsonl(lines[:stop])}) / "s.jsonl", (1e9, 1e9 + stop))
        command = ("build", talk, "--model", "none", "--out") if stop == 2 else ("refresh", "--index")
        assert cli(*command, index).status == 0
    build_at(talk, tmp_path / "clean")
    assert records(index) == records(tmp_path / "clean")


def test_paths_are_those_of_the_repository_on_any_system(tmp_path):
    shop = repository(tmp_path / "shop", {"src/pay.py": "pass\n"})
    git(shop, "worktree", "add", "--quiet", tmp_path / "tree")
    places = {
        "below": (shop / "src", shop / "README.md"),
        "tree": (tmp_path / "tree/src", "pay.py"),
        "agent": (shop, shop / ".claude/worktrees/x/src/pay.py"),
        "windows": ("C:\\Work\\Shop", "c:\\work\\shop\\Src\\Pay.py"),
        "drive": ("C:\\Work\\Shop", "D:\\Work\\Shop\\pay.py"),
    }
    files = {
        f"{name}.jsonl": [claude(name, "user", name, session=name, cwd=str(cwd)), *edit("a", str(path), session=name)]
        for name, (cwd, path) in places.items()
    }
    found = {row.session: list(row.edits) for row in built(tmp_path, files).values()}
    in_src = {"tree": ["src/pay.py"], "agent": ["src/pay.py"]}
    assert found == {"below": ["README.md"], "windows": ["Src/Pay.py"], "drive": [], **in_src}


def test_a_forks_files_go_to_the_original_request_and_a_sub_agents_to_its_own(tmp_path):
    original = [
        claude("ask", "user", "Retry payments"),
        claude("task", "user", "Look around", isSidechain=True),
        *call("look", "Read", {"file_path": "a.py"}, isSidechain=True),
        *edit("a", "pay.py"),
        *call("e", "Bash", {"command": "make"}, TRACEBACK, failed=True),
    ]
    fork = [line | {"sessionId": "fork"} for line in original]
    fork += edit("b", "till.py", session="fork", timestamp="2026-03-02T09:00:00Z")
    rows = built(tmp_path, {"s.jsonl": original, "fork.jsonl": fork})
    assert links(rows) == {"s:ask": ({"pay.py": MARKS, "till.py": MARKS}, []), "s:task": ({}, ["a.py"])}
    assert {row.session for row in rows.values()} == {"s"}


def test_kept_history_has_the_files(tmp_path):
    talk, index = write(tmp_path / "talk", {"s.jsonl": SESSIONS["claude"]}), tmp_path / "index"
    build_at(talk, index, keep_history=True)
    before = links(records(index))
    (talk / "s.jsonl").unlink()
    build_at(talk, index, keep_history=True)
    assert before and links(records(index)) == before
    assert not any(row.properties for row in records(index).values())


def test_a_note_mentions_files_and_nothing_that_only_looks_like_one(tmp_path):
    text = (
        "See `src/pay.py`, pay.py:30 and [the plan](docs/my%20plan.md#top), e.g. in v1.2.3 of Node.js or the Makefile. "
        f"Not https://example.com/a.py, example.com/b.html, me@example.org, os.path, and/or, .py or {TOKEN}.txt. "
        "Also .\\lib\\till.rs."
    )
    rows = built(tmp_path, {"note.md": text, "code.py": "# see pay.py\n"})
    assert sorted(rows["note.md"].mentions) == ["Makefile", "docs/my plan.md", "lib/till.rs", "pay.py", "src/pay.py"]
    assert not rows["code.py"].mentions


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a.py", "/", " ", "\n", ".", ":", "](", "%", "Error: x", "é", "\x1b[1m", "x" * 300])))
def test_mentions_and_errors_are_bounded_for_any_text(parts):
    text = "".join(parts)
    assert all(0 < len(path) <= limits.ID_CHARS for path in mentions_in(text))
    lines = error_lines(text).split("\n")
    assert len(lines) <= MOST_LINES and max(map(len, lines)) <= 200 and "\x1b" not in "".join(lines)


@pytest.mark.parametrize(("said", "request_id"), [("continue", "ask"), ("Yes, do it!", "ask"), ("yes, twice", "next")])
def test_a_bare_go_ahead_leaves_the_edit_to_the_request_before_it(tmp_path, said, request_id):
    lines = [claude("ask", "user", "Retry payments"), claude("next", "user", said), *edit("a", "/src/kiln/pay.py")]
    assert list(links(built(tmp_path, {"s.jsonl": lines}))) == [f"s:{request_id}"]
