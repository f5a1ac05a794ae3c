"""A live server does not tell an agent what it has before it."""

import contextlib
import json
import os
import sqlite3
import subprocess
import time

import pytest

import opencode_store
from amberdex._core.callers import ToolCall
from amberdex_pipeline.live.callers import Callers
from more_transcripts import gemini, gemini_header
from support import AMBERDEX, cli, jsonl, python, repository, scratch_home, write
from transcripts import claude, codex, item

QUERY = "zeolite"
CALL = {"claudecode/toolUseId": "toolu_1"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    return scratch_home(tmp_path, monkeypatch)


@pytest.fixture
def shop(home, tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop", {"kiln.md": "The kiln fires to cone six."}))
    return tmp_path / "shop"


def append(path, *lines, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as stream:
        stream.write(jsonl(lines))
    os.utime(path, (time.time() - age,) * 2)


@pytest.fixture
def say(home, shop):
    """In Claude Code. Each message has the query and its own name."""

    def run(session, *messages, file=None, age=0, **more):
        lines = []
        for name in messages:
            role, content, extra = "assistant" if name.startswith("reply") else "user", f"{QUERY} {name}", {}
            if name == "call":
                call = {"type": "tool_use", "id": "toolu_1", "name": "mcp__amberdex__search", "input": {"query": QUERY}}
                role, content = "assistant", [call]
            elif name == "summary":
                extra = {"isCompactSummary": True}
            lines.append(claude(name, role, content, session, cwd=str(shop), **extra, **more))
        append(home / ".claude/projects/-shop" / f"{file or session}.jsonl", *lines, age=age)

    return run


@contextlib.contextmanager
def server(home, client):
    """Yields a function that calls a tool. The index has all that was written before."""
    stores = [folder for folder in home.iterdir() if folder.name in (".claude", ".codex", ".gemini", ".local")]
    built = cli("build", *stores, "--scope", "talk", "--out", ".amberdex", "--model", "none")
    assert built.status == 0, built.err
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([AMBERDEX, "mcp", "--live", "--structured", "--all-scopes"], **pipes) as process:

        def ask(method, parameters):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
            print(json.dumps(message), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"]

        def call(meta, tool="search", **arguments):
            return ask("tools/call", {"name": tool, "arguments": arguments, "_meta": meta})["structuredContent"]

        try:
            name = {"name": client, "version": "1"}
            ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": name})
            print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin, flush=True)
            yield call
        finally:
            process.kill()


def found(call, meta, **arguments):
    hits = call(meta, **{"query": QUERY, "limit": 50, "min_confidence": "weak"} | arguments)["hits"]
    return {hit["id"] for hit in hits}


def test_claude_code_finds_all_but_its_own_context(home, say, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "cleared")
    say("cleared", "ask0", "reply0")
    say("mine", "ask1", "reply1", "summary", "ask2", "reply2", "ask3", "call")
    say("other", "ask4")
    with server(home, "claude-code") as call:
        elsewhere = {"cleared:ask0", "cleared:reply0", "mine:ask1", "mine:reply1", "other:ask4"}
        assert found(call, CALL) == found(call, {}) == elsewhere
        assert call(CALL, query="ask3")["status"] == "no_match"
        assert "ask3" not in json.dumps([call(CALL, "pack", query=QUERY, limit=50), call(CALL, "sessions")])
        assert "mine:reply2" not in found(call, CALL, query="where did we leave off")
        assert "mine:ask3" in found(call, CALL, session="mine")
        assert call(CALL, "get", id="mine:ask3")["text"] == f"{QUERY} ask3"
        say("mine", "reply3", "summary")
        assert {"mine:ask2", "mine:ask3"} <= found(call, CALL)


def test_a_fork_has_what_it_replayed_and_a_sub_agent_only_its_own_part(home, say):
    say("first", "ask1", "reply1", "ask2", "reply2")
    say("second", "ask1", "reply1", "ask3", "reply3")
    say("second", "ask4", "call", file="second/subagents/agent-a", isSidechain=True)
    with server(home, "claude-code") as call:
        every = found(call, {"threadId": "none"}, session="first") | found(call, {}, session="second")
        assert every - found(call, CALL) == {"second:ask4"}
        say("second", "call")
        say("second", "reply4", file="second/subagents/agent-a", isSidechain=True, age=60)
        assert found(call, CALL) - {"second:reply4"} == {"first:ask2", "first:reply2", "second:ask4"}


def test_codex_names_its_thread(home, shop):
    for name in ("mine", "other"):
        lines = codex("session_meta", id=name, cwd=str(shop)), codex("response_item", **item("user", f"{QUERY} {name}"))
        append(home / f".codex/sessions/2026/03/01/rollout-{name}.jsonl", *lines)
    with server(home, "codex-mcp-client") as call:
        assert found(call, {"threadId": "mine"}) == {"other:2"}
        assert found(call, {"threadId": "unrecorded"}) == {"mine:2", "other:2"}


def test_an_agent_that_names_nothing_is_in_the_conversation_that_it_is_writing(home, shop, say):
    def chat(name, directory, *messages, age):
        lines = [gemini(kind, kind, f"{QUERY} {name} {kind}") for kind in messages]
        append(home / f".gemini/tmp/{name}/chats/session-{name}.jsonl", gemini_header(name, directory), *lines, age=age)

    chat("abandoned", shop, "user", age=3600)
    chat("mine", shop, "user", age=-3)
    chat("done", shop, "user", "gemini", age=-4)
    chat("foreign", "/src/other", "user", age=-5)
    say("claude", "ask1", age=-6)
    with server(home, "gemini-cli-mcp-client") as call:
        assert {"abandoned:user", "done:user", "claude:ask1", "mine:user"} - found(call, {}) == {"mine:user"}


def session_of(callers, client="claude-code", meta=CALL):
    context = callers.context_of(ToolCall(client, meta, QUERY))
    return context and (context.session, sorted(context.entries))


def test_opencode_is_in_the_session_that_holds_the_call(home, shop, monkeypatch):
    monkeypatch.setattr(opencode_store, "TIME", int(time.time() * 1000) + 600_000)
    with contextlib.closing(sqlite3.connect(write(home / ".local/share/opencode", {}) / "opencode.db")) as store:
        store.executescript(opencode_store.SCHEMA)
        for number, name in enumerate(("mine", "other")):
            opencode_store.session(store, name, shop)
            opencode_store.say(store, name, 5 * number, "user", QUERY)
        opencode_store.say(
            store, "mine", 1, "assistant", opencode_store.tool("amberdex_search", "running", query=QUERY)
        )
        store.commit()
    assert session_of(Callers(), "opencode", {}) == ("mine", ["mine_m0", "mine_m1"])


def test_an_unknown_client_is_taken_for_an_agent_only_on_proof(say):
    callers = Callers()
    say("mine", "ask1")
    assert session_of(callers, "claude-ai", {}) is None
    say("mine", "call")
    assert session_of(callers, "claude-ai", {}) == ("mine", ["ask1"])


def test_a_transcript_is_followed_as_it_grows_is_torn_and_is_rewritten(home, say):
    callers, path = Callers(), home / ".claude/projects/-shop/mine.jsonl"
    say("mine", "ask1", "reply1", "call")
    assert session_of(callers) == ("mine", ["ask1", "reply1"])
    say("mine", "ask2", "summary")
    whole = path.read_bytes()
    path.write_bytes(whole[:-30])
    assert session_of(callers) == ("mine", ["ask1", "ask2", "reply1"])
    path.write_bytes(whole)
    assert session_of(callers) == ("mine", ["ask2", "summary"])
    path.unlink()
    say("mine", *(f"reply{n}" for n in range(2, 9)), "call")
    assert session_of(callers) == ("mine", [f"reply{n}" for n in range(2, 9)])


def test_following_a_conversation_loads_no_tables_of_encodings(say):
    say("now", "first", "call")
    code = f"""
import sys
from amberdex_pipeline.live.callers import Callers, ToolCall
print(Callers().context_of(ToolCall("claude-code", {CALL}, "")).session, "chardet" in sys.modules)
"""
    assert python(code) == "now False\n"
