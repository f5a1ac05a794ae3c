"""A hook runs after every tool, and most of its time is imports. So each new one must be meant."""

import json
import re
import subprocess
import sys

import pytest

from support import AMBERDEX, cli, repository

# All of the standard library that a light event may load, with whatever these load on this Python.
ALLOWED = "collections.abc, contextlib, functools, gc, importlib, json, pathlib, re, typing, zlib"
FOR_A_FILE = f"{ALLOWED}, _sqlite3, binascii, math"
RULE = "Amounts in src/pay.py are whole cents."


def run(*arguments, stdin=""):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], input=stdin, capture_output=True, text=True)
    return done.stdout, set(re.findall(r"\d \| +([a-zA-Z_]\S*)", done.stderr))


def after(tool, **arguments):
    return {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": arguments, "tool_response": {}}


@pytest.fixture
def hook(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("AMBERDEX_HOOK_SECONDS", "120")

    def answer(folder, fields, allowed):
        """Its output, its own modules, and any others that are not allowed."""
        output, modules = run(AMBERDEX, "hook", stdin=json.dumps({"session_id": "now", "cwd": str(folder)} | fields))
        own = {name for name in modules if name.startswith("amberdex")}
        return output, own, modules - own - run("-c", f"import {allowed}")[1]

    return answer


def test_an_event_that_is_no_moment_opens_nothing(hook, tmp_path):
    output, own, others = hook(tmp_path, after("Bash", command="git status"), ALLOWED)
    assert (output, others) == ("", set())
    assert "amberdex._cli.hook.dialects" in own and "amberdex._cli.hook.answering" not in own


def test_a_prompt_without_a_subject_opens_nothing(hook, tmp_path):
    fields = {"hook_event_name": "UserPromptSubmit", "prompt": "commit and push"}
    output, own, others = hook(tmp_path, fields, f"{ALLOWED}, unicodedata")
    assert (output, others) == ("", set())
    assert "amberdex._moments.subject" in own and "amberdex._cli.opening" not in own


def test_a_file_needs_only_the_cache(hook, tmp_path):
    memories = [{"id": "cents", "kind": "memory", "text": RULE}]
    shop = repository(tmp_path / "shop", {"src/pay.py": "cents = 1\n", "memories.jsonl": memories})
    assert cli("build", shop, "--out", shop / ".amberdex", "--model", "none").status == 0
    read = after("Read", file_path=str(shop / "src/pay.py"))
    output, own, others = hook(shop, read, FOR_A_FILE)
    assert RULE in output and not others
    assert own.isdisjoint({"amberdex._index", "amberdex._cli.hook.channel", "amberdex_pipeline.opening"})
    output, own, others = hook(shop / "src", read | {"session_id": "next"}, FOR_A_FILE)
    assert RULE in output and not others and "amberdex._index" not in own
