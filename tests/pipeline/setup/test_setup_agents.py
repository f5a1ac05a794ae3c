"""`amberdex setup` finds every agent's transcripts, also where they name no directory or lie beside tokens."""

import json
import os
from contextlib import closing
from pathlib import Path

import pytest

import amberdex
import cursor_store
import opencode_store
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
from stores import LOGIN, database
from support import (
    cli,
    everything,
    git,
    linux_only,
    placed,
    repository,
    scratch_home,
    stored_text,
    write,
)
from transcripts import claude, codex, item, pi

BESIDE_TRANSCRIPTS = (
    ".gemini/oauth_creds.json .gemini/tmp/ours/logs.json .gemini/tmp/ours/checkpoint-a.json .qwen/settings.json "
    ".copilot/config.json .copilot/session-state/ours/files/a.jsonl .cursor/mcp.json .local/share/opencode/auth.json "
    ".local/share/opencode/storage/session_share/a.json"
).split()
OPENCODE = ".local/share/opencode"
CURSOR = "Cursor/User/globalStorage/state.vscdb"
LINE = "temperature = measure(kiln, 1200)"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return scratch_home(tmp_path, monkeypatch)


@pytest.fixture
def shop(home, monkeypatch):
    monkeypatch.chdir(repository(home / "my-shop", {"amberdex.toml": 'model = "none"\n', "src/a.py": "x = 1\n"}))
    return home / "my-shop"


def talks(name, directory):
    def in_gemini(text):
        return [gemini_header(text, directory), gemini(text, "user", text)]

    return {
        f".gemini/tmp/{name}/.project_root": str(directory),
        f".gemini/tmp/{name}/chats/session-a.jsonl": in_gemini(f"gemini {name}"),
        f".qwen/projects/{name}/chats/a.jsonl": [qwen(name, "user", f"qwen {name}", session=name, cwd=directory)],
        f".copilot/session-state/{name}/events.jsonl": [
            copilot_start(f"c{name}", directory),
            copilot(name, "user.message", content=f"copilot {name}"),
        ],
        f"{cursor_folder(directory)}/k{name}/k{name}.jsonl": [cursor("user", f"cursor {name}")],
    }


def said(*names):
    return {f"{agent} {name}" for agent in ("gemini", "qwen", "copilot", "cursor") for name in names}


def messages(project):
    return {document.text for document in everything(amberdex.open(project / ".amberdex"), kinds=["message"])}


def run(*arguments):
    result = cli(*arguments)
    assert result.status == 0, result.err
    return result


def test_only_this_projects_transcripts_get_in_and_nothing_beside_them(home, shop):
    for tree in ("hotfix", "old-tree"):
        git(shop, "worktree", "add", home / tree)
    places = {"ours": shop, "below": shop / "src", "tree": home / "hotfix", "foreign": write(home / "my-shop-two", {})}
    for name, directory in places.items():
        write(home, talks(name, directory))
    write(home, dict.fromkeys(BESIDE_TRANSCRIPTS, '{"text": "a token", "scope": "project:my-shop"}'))
    for text, directory in {"by hash": home / "old-tree", "foreign hash": home}.items():
        old = gemini_header(text, directory, messages=[gemini(text, "user", text)])
        write(home, {f".gemini/tmp/{old['projectHash']}/chats/session-b.json": old})
    assert "warning" not in run("setup").err
    assert messages(shop) == said("ours", "below", "tree") | {"by hash"}
    assert not any(text in stored_text(shop / ".amberdex") for text in (*said("foreign"), "foreign hash", "a token"))
    assert {scope for _, scope, _ in placed(shop / ".amberdex")} == {"project:my-shop"}
    write(home, talks("later", shop))
    run("refresh")
    assert messages(shop) > said("later")
    run("setup", "--remove")
    assert not messages(shop) and not (shop / ".qwen").exists()


def edits(name, directory):
    """In each format that is a file, a request that is named after it and an edit."""
    path, new = f"{directory}/src/a.py", {"old_string": "x = 1", "new_string": LINE}
    use = {"type": "tool_use", "id": "a", "name": "Edit", "input": {"file_path": path, **new}}
    call = {"type": "toolCall", "id": "a", "name": "edit", "arguments": {"path": path, "newText": LINE}}
    patch = json.dumps({"input": f"*** Update File: src/a.py\n+{LINE}"})
    plain = f"user:\ntext {name}\nassistant:\n[Tool call] Write\n  path: {path}\n  contents: {LINE}\n"
    place = {"session": f"q{name}", "cwd": directory}
    return {
        f".claude/projects/{name}/a.jsonl": [
            claude(f"{name}{role}", role, content, f"s{name}", cwd=str(directory))
            for role, content in (("user", f"claude {name}"), ("assistant", [use]))
        ],
        f".codex/sessions/{name}.jsonl": [
            codex("session_meta", id=f"x{name}", cwd=str(directory)),
            codex("response_item", **item("user", f"codex {name}")),
            codex("response_item", type="function_call", name="apply_patch", call_id="a", arguments=patch),
        ],
        f".pi/agent/sessions/{name}/a.jsonl": pi(
            f"p{name}", ("user", f"pi {name}"), ("assistant", [call]), cwd=str(directory)
        ),
        f".gemini/tmp/{name}/chats/session-a.jsonl": [
            gemini_header(f"g{name}", directory),
            gemini(name, "user", f"gemini {name}"),
            gemini("a", "gemini", "", gemini_call("replace", file_path=path, **new)),
        ],
        f".qwen/projects/{name}/chats/a.jsonl": [
            qwen(name, "user", f"qwen {name}", **place),
            *qwen_call("a", "edit", file_path=path, **new),
        ],
        f".copilot/session-state/{name}/events.jsonl": [
            copilot_start(f"c{name}", directory),
            copilot(name, "user.message", content=f"copilot {name}"),
            *copilot_call("a", "edit", {"path": path, "new_str": LINE}),
        ],
        f"{cursor_folder(directory)}/k{name}.jsonl": [
            cursor("user", f"cursor {name}"),
            cursor("assistant", "", StrReplace={"path": path, **new}),
        ],
        f"{cursor_folder(directory)}/t{name}.txt": plain,
        f"{cursor_folder(directory)}/d{name}.jsonl": [cursor("user", f"cursor-db {name}")],
        **{
            f"{OPENCODE}/{file}": content
            for file, content in opencode_store.tree(f"ses_{name}", str(directory), f"tree {name}").items()
        },
        f"{OPENCODE}/storage/part/ses_{name}_m1/b.json": opencode_store.tool("edit", filePath=path, newString=LINE),
    }


@linux_only
def test_every_agents_edits_lead_from_the_file_to_the_request(home, shop):
    write(shop, {"src/a.py": f"{LINE}\n"})
    other = repository(home / "other", {"src/a.py": f"{LINE}\n"})
    with (
        closing(database(home / OPENCODE / "opencode.db", opencode_store.SCHEMA)) as opencode,
        closing(database(Path(os.environ["XDG_CONFIG_HOME"], CURSOR), cursor_store.SCHEMA)) as chats,
    ):

        def work(name, directory):
            write(home, edits(name, directory))
            edit = cursor_store.call("search_replace", relativeWorkspacePath="src/a.py", newString=LINE)
            cursor_store.chat(chats, f"d{name}", f"cursor-db {name}", edit, **cursor_store.at(directory))
            opencode_store.session(opencode, f"o{name}", directory)
            opencode_store.say(opencode, f"o{name}", 1, "user", f"opencode {name}")
            edit = opencode_store.tool("edit", filePath=f"{directory}/src/a.py", newString=LINE)
            opencode_store.say(opencode, f"o{name}", 2, "assistant", edit)

        work("ours", shop)
        work("foreign", other)
        assert "warning" not in run("setup").err
        work("later", shop)
        work("laterforeign", other)
        run("refresh")
    formats = "claude codex pi gemini qwen copilot cursor text cursor-db opencode tree".split()
    requests = sorted(f"{format} {name}" for format in formats for name in ("ours", "later"))
    index = amberdex.open(shop / ".amberdex")
    assert sorted(document.text for document in everything(index, kinds=["message"])) == requests
    assert [session.files for session in index.sessions(limit=50).sessions] == [["src/a.py"]] * len(requests)
    entries = index.related("src/a.py:1", relations=["edited_in"], limit=50).entries
    assert sorted(index.get(entry.id).text for entry in entries) == requests
    assert all("wrote 1 line" in entry.reason for entry in entries)
    stored = stored_text(shop / ".amberdex")
    assert LOGIN not in stored and not any(f"{format} foreign" in stored for format in formats)


def test_cursors_folder_may_be_shared_with_another_project(home, shop):
    namesake = write(home / "my/shop", {})
    lines = {
        "a": cursor("user", "foreign or ours"),
        "b": cursor("assistant", "ours", Read={"path": f"{shop}/src/a.py"}),
        "c": cursor("assistant", "foreign", Read={"path": f"{namesake}/a.py"}),
    }
    write(home / cursor_folder(shop), {f"{name}.jsonl": [line] for name, line in lines.items()})
    assert str(namesake) in run("setup", "--agent", "cursor").err
    assert messages(shop) == {"ours"}
    run("remove", home / cursor_folder(shop) / "b.jsonl")
    assert not messages(shop)


@linux_only
def test_the_agents_variables_move_their_folders(home, shop, monkeypatch):
    moved = write(home / "moved", talks("ours", shop))
    folders = {"QWEN_HOME": ".qwen", "COPILOT_HOME": ".copilot", "CURSOR_DATA_DIR": ".cursor", "GEMINI_CLI_HOME": ""}
    for variable, folder in (folders | {"XDG_DATA_HOME": "data", "XDG_CONFIG_HOME": "config"}).items():
        monkeypatch.setenv(variable, str(moved / folder))
    write(moved, {"data/opencode/auth.json": "{}"})
    run("setup")
    assert messages(shop) == said("ours")
    paths = {store.path for store in Project(shop / ".amberdex").selection.stores}
    stores = ("config/Cursor/User/globalStorage/state.vscdb", "data/opencode/opencode.db", "data/opencode/storage")
    assert paths > {moved / store for store in stores}
