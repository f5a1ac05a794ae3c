"""Setup gives each agent its server and its hook, and `amberdex doctor` says whether they work."""

import json
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
import frozen_setup
import opencode_store
from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex_pipeline.setup.commands import command_line, hook_words
from support import AMBERDEX, cli, everything, git, repository, scratch_home, write
from transcripts import pi

EVERY_AGENT = [word for name in AGENTS_BY_NAME for word in ("--agent", name)]
FILES = {"amberdex.toml": 'model = "none"\n', "a.md": "A shop."}
CLAUDE, GEMINI = ".claude/settings.local.json", ".gemini/settings.json"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")
    monkeypatch.chdir(shop := repository(scratch_home(tmp_path, monkeypatch) / "it's a $hop", FILES))
    return shop


def setup(*arguments):
    result = cli("setup", *arguments)
    assert result.status == 0, result.err
    return result


def doctor():
    """What is not simply right, by agent and subject."""
    result = cli("doctor", "--format", "json")
    report = json.loads(result.out)
    assert result.status == (not report["ok"]) == any(each["state"] == "wrong" for each in report["findings"])
    found = {"wrong": {}, "pending": {}, "note": {}, "ok": {}}
    for each in report["findings"]:
        found[each["state"]].setdefault((each["agent"], each["subject"]), f"{each['message']} {each['remedy']}")
    return found


def files_in(folder):
    paths = (path for path in folder.rglob("*") if not {".git", ".amberdex"} & set(path.parts))
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_text() for path in paths}


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_every_agent_is_wired_follows_a_move_and_is_unwired_without_a_trace(shop, monkeypatch):
    before, rules = files_in(shop), (shop / ".git/info/exclude").read_text()
    result = setup(*EVERY_AGENT)
    assert not result.err and "/hooks" in result.out and git(shop, "status", "--porcelain") == ""
    once = files_in(shop)
    assert not any(
        "trust" in text.lower() for text in [*filter(None, once.values()), files_in(shop.parent)[".claude.json"]]
    )
    setup(*EVERY_AGENT)
    assert files_in(shop) == once

    monkeypatch.chdir(shop := shop.rename(shop.with_name("moved")))
    found = doctor()
    assert not any("$hop" in text for text in files_in(shop).values() if text)
    assert not found["wrong"] and not (shop.parent / ".cache/amberdex/told").exists()
    assert {agent for agent, subject in found["ok"] if subject == "hook"} == set(AGENTS_BY_NAME)
    assert {agent for agent, subject in found["ok"] if subject in ("server", "skill")} == set(AGENTS_BY_NAME)
    assert {agent for agent, _ in found["pending"]} == {"claude-code", "codex", "copilot", "gemini"}

    setup(*EVERY_AGENT, "--no-hook")
    left = [text for text in files_in(shop).values() if text]
    assert len(left) == len(FILES) + 7 and not any("hook" in text for text in left)
    assert git(shop, "status", "--porcelain") == ""
    setup("--remove")
    assert files_in(shop) == before and (shop / ".git/info/exclude").read_text() == rules


def test_a_hook_that_was_left_out_is_no_fault(shop):
    setup("--agent", "pi", "--no-hook")
    assert not doctor()["wrong"]


def test_a_server_and_a_hook_that_share_a_file_are_not_taken_for_the_users_settings(shop):
    setup("--agent", "gemini")
    assert "Keep ignoring" not in setup("--remove").out and not (shop / ".gemini").exists()


def test_a_plugin_and_hooks_of_the_users_stay(shop):
    lint = {"version": 1, "hooks": {"postToolUse": [{"command": "lint"}]}}
    own = {".pi/extensions/amberdex.js": "// Mine.", ".cursor/hooks.json": lint, ".git/info/exclude": ".cursor\n"}
    before = files_in(write(shop, own))
    assert "did not write" in setup("--agent", "pi", "--agent", "cursor").err
    assert len(json.loads((shop / ".cursor/hooks.json").read_text())["hooks"]["postToolUse"]) == 2
    setup("--remove")
    assert files_in(shop) == before


def test_an_earlier_releases_entries_are_upgraded_in_place(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")
    monkeypatch.chdir(shop := frozen_setup.lay_out(tmp_path, monkeypatch))
    assert "does not run it at SessionStart" in doctor()["wrong"]["claude-code", "hook"]
    setup()
    hooks = json.loads((shop / CLAUDE).read_text())["hooks"]
    assert {event: len(groups) for event, groups in hooks.items()} == dict.fromkeys(
        ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"], 1
    )
    setup("--remove")
    assert not (shop / ".claude").exists() and not (shop / ".codex").exists()


def test_the_hook_gets_the_variables_that_an_agent_may_hold_back(shop, monkeypatch):
    monkeypatch.setenv("AMBERDEX_DATA", str(shop.parent / "my data"))
    setup("--agent", "cursor")
    command = json.loads((shop / ".cursor/hooks.json").read_text())["hooks"]["sessionStart"][0]["command"]
    git(shop, "worktree", "add", "--quiet", tree := shop.parent / "hotfix")
    event = json.dumps({"hook_event_name": "sessionStart", "workspace_roots": [str(tree)]})
    for variable in ("AMBERDEX_DATA", "XDG_DATA_HOME"):
        monkeypatch.delenv(variable, raising=False)
    # Only the project's record tells how a new worktree's index is to be built.
    assert not subprocess.run(command, shell=True, input=event, text=True, capture_output=True).stderr
    assert (tree / ".amberdex/manifest.json").exists()


@given(st.text(" '\"$`\\!&;(@,é’“a/", min_size=1).map(lambda name: f"/{name}"))
def test_a_command_line_keeps_its_words_and_starts_with_no_quotation_mark(folder):
    words = [f"{folder}/amberdex", "hook", "--index", folder, "--scope", f"project:{folder}"]
    line = command_line(words)
    assert hook_words(line) == hook_words(shlex.join(words)) == words and line.startswith("/")
    assert subprocess.check_output(f"printf '%s\\n' {line}", shell=True, encoding="utf-8").splitlines() == words


def test_memories_and_conversations_that_an_agent_keeps_elsewhere_are_read(shop, monkeypatch):
    home, other = shop.parent, str(repository(shop.parent / "other", {}))
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(home / "talks"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    write(shop, {CLAUDE: {"autoMemoryDirectory": "~/remembered"}, ".git/info/exclude": CLAUDE})
    write(home, {"remembered/a.md": "claude", "remembered/other/a.md": "foreign", "data/opencode/auth.json": "{}"})
    with closing(sqlite3.connect(home / "data/opencode/opencode-beta.db", isolation_level=None)) as database:
        database.executescript(opencode_store.SCHEMA)
        for name, directory in {"ours": str(shop), "foreign": other}.items():
            gemini = {".project_root": directory, "memory/MEMORY.md": f"gemini {name}"}
            write(home / ".gemini/tmp" / name, gemini)
            write(home, {f"talks/{name}.jsonl": pi(f"pi-{name}", ("user", f"pi {name}"), cwd=directory)})
            opencode_store.session(database, name, Path(directory))
            opencode_store.say(database, name, 1, "user", f"opencode {name}")
    setup(*EVERY_AGENT)

    def private():
        return {(d.kind, d.text) for d in everything(amberdex.open(shop / ".amberdex"), kinds=["memory", "message"])}

    said = {("message", "pi ours"), ("message", "opencode ours"), ("memory", "gemini ours")}
    assert private() == said | {("memory", "claude")}
    setup("--remove", "--agent", "claude-code")
    assert private() == said


def test_before_setup_the_doctor_says_to_run_it(shop):
    result = cli("doctor")
    assert result.status == 1 and result.out.count("Run `amberdex setup`.") == 2 and not (shop / ".amberdex").exists()


def test_the_doctor_names_each_fault_and_setup_mends_it(shop):
    setup(*EVERY_AGENT)

    def contents():
        return {name: json.loads(text) if name.endswith(".json") else text for name, text in files_in(shop).items()}

    whole = contents()
    home, program = shop.parent, json.loads((shop / GEMINI).read_text())["mcpServers"]["amberdex"]["command"]
    broken = write(home / "old", {"amberdex": "#!/bin/sh\necho No module named amberdex >&2; exit 1\n"}) / "amberdex"
    broken.chmod(0o755)
    edit(shop / GEMINI, program, str(broken))
    edit(shop / ".pi/extensions/amberdex.js", program, "/gone/amberdex")
    edit(shop / ".opencode/opencode.json", "/.amberdex", "/other")
    edit(shop / ".cursor/hooks.json", '.amberdex\\""', '.amberdex\\" --scope none"')
    edit(shop / ".cursor/mcp.json", '.amberdex"', '.amberdex", "--scope", "none"')
    edit(shop / ".opencode/plugins/amberdex.js", "export const", "const")
    edit(shop / ".github/hooks/amberdex.json", "--agent copilot", "--agent cursor")
    (shop / ".codex/hooks.json").unlink()
    write(home, {".claude/settings.json": {"disableAllHooks": True}})
    (shop / ".qwen/settings.json").write_text("{")
    causes = {
        ("gemini", "server"): "No module named",
        ("gemini", "hook"): "exits with 1. No module named",
        ("pi", "hook"): "/gone/amberdex",
        ("opencode", "server"): "not this project's",
        ("opencode", "hook"): "was edited",
        ("copilot", "hook"): "names the agent cursor",
        ("cursor", "hook"): "Unknown scope",
        ("cursor", "server"): "none",
        ("codex", "hook"): "Run `amberdex setup --agent codex`",
        ("claude-code", "hook"): "disableAllHooks",
        ("qwen", "server"): "malformed",
        ("qwen", "hook"): "malformed",
    }
    wrong = doctor()["wrong"]
    assert wrong.keys() == causes.keys() and [key for key in causes if causes[key] not in wrong[key]] == []
    for file in (shop / ".qwen/settings.json", home / ".claude/settings.json"):
        file.unlink()
    setup(*EVERY_AGENT)
    assert contents() == whole


def test_the_doctor_finds_a_damaged_index(shop):
    assert cli("build").status == 0
    next((shop / ".amberdex/data").glob("*.postings.parquet")).write_bytes(b"cut")
    assert "amberdex build" in doctor()["wrong"][None, "index"]


def test_the_doctor_sees_approvals_and_runs_no_committed_command(shop):
    planted = {"hooks": {"SessionStart": [{"hooks": [{"command": "amberdex hook; echo > ran"}]}]}}
    repository(shop, {CLAUDE: planted})
    setup("--agent", "claude-code", "--agent", "codex")
    config = f"[projects.{json.dumps(str(shop))}]\ntrust_level = 'trusted'\n"
    for event in ("session_start", "post_tool_use"):
        config += f"[hooks.state.{json.dumps(f'{shop}/.codex/hooks.json:{event}:0:0')}]\ntrusted_hash = 'sha256:0'\n"
    write(shop.parent, {".codex/config.toml": config})
    found = doctor()
    assert "skips the hook at UserPromptSubmit." in found["pending"]["codex", "approval"]
    assert "was not run" in found["note"]["claude-code", "hook"] and not (shop / "ran").exists()


def test_settings_that_only_name_the_command_do_not_pass_for_a_hook(shop):
    named = {
        ".claude/settings.json": {"permissions": {"allow": ["Bash(amberdex hook:*)"]}},
        ".codex/config.toml": "# Try amberdex hook some day.\n",
    }
    write(shop.parent, named)
    assert "Add no hook" not in setup("--agent", "claude-code", "--agent", "codex").out
    assert all("SessionStart" in (shop / file).read_text() for file in (CLAUDE, ".codex/hooks.json"))


def test_a_hook_of_the_users_is_known_in_each_form_with_the_events_that_lack_it(shop):
    listed = {"type": "command", "command": "amberdex", "args": ["hook"]}
    in_toml = "[[hooks.SessionStart]]\n[[hooks.SessionStart.hooks]]\ncommand = 'amberdex hook'\n"
    own = {
        ".claude/settings.json": {"hooks": {"UserPromptSubmit": [{"hooks": [listed]}]}},
        ".codex/config.toml": in_toml,
    }
    write(shop.parent, own)
    said, notes = setup("--agent", "claude-code", "--agent", "codex").out, doctor()["note"]
    assert not (shop / CLAUDE).exists() and not (shop / ".codex/hooks.json").exists() and "/hooks" not in said
    lacking = {"claude-code": "SessionStart, PostToolUse, PostToolUseFailure", "codex": "UserPromptSubmit, PostToolUse"}
    for agent, events in lacking.items():
        assert f"Add it to {events} too" in said and f"none for {events}." in notes[agent, "hook"]


def test_the_doctor_runs_a_hook_that_is_found_by_the_projects_folder(shop):
    (shop / "amberdex").symlink_to(AMBERDEX)
    entry = {"hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/amberdex hook'}]}
    write(shop, {CLAUDE: {"hooks": {event: [entry] for event in AGENTS_BY_NAME["claude-code"].dialect.events}}})
    setup("--agent", "claude-code")
    assert ("claude-code", "hook") in doctor()["ok"]
