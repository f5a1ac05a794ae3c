"""Text stays in its source's scope, with its owner, and out of a project that only shares a folder's name."""

import json
import re

import pytest

import amberdex
from more_transcripts import cursor, cursor_folder
from support import cli, everything, ids, repository, scratch_home, write


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = scratch_home(tmp_path, monkeypatch)
    monkeypatch.chdir(folder)
    return folder


def build(*arguments):
    result = cli("build", *arguments, "--model", "none", "--out", "index", "--format", "json")
    assert result.status == 0, result.err
    return " ".join(result.json["warnings"])


def scopes(index="index"):
    return {d.text.strip(): d.scope for d in everything(amberdex.open(index), include_global=True)}


def set_up(project, agent, monkeypatch):
    monkeypatch.chdir(write(project, {"amberdex.toml": 'model = "none"\n'}))
    result = cli("setup", "--agent", agent)
    assert result.status == 0, result.err
    return scopes(project / ".amberdex")


def note(scope, text):
    return f"---\nscope: {scope}\n---\n{text}\n"


def claims(scope):
    """Each text is the name of its format."""
    nuzo = {"format": "nuzo-memory-export", "version": 1, "memories": [{"content": "nuzo", "scope": scope}]}
    return {
        "a.md": note(scope, "note"),
        "b.jsonl": [{"id": "b", "text": "record", "scope": scope}],
        "c.json": nuzo,
        "d.json": {"results": [{"id": "d", "memory": "mem0", "hash": "1", "metadata": {"scope": scope}}]},
        "e.jsonl": [{"name": "e", "entityType": "t", "observations": ["graph"], "scope": scope}],
        ".beads/issues.jsonl": [{"id": "f-1", "title": "f", "description": "beads", "scope": scope}],
        "nested/amberdex.toml": f'[[sources]]\npath = "."\nscope = "{scope}"\nallow_scopes = ["*"]\n',
        "nested/g.md": "nested",
        "nested/h.md": note(scope, "nested note"),
    }


def source(**keys):
    return "[[sources]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


@pytest.mark.parametrize("scope", ["user:default", "project:blog"])
@pytest.mark.parametrize("allowed", [None, ["team:*"], ["user:default", "project:*"]])
def test_documents_leave_a_fixed_scope_only_where_that_is_allowed(home, scope, allowed):
    write(home / "wiki", claims(scope))
    rules = {"allow_scopes": allowed} if allowed else {}
    write(home, {"amberdex.toml": source(path="wiki", scope="project:shop", **rules)})
    warnings, is_followed = build(), bool(allowed and len(allowed) == 2)
    assert len(scopes()) == 8
    assert set(scopes().values()) == {scope if is_followed else "project:shop"}
    assert warnings.count("not followed") == (0 if is_followed else 8)


def test_no_mapping_or_layout_in_a_fixed_source_moves_its_documents(home):
    files = {
        "blog/amberdex.toml": '[scopes]\n"project:shop" = "user:default"\n'
        + source(path=".", fields={}).replace("{}", '{scope = "to"}'),
        "blog/a.jsonl": [{"text": "mapped", "to": "elsewhere"}],
        "projects/-src-blog/memory/b.md": "laid out",
    }
    build(repository(home / "wiki", files), "--scope", "project:shop")
    assert scopes() == {"mapped": "project:shop", "laid out": "project:shop"}


def test_without_a_fixed_scope_only_a_repositorys_notes_are_held(home):
    build(write(home / "wiki", claims("user:default")))
    assert set(scopes().values()) == {"user:default"}
    build(repository(home / "wiki", {}))
    assert {text for text, scope in scopes().items() if scope == "project:wiki"} == {"note"}


def test_nothing_in_a_project_that_was_set_up_reaches_others(home, monkeypatch):
    shop = repository(home / "shop", claims("user:default") | {"blog/amberdex.toml": "", "blog/i.md": "named"})
    found = set_up(shop, "claude-code", monkeypatch)
    assert len(found) == 10 and set(found.values()) == {"project:shop"}


@pytest.mark.parametrize("value", ["backend", ["backend", "api"], "backend: payments", "read:backend", "src/backend"])
def test_a_scope_that_is_a_subject_is_a_property(home, value):
    files = {name: content for name, content in claims(value).items() if not name.startswith("nested")}
    files |= {"a.md": note(json.dumps(value), "note"), "g.jsonl": [{"id": "g", "decision": "any", "scope": value}]}
    assert not build(repository(home / "shop", files))
    assert len(ids(amberdex.open("index").search("backend", scopes=["project:shop"]))) == 7


def test_a_plain_word_is_a_scope_if_the_source_lists_it(home):
    write(home, {"amberdex.toml": source(path="wiki", allow_scopes=["work"]), "wiki/a.md": note("work", "note")})
    build()
    assert scopes() == {"note": "work"}


def test_a_store_of_our_own_records_names_any_scope(home):
    records = {"r.jsonl": [{"text": name, "scope": name} for name in ("acme", "zenith")]}
    build(write(home / "store", records))
    assert scopes() == {"acme": "acme", "zenith": "zenith"}
    repository(home / "store", {})
    write(home, {"amberdex.toml": source(path="store", allow_scopes=["*"])})
    build("store")
    assert scopes() == {"acme": "acme", "zenith": "zenith"}


def memory(user):
    return {"id": user, "memory": f"of {user}", "user_id": user}


@pytest.mark.parametrize(("flags", "prefix"), [([], ""), (["--scope", "project:store"], "project:store/")])
def test_owners_stay_apart(home, flags, prefix):
    graph = [{"source": "al", "relationship": "owes", "target": "bank"}]
    files = {
        "all.json": {"results": [memory("al"), memory("default")], "relations": graph},
        "bo.json": {"results": [memory("bo")], "relations": [graph[0] | {"source": "bo"}]},
        "memories.jsonl": [{"text": "of cy", "metadata": {"user_id": "cy"}}, {"text": "of di", "scope": "user:di"}],
        "reviews.jsonl": [{"text": "review", "user_id": "7"}],
    }
    assert "users" in build(write(home / "store", files), *flags)
    expected = {f"of {user}": f"{prefix}user:{user}" for user in ("al", "bo", "cy", "di")}
    others = {"bo owes bank": f"{prefix}user:bo", "of default": "project:store/user:default", "review": "project:store"}
    assert scopes() == expected | others


def test_one_owners_store_is_the_sources(home):
    assert not build(write(home / "store", {"all.json": {"results": [memory("al")]}}))
    assert scopes() == {"of al": "project:store"}


def cursors_traces(directory):
    chats = cursor_folder(directory)
    folder = chats.removesuffix("/agent-transcripts")
    return {
        "tool": {f"{chats}/b/b.jsonl": [cursor("assistant", "beside", Read={"path": f"{directory}/a.py"})]},
        "shell": {f"{chats}/b.jsonl": [cursor("assistant", "beside", Shell={"command": f"cd {directory} && ls"})]},
        "prompt": {f"{chats}/b.txt": f"user:\n<user_query>\nIt fails in {directory}.\n</user_query>\n"},
        "trust": {f"{folder}/.workspace-trusted": {"workspacePath": str(directory)}},
        "log": {f"{folder}/worker.log": f"[info] Getting tree structure for workspacePath={directory}\n"},
        "terminal": {f"{folder}/terminals/1.txt": f"---\npid: 1\ncwd: {directory}\n---\n"},
        "workspace": {".config/Cursor/User/workspaceStorage/1/workspace.json": {"folder": directory.as_uri()}},
    }


@pytest.mark.parametrize("trace", ["tool", "shell", "prompt", "trust", "log", "terminal", "workspace"])
@pytest.mark.parametrize("named", ["my/shop", "my-shop"])
def test_a_chat_stays_out_once_a_deleted_namesake_shows(home, monkeypatch, trace, named):
    shop = repository(home / "my-shop", {})
    ours = [cursor("assistant", "ours", Read={"path": f"{shop}/a.py"})]
    chats = {"a.jsonl": [cursor("user", "plain")], "c/c.jsonl": ours, "c/subagents/d.jsonl": [cursor("user", "sent")]}
    write(home / cursor_folder(shop), chats)
    assert {"plain", "ours", "sent"} <= set_up(shop, "cursor", monkeypatch).keys()
    write(home, cursors_traces(home / named)[trace])
    assert cli("refresh").status == 0
    found = scopes(shop / ".amberdex")
    assert found["ours"] == found["sent"] == "project:my-shop"
    assert found.get("plain") == ("project:my-shop" if named == "my-shop" else None)


@pytest.mark.parametrize("is_repository", [False, True])
def test_with_no_other_trace_a_namesakes_parent_raises_doubt(home, is_repository):
    shop = repository(home / "my-shop", {})
    (repository if is_repository else write)(home / "my", {})
    write(home / cursor_folder(shop), {"a.jsonl": [cursor("user", "plain")]})
    build(home / ".cursor/projects")
    assert (scopes()["plain"] == "project:my-shop") == is_repository


@pytest.mark.parametrize("trace", ["history", "memory", "transcript"])
@pytest.mark.parametrize("named", ["my/shop", "my-shop"])
def test_claude_codes_memories_stay_out_too(home, monkeypatch, trace, named):
    shop, directory = repository(home / "my-shop", {}), str(home / named)
    folder = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(shop))}"
    traces = {
        "history": {".claude/history.jsonl": [{"display": "hello", "project": directory}]},
        "memory": {f"{folder}/memory/b.md": f"See `{directory}/a.py`"},
        "transcript": {f"{folder}/s.jsonl": [{"type": "user", "cwd": directory, "message": {"content": "hello"}}]},
    }
    write(home, traces[trace] | {f"{folder}/memory/a.md": "remembered"})
    build(home / ".claude/projects")
    assert scopes()["remembered"].startswith("project:my-shop" if named == "my-shop" else "project:claude-")
    assert ("remembered" in set_up(shop, "claude-code", monkeypatch)) == (named == "my-shop")
