"""`amberdex setup` finds the transcripts of the agents that name no directory or keep tokens beside them."""

import os

import pytest

import amberdex
from amberdex._format.local import read_local_state
from more_transcripts import copilot, copilot_start, cursor, cursor_folder, gemini, gemini_header, qwen
from support import AGENTS_VARIABLES, cli, everything, git, linux_only, placed, program, repository, stored_text, write

BESIDE_TRANSCRIPTS = (
    ".gemini/oauth_creds.json .gemini/tmp/ours/logs.json .gemini/tmp/ours/checkpoint-a.json .qwen/settings.json "
    ".copilot/config.json .copilot/session-state/ours/files/a.jsonl .cursor/mcp.json .local/share/opencode/auth.json "
    ".local/share/opencode/storage/session_share/a.json"
).split()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(AGENTS_VARIABLES):
            monkeypatch.delenv(name)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(program("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "me"))
    return write(tmp_path / "me", {})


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


@linux_only
def test_the_agents_variables_move_their_folders(home, shop, monkeypatch):
    moved = write(home / "moved", talks("ours", shop))
    folders = {"QWEN_HOME": ".qwen", "COPILOT_HOME": ".copilot", "CURSOR_DATA_DIR": ".cursor", "GEMINI_CLI_HOME": ""}
    for variable, folder in (folders | {"XDG_DATA_HOME": "data", "XDG_CONFIG_HOME": "config"}).items():
        monkeypatch.setenv(variable, str(moved / folder))
    write(moved, {"data/opencode/auth.json": "{}"})
    run("setup")
    assert messages(shop) == said("ours")
    paths = {added.path for added in read_local_state(shop / ".amberdex").command.added}
    stores = ("config/Cursor/User/globalStorage/state.vscdb", "data/opencode/opencode.db", "data/opencode/storage")
    assert paths > {moved / store for store in stores}
