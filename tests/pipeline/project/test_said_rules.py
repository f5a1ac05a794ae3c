import re
import shutil
from pathlib import Path

from projects import claude_folder, hits, run
from support import cli, write
from transcripts import claude

PATCH, MOCKS = "We only do patch releases.", "Never mock the payment gateway."


def say(shop, session, text):
    line = claude(f"{session}-1", "user", text, session, cwd=str(shop), timestamp="2026-03-01T09:00:00Z")
    return write(claude_folder(shop), {f"{session}.jsonl": [line]}) / f"{session}.jsonl"


def listed():
    return {rule["text"]: rule["id"] for rule in run("rules", "--format", "json").json["rules"]}


def test_a_dismissed_rule_stays_so_and_its_message_is_still_found(shop):
    transcript = say(shop, "first", f"{PATCH} {MOCKS}")
    run("setup", "--agent", "claude-code")
    rules = listed()
    assert f"{rules[PATCH]} {PATCH} (first:first-1 2026-03-01)" in run("rules").out
    assert "several rules" in cli("rules", "--dismiss", "first:first-1").err
    assert "No standing rule has the id" in cli("rules", "--dismiss", "nothing").err
    assert run("rules", "--dismiss", rules[PATCH], "--format", "json").json["action"] == "dismissed"
    assert list(listed()) == [MOCKS]
    transcript.unlink()
    shutil.rmtree(shop / ".amberdex")
    say(shop, "second", PATCH.lower())
    run("refresh")
    assert list(listed()) == [MOCKS]
    assert len(hits("patch releases")) == 2


def test_a_kept_rule_is_a_memory_of_its_conversation(shop):
    say(shop, "first", f"That is wrong. {MOCKS}")
    run("setup", "--agent", "claude-code")
    assert "--keep" in cli("rules", "--shared").err
    assert "Give one of them" in cli("rules", "--keep", "a", "--dismiss", "b").err
    memory = run("rules", "--keep", "first:first-1", "--shared", "--format", "json").json["memory"]
    assert Path(memory["path"]).is_relative_to(shop)
    assert re.search(rf"(?s)session: \W?first\b.*{MOCKS}", Path(memory["path"]).read_text())
    told = [(e["id"], e["type"]) for e in run("brief", "--format", "json").json["entries"] if e["text"] == MOCKS]
    assert told == [(memory["id"], "rule")]
    run("forget", memory["id"])
    assert listed() == {}
