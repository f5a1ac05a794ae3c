"""A project that is set up in a scratch home, and its agents' conversations."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from amberdex_models.fetch import cache_folder
from amberdex_pipeline.project.record import data_folder
from support import cli, repository, scratch_home, stored_text, write
from transcripts import claude

FILES = {"README.md": "The checkout retries a marzipan payment.\n", "plans.md": "Move to zanzibar.\n"}
LEXICAL = {"amberdex.toml": 'model = "none"\n'}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_MODELS", str(cache_folder()))
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")
    monkeypatch.delenv("AMBERDEX_DATA")
    return write(scratch_home(tmp_path, monkeypatch), {".claude/settings.json": {}})


@pytest.fixture
def shop(home, monkeypatch):
    monkeypatch.chdir(repository(home / "shop", FILES | LEXICAL))
    return home / "shop"


def claude_folder(directory):
    return Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(directory))


def talk(directory, word, *, subagent=None):
    """A conversation whose session is `word`-session. Returns its transcript."""
    session, where = f"{word}-session", {"cwd": str(directory)}
    files = {f"{session}.jsonl": [claude(f"{word}-1", "user", f"Tell me about the {word}", session, **where)]}
    if subagent:
        line = claude(f"{word}-2", "assistant", f"I found the {subagent}", session, isSidechain=True, **where)
        files[f"{session}/subagents/agent-a.jsonl"] = [line]
    return write(claude_folder(directory), files) / f"{session}.jsonl"


def run(*arguments):
    result = cli(*arguments)
    assert result.status == 0, result.err
    return result


def hits(word, *flags):
    result = cli("search", f'"{word}"', "--mode", "lexical", "--min-confidence", "weak", "--format", "json", *flags)
    assert result.status in (0, 1), result.err
    return result.json["hits"]


def finds(*words):
    return [word for word in words if hits(word)]


def all_that_is_stored(*checkouts):
    """In the indexes, their caches and the data folder."""
    return " ".join(map(stored_text, (data_folder(), *(checkout / ".amberdex" for checkout in checkouts))))


def hook_says(checkout, prompt, cwd):
    """Runs the command that setup registered in the checkout."""
    (group,) = json.loads((checkout / ".claude/settings.local.json").read_text())["hooks"]["UserPromptSubmit"]
    event = json.dumps({"prompt": prompt, "cwd": str(cwd)})
    return subprocess.check_output(group["hooks"][0]["command"], shell=True, input=event, text=True)
