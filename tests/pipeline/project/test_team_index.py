"""`team_index`: named once in the repository, accepted by setup, and searched with no flags."""

import asyncio
import json
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters

import amberdex
from amberdex_pipeline.build import team_copy
from origin import https_origin
from projects import finds, hits, home, hook_says, run, shop  # noqa: F401
from support import AMBERDEX, build_at, cli, git, notes, write
from transcripts import claude

DECISION = "We decided that the quokka queue is drained before each deploy, because refunds were lost."


@pytest.fixture
def origin(shop, tmp_path, monkeypatch):  # noqa: F811
    """CI's clone is `ci`. It has a conversation and a note that the teammate lacks."""
    git(shop, "clone", "--quiet", shop, ci := tmp_path / "ci")
    edit = {"file_path": str(ci / "plans.md"), "content": "Move to zanzibar.\n"}
    talk = [
        claude("1", "user", "Write down where we move the warehouse, and why", cwd=str(ci)),
        claude("2", "assistant", [{"type": "tool_use", "id": "t", "name": "Write", "input": edit}], cwd=str(ci)),
        claude("3", "assistant", "I chose it for plans.md because the harbour never freezes.", cwd=str(ci)),
    ]
    write(ci, {"decision.md": DECISION, "talk.jsonl": talk})
    publish(ci)
    with https_origin(tmp_path / "published", monkeypatch) as server:
        write(shop, {"amberdex.toml": f'model = "none"\nteam_index = "{server.url}"\n'})
        yield server


def publish(ci, **settings):
    build_at(ci, ci / ".amberdex", **settings)
    run("publish", ci.parent / "published", "--index", ci / ".amberdex", "--replace")


def test_every_front_end_has_it_after_setup_and_none_asks_the_origin(origin, shop):  # noqa: F811
    assert origin.url in run("setup").out
    origin.requests.clear()
    assert [(hit["id"], hit["scope"]) for hit in hits("quokka")] == [("decision.md", "project:shop")]
    assert len(hits("marzipan")) == 1
    assert amberdex.open().search("quokka").hits
    assert not hits("quokka", "--index", ".amberdex")
    assert "refunds were lost" in hook_says(shop, "Why is the quokka queue drained before each deploy?", shop)
    event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "cwd": str(shop), "session_id": "now"}
    event["tool_input"] = {"file_path": str(shop / "plans.md")}
    assert "warehouse" in subprocess.check_output([AMBERDEX, "hook"], input=json.dumps(event), text=True)

    async def ask():
        flags = ["mcp", "--live", "--index", str(shop / ".amberdex"), "--scope", "project:shop"]
        async with Client(StdioServerParameters(command=AMBERDEX, args=flags, env=dict(os.environ))) as client:
            return (await client.call_tool("search", {"query": "quokka"})).content[0].text

    assert "refunds were lost" in asyncio.run(ask())
    assert not origin.requests
    run("setup", "--remove")
    assert not finds("quokka")


def test_a_location_that_setup_has_not_seen_is_never_asked(origin, shop):  # noqa: F811
    run("build", ".")
    run("setup", "--dry-run")
    assert "run `amberdex setup`" in run("refresh").err
    assert not finds("quokka") and not origin.requests
    run("setup")
    origin.requests.clear()
    write(shop, {"amberdex.toml": f'model = "none"\nteam_index = "{origin.url}/elsewhere"\n'})
    assert "run `amberdex setup`" in run("refresh").err
    assert not finds("quokka") and not origin.requests


def test_a_refresh_follows_it_and_keeps_the_last_copy_in_an_outage(origin, tmp_path, monkeypatch):
    run("setup")
    publish(write(tmp_path / "ci", {"later.md": "A wombat."}))
    run("refresh")
    assert finds("quokka", "wombat") == ["quokka"]
    monkeypatch.setattr(team_copy, "ASKED_EVERY_SECONDS", 0)
    origin.broken = "data/"
    assert "was not fetched" in run("refresh").err
    assert finds("quokka", "wombat") == ["quokka"]
    origin.broken = "nothing"
    run("refresh")
    assert finds("quokka", "wombat") == ["quokka", "wombat"]


def test_what_is_removed_is_hidden_in_it_though_it_is_fetched_again(origin, monkeypatch):
    run("setup")
    request, reply = hits("warehouse")[0], hits("harbour")[0]
    run("remove", reply["id"], "decision.md", hits("marzipan")[0]["path"])
    assert finds("quokka", "marzipan", "harbour", "warehouse") == ["warehouse"]
    run("remove", request["session"])
    monkeypatch.setattr(team_copy, "ASKED_EVERY_SECONDS", 0)
    assert not run("refresh").err
    assert not finds("quokka", "marzipan", "harbour", "warehouse")


def test_it_adds_nothing_to_other_scopes_and_spoils_no_answer(origin, shop, tmp_path):  # noqa: F811
    ci = write(tmp_path / "ci", {"planted.jsonl": [notes(a="A wombat.")[0] | {"scope": "user:default"}]})
    publish(ci, rules={"allow_scopes": ("*",)})
    assert hits("wombat", "--index", tmp_path / "published", "--include-global")
    run("setup")
    assert finds("quokka") and not hits("wombat", "--all-scopes", "--include-global")
    write(shop, {"amberdex.toml": (shop / "amberdex.toml").read_text() + 'stemmer = "german"\n'})
    run("build")
    assert finds("marzipan", "quokka") == ["marzipan"]
    assert "another model or stemmer" in run("setup").err


def test_the_index_s_own_model_serves_both(origin, shop, tmp_path):  # noqa: F811
    publish(tmp_path / "ci", model="default")
    write(shop, {"amberdex.toml": f'team_index = "{origin.url}"\n'})
    run("setup")
    response = amberdex.open().search("why do we empty the queue when we release")
    assert (response.mode, response.hits[0].id) == ("hybrid", "decision.md")
    assert not [path for path in origin.requests if ".model." in path]


def test_a_project_from_a_template_does_not_get_the_template_s(origin, shop):  # noqa: F811
    run("setup")
    run("refresh")
    git(shop, "remote", "add", "origin", "https://example.com/me/another")
    run("refresh")
    assert not hits("quokka", "--all-scopes")
    assert "no scope of this repository" in run("setup").err
    assert not hits("quokka", "--all-scopes")


@pytest.mark.parametrize(
    "value", ['""', "3", '"ftp://host/index"', '"//host/share"', r"'\\host\share'", '"s3://arn:aws:s3:x"']
)
def test_a_bad_location_is_named(shop, value):  # noqa: F811
    write(shop, {"amberdex.toml": f"team_index = {value}\n"})
    result = cli("build")
    assert result.status == 2 and "team_index" in result.err
