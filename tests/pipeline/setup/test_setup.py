"""`amberdex setup`, always with a scratch home."""

import json
import shutil
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex_models.fetch import cache_folder
from amberdex_pipeline.project.record import data_folder
from amberdex_pipeline.setup import jsonc, toml
from projects import claude_folder
from support import (
    cli,
    contents,
    everything,
    git,
    repository,
    scratch_home,
    stored_text,
    write,
)
from transcripts import claude, codex, item, pi

LEXICAL = {"amberdex.toml": 'model = "none"\n'}
FILES = {"README.md": "# Shop\n\nThe checkout retries a failed payment three times.\n", "src/a.py": "x = 1\n"}
CODEX = '# Mine.\nmodel = "o3"  # fast\n\n[mcp_servers.docs]\ncommand = "docs"\n\n# Colours.\n[tui]\ntheme = "dark"\n'
GEMINI = '{\n\t// Mine.\n\t"theme": "a // b",\n\t"mcpServers": {\n\t\t"docs": {"command": "docs"} /* kept */\n\t}\n}\n'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_MODELS", str(cache_folder()))
    return scratch_home(tmp_path, monkeypatch)


@pytest.fixture
def shop(home, monkeypatch):
    monkeypatch.chdir(repository(home / "my-shop", FILES | LEXICAL))
    return home / "my-shop"


def talk(directory, text):
    name = text.replace(" ", "-")
    write(claude_folder(directory), {f"{name}.jsonl": [claude(name, "user", text, name, cwd=str(directory))]})
    return claude_folder(directory) / f"{name}.jsonl"


def rollout(directory, text):
    return [codex("session_meta", id=text, cwd=str(directory)), codex("response_item", **item("user", text))]


def private_texts(project):
    documents = everything(amberdex.open(project / ".amberdex"), include_archived=True)
    return {document.text.strip() for document in documents if document.kind in ("message", "memory")}


def setup(*arguments):
    result = cli("setup", *arguments)
    assert result.status == 0, result.err
    return result


def outside_the_index(home):
    paths = (path for path in home.rglob("*") if ".amberdex" not in path.parts)
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in paths}


def test_only_this_projects_conversations_get_in(home, shop, monkeypatch):
    git(shop, "worktree", "add", home / "hotfix")
    ours = {"at the root": shop, "in a subfolder": shop / "src", "in a worktree": home / "hotfix"}
    others = {"same name": home / "my/shop", "longer name": home / "my-shop-two", "gone": home / "old/my-shop/src"}
    for text, directory in (ours | {f"foreign {text}": place for text, place in others.items()}).items():
        talk(directory, text)
    agent = [claude("a", "user", "a sub-agent", "at-the-root", cwd=str(shop), isSidechain=True)]
    write(claude_folder(shop), {"at-the-root/subagents/agent-a.jsonl": agent, "memory/a.md": "foreign or ours"})
    write(claude_folder(shop / "src"), {"memory/a.md": "a memory"})
    write(claude_folder(home / "my-shop-two"), {"memory/a.md": "foreign memory"})
    sessions = {
        ".codex/sessions/2026/rollout-a.jsonl": rollout(shop, "from codex"),
        ".codex/sessions/2026/rollout-b.jsonl": rollout(home / "other", "foreign codex"),
        ".codex/archived_sessions/rollout-c.jsonl": rollout(shop, "old codex"),
        ".pi/agent/sessions/--a--/a.jsonl": pi("p", ("user", "from pi"), cwd=str(shop)),
        ".pi/agent/sessions/--b--/b.jsonl": pi("q", ("user", "foreign pi"), cwd=str(home)),
    }
    write(home, sessions)
    monkeypatch.chdir(home / "hotfix/src")
    result = setup()
    assert private_texts(shop) == {*ours, "a sub-agent", "a memory", "from codex", "old codex", "from pi"}
    assert "foreign or" not in stored_text(shop / ".amberdex")
    assert "in this folder too" in result.err and "warning" not in result.err
    assert git(shop, "status", "--porcelain") == git(home / "hotfix", "status", "--porcelain") == ""
    monkeypatch.chdir(shop)
    setup("--remove")
    assert not (home / "hotfix/.codex").exists()


def test_a_memory_without_transcripts_is_taken_only_while_its_folder_can_be_no_other_projects(home, shop):
    write(claude_folder(shop), {"memory/MEMORY.md": "a memory"})
    write(claude_folder(home / "My-Shop"), {"memory/other.md": "foreign"})
    setup()
    assert private_texts(shop) == {"a memory"}
    repository(home / "my.shop", {})
    cli("refresh")
    assert private_texts(shop) == set()


def test_later_sessions_come_with_a_refresh_also_inside_a_repository_of_dotfiles(home, shop):
    repository(home, {".gitignore": "*.jsonl\nmy-shop/\n"})
    setup("--agent", "claude-code", "--agent", "codex")
    talk(shop, "later")
    write(home, {".codex/sessions/rollout-a.jsonl": rollout(shop, "also later")})
    assert cli("refresh").status == 0
    assert private_texts(shop) == {"later", "also later"}


def test_configs_keep_all_else_and_removal_restores_them(home, shop):
    write(home, {"dotfiles/claude.json": {"z": "é", "projects": {"/a": {}}}, ".cursor/a": "", ".gemini/a": ""})
    write(home, {".codex/a": ""})
    write(
        shop, {".codex/config.toml": CODEX, ".gemini/settings.json": GEMINI, ".git/info/exclude": ".codex\n.gemini\n"}
    )
    (home / ".claude.json").symlink_to("dotfiles/claude.json")
    (home / ".claude.json").chmod(0o640)
    talk(shop, "a private remark")
    before = outside_the_index(home)
    assert "part of ~/.gemini/tmp" in setup("--dry-run").out
    assert outside_the_index(home) == before and not (shop / ".amberdex").exists()

    setup()
    entries = [
        json.loads((home / ".claude.json").read_text())["projects"][str(shop)]["mcpServers"],
        tomllib.loads((shop / ".codex/config.toml").read_text())["mcp_servers"],
        json.loads((shop / ".cursor/mcp.json").read_text())["mcpServers"],
        jsonc.parse((shop / ".gemini/settings.json").read_text())["mcpServers"],
    ]
    arguments = ["mcp", "--live", "--compact", "--index", str(shop / ".amberdex")]
    assert [servers["amberdex"]["args"] for servers in entries] == [arguments] * 4
    assert (home / ".claude.json").is_symlink() and git(shop, "status", "--porcelain") == ""
    once = outside_the_index(home), contents(shop / ".amberdex")
    setup()
    assert (outside_the_index(home), contents(shop / ".amberdex")) == once
    setup("--remove", "--dry-run")
    assert (outside_the_index(home), contents(shop / ".amberdex")) == once

    setup("--remove")
    assert outside_the_index(home) == before
    assert "private remark" not in stored_text(shop / ".amberdex")
    assert "nothing to remove" in setup("--remove").out


def test_removal_takes_kept_history_out_of_the_index_and_says_where_it_is(shop):
    transcript = talk(shop, "soon deleted")
    setup()
    transcript.unlink()
    (history,) = data_folder().glob("projects/*/conversations")
    assert str(history) in setup("--remove").out
    assert private_texts(shop) == set() and "soon deleted" in stored_text(history)
    setup()
    assert private_texts(shop) == {"soon deleted"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".codex/config.toml", "model = "),
        (".codex/config.toml", "mcp_servers = 3"),
        (".gemini/settings.json", "{ /* open"),
        (".gemini/settings.json", "[]"),
    ],
)
def test_a_malformed_file_stops_everything(home, shop, name, text):
    write(shop, {name: text})
    before = outside_the_index(home)
    result = cli("setup", "--agent", "claude-code", "--agent", "codex", "--agent", "gemini")
    assert result.status == 2 and f"{shop / name} is malformed" in result.err
    assert outside_the_index(home) == before and not (shop / ".amberdex").exists()


def test_a_committed_file_and_the_users_own_server_are_left_alone(home, shop):
    own = {"mcpServers": {"amberdex": {"command": "amberdex", "args": ["mcp", "--scope", "a"]}}}
    repository(shop, {".codex/config.toml": CODEX})
    write(shop, {".cursor/mcp.json": own})
    before = outside_the_index(home)
    warnings = setup("--agent", "codex", "--agent", "cursor").err
    assert "is committed" in warnings and "did not write" in warnings
    setup("--remove")
    assert outside_the_index(home) == before


def test_outside_a_project_it_says_so(home, monkeypatch):
    monkeypatch.chdir(home)
    result = cli("setup")
    assert result.status == 2 and "no project's git repository" in result.err


def test_an_index_keeps_its_sources_and_vectors_and_the_server_starts_anywhere(home, monkeypatch):
    shop = repository(home / "shop", FILES)
    monkeypatch.chdir(shop)
    assert cli("build", ".", write(home / "notes", {"a.md": "Another scope."})).status == 0
    talk(shop, "why does the invoice total round down")
    result = setup()
    assert "2 drafts" in result.out and "project:notes" in result.out
    assert "round down" in result.out.partition("--limit 1")[2]

    entry = json.loads((home / ".claude.json").read_text())["projects"][str(shop)]["mcpServers"]["amberdex"]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "invoice total"}}},
    ]
    assert not shutil.which("amberdex")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([entry["command"], *entry["args"]], cwd=home, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            answer = server.stdout.readline() if "id" in message else None
        server.stdin.close()
    assert "round down" in answer


keys = st.text('ab"/*\\,}é', max_size=3)
values = st.recursive(keys | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=6)


@given(st.dictionaries(keys, values), st.sampled_from([None, 2, "\t"]), st.sampled_from(["", ' // "}, \n', "/* { */"]))
def test_a_json_edit_changes_one_member_and_can_be_undone(content, indent, comment):
    text = comment + "{" + comment + json.dumps(content, indent=indent)[1:-1] + comment + "}" + comment
    edited = jsonc.inserted(text, ("servers", "ours"), {"args": ["x"]})
    assert jsonc.parse(edited) == content | {"servers": {"ours": {"args": ["x"]}}}
    assert jsonc.without(edited, ("servers",)) == text
    for key in content:
        assert jsonc.parse(jsonc.without(text, (key,))) == {k: v for k, v in content.items() if k != key}


@pytest.mark.parametrize("text", ["", "a = 1", CODEX, CODEX.replace("\n", "\r\n"), "mcp_servers.docs.command = 'a'\n"])
def test_a_toml_edit_can_be_undone_and_spares_later_comments(text):
    path, entry = ("mcp_servers", "ours"), {"args": ["x"], "env": {"A": "b"}}
    edited = toml.inserted(text, path, entry)
    assert toml.parse(edited)["mcp_servers"]["ours"] == entry
    assert toml.without(edited, path) == text
    assert toml.without(edited + "# Later.\n[later]\n", path).endswith("# Later.\n[later]\n")


def test_an_inline_list_of_servers_is_edited_in_place():
    edited = toml.inserted("mcp_servers = { docs = { command = 'a' } }\n", ("mcp_servers", "ours"), {"args": []})
    assert list(toml.parse(edited)["mcp_servers"]) == ["docs", "ours"]
    assert list(toml.parse(toml.without(edited, ("mcp_servers", "ours")))["mcp_servers"]) == ["docs"]


def test_the_sessions_of_a_removed_worktree_stay(shop, home):
    git(shop, "worktree", "add", "--quiet", home / "hotfix")
    talk(home / "hotfix", "mend the refund")
    setup()
    git(shop, "worktree", "remove", home / "hotfix")
    assert cli("build").status == 0
    assert private_texts(shop) == {"mend the refund"}


def test_a_password_in_a_remote_s_url_is_stored_nowhere(shop, home):
    start = codex("session_meta", id="s", cwd=str(shop), git={"repository_url": "https://bob:Xq7plum9@host/shop.git"})
    write(home / ".codex/sessions", {"rollout.jsonl": [start, codex("response_item", **item("user", "clone it"))]})
    setup()
    assert private_texts(shop) == {"clone it"}
    assert "Xq7plum9" not in stored_text(shop / ".amberdex")


SETTINGS = ".claude/settings.local.json"
LINT = {"type": "command", "command": "lint"}


def prompt_hooks(project):
    groups = jsonc.parse((project / SETTINGS).read_text())["hooks"]["UserPromptSubmit"]
    return [entry for group in groups for entry in group["hooks"]]


@pytest.mark.parametrize(
    "settings",
    [
        None,
        '{\r\n\t"permissions": {"allow": []}\r\n}',
        '{"hooks": {"UserPromptSubmit": []}}',
        {"hooks": {"Stop": [{"hooks": [LINT]}], "UserPromptSubmit": [{"hooks": [LINT]}]}},
    ],
)
def test_the_hook_is_added_once_and_removed_without_a_trace(home, shop, settings):
    write(shop, {SETTINGS: settings, ".git/info/exclude": SETTINGS} if settings else {})
    before = outside_the_index(home)
    assert "Add the hook to" in setup("--agent", "claude-code", "--dry-run").out
    assert outside_the_index(home) == before
    setup("--agent", "claude-code")
    ours, *others = prompt_hooks(shop)
    assert ours["timeout"] == 10 and others == [LINT] * isinstance(settings, dict)
    assert git(shop, "status", "--porcelain") == ""
    once = outside_the_index(home)
    setup("--agent", "claude-code")
    assert outside_the_index(home) == once
    assert "Take the hook out" in setup("--remove").out
    assert outside_the_index(home) == before


def test_the_registered_hook_runs_anywhere_and_follows_the_scopes(home, monkeypatch):
    shop = repository(home / "it's a shop", FILES | LEXICAL)
    monkeypatch.chdir(shop)
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")
    talk(shop, "the invoice total rounds down")
    setup()
    write(
        shop, {SETTINGS: {"hooks": {"UserPromptSubmit": [{"hooks": [LINT, prompt_hooks(shop)[0] | {"timeout": 3}]}]}}}
    )
    assert (
        cli("build", ".", write(home / "notes", {"a.md": "Elsewhere the invoice total rounds down too."})).status == 0
    )
    setup()
    lint, ours = prompt_hooks(shop)
    assert lint == LINT and ours["timeout"] == 3 and "--scope" in ours["command"]
    event = json.dumps({"prompt": "invoice total rounds down", "cwd": str(home / "notes")})
    output = subprocess.check_output(ours["command"], shell=True, input=event, text=True)
    assert "the invoice total rounds down" in output and "Elsewhere" not in output
    assert "Take the hook out" in setup("--no-hook").out
    assert prompt_hooks(shop) == [LINT]


@pytest.mark.parametrize("file", [f"my-shop/{SETTINGS}", "my-shop/.claude/settings.json", ".claude/settings.json"])
def test_the_users_own_hook_is_neither_doubled_nor_removed(home, shop, file):
    own = {"type": "command", "command": "amberdex hook --index .amberdex"}
    write(home, {file: {"hooks": {"UserPromptSubmit": [{"hooks": [own]}]}}})
    before = outside_the_index(home)
    assert "Add no hook" in setup("--agent", "claude-code").out
    assert (shop / SETTINGS).exists() == (home / file == shop / SETTINGS)
    setup("--remove")
    assert outside_the_index(home) == before


@pytest.mark.parametrize("text", ["{", '{"hooks": []}', '{"hooks": {"UserPromptSubmit": {}}}'])
def test_malformed_settings_stop_only_a_setup_with_the_hook(shop, text):
    write(shop, {SETTINGS: text})
    result = cli("setup", "--agent", "claude-code")
    assert result.status == 2 and "--no-hook" in result.err and not (shop / ".amberdex").exists()
    setup("--agent", "claude-code", "--no-hook")
    assert (shop / SETTINGS).read_text() == text


def test_committed_settings_get_no_hook(shop):
    repository(shop, {SETTINGS: "{}"})
    assert "No hook is registered" in setup("--agent", "claude-code").err
    assert git(shop, "status", "--porcelain") == ""


@given(st.lists(values, max_size=4), st.sampled_from([None, 2, "\t"]))
def test_a_json_edit_changes_one_item_and_can_be_undone(items, indent):
    text = json.dumps({"list": items}, indent=indent)
    edited = jsonc.inserted(text, ("list", 0), {"a": []})
    assert json.loads(edited) == {"list": [{"a": []}, *items]}
    assert jsonc.without(edited, ("list", 0)) == text
    for position in range(len(items)):
        assert json.loads(jsonc.without(text, ("list", position)))["list"] == items[:position] + items[position + 1 :]
