import asyncio
import json
import os
import socket
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from amberdex._serve.access import mint
from support import AMBERDEX, cli, served

SCOPE = ("--scope", "project:shop")


@pytest.fixture(scope="module")
def endpoint(example):
    token, entry = mint(["project:shop"], archived=False, name=None)
    with served(example, AMBERDEX_KEYS=json.dumps([entry])) as (url, _):
        yield url, token


@pytest.fixture
def url(endpoint, monkeypatch):
    monkeypatch.setenv("AMBERDEX_KEY", endpoint[1])
    return endpoint[0]


@pytest.mark.parametrize("format", ["text", "json"])
def test_it_answers_as_the_index_does(url, example, format):
    for call in [
        ("search", "undo a bad release", "--since", "2020"),
        ("search", "sourdough starter"),
        ("get", "checkout:0000a001", "--around", "1"),
        ("get", "nothing"),
        ("pack", "signing keys"),
        ("sessions",),
        ("brief",),
        ("related", "src/payments.py:14"),
        ("status",),
    ]:
        arguments = (*call, *SCOPE, "--format", format)
        assert cli(*arguments, "--endpoint", url)[:2] == cli(*arguments, "--index", example)[:2]


def test_the_key_bounds_what_is_seen(url, monkeypatch):
    monkeypatch.setenv("AMBERDEX_ENDPOINT", url)
    assert "Unknown scope" in cli("search", "port", "--scope", "project:blog").err
    assert cli("search", "port", "--include-archived").status == 2
    monkeypatch.setenv("AMBERDEX_KEY", "wrong")
    assert "does not know the key" in cli("search", "port").err
    monkeypatch.delenv("AMBERDEX_KEY")
    assert "needs a key" in cli("status").err


def test_the_hook_can_ask_it(url):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "how often do we rotate the signing keys"}
    done = subprocess.run(
        [AMBERDEX, "hook", "--endpoint", url], input=json.dumps(event), capture_output=True, text=True
    )
    assert "id `key-rotation`" in done.stdout


def test_a_wrong_endpoint_is_named(url):
    assert "is no endpoint" in cli("search", "port", "--endpoint", "ftp://127.0.0.1").err
    assert "both given" in cli("search", "port", "--endpoint", url, "--index", "index").err
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = cli("search", "port", "--endpoint", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert result.status == 3 and "does not answer" in result.err


def through_mcp(flags, calls):
    async def use():
        server = StdioServerParameters(command=AMBERDEX, args=["mcp", *map(str, flags)], env=dict(os.environ))
        async with Client(server) as client:
            results = [await client.call_tool(*call) for call in calls]
            return [(result.is_error, result.content[0].text, result.structured_content) for result in results]

    return asyncio.run(use())


@pytest.mark.parametrize("form", ["--compact", "--structured"])
def test_mcp_on_an_endpoint_answers_as_on_the_index_within_its_flags(example, form):
    calls = [
        ("search", {"query": "retry a charge"}),
        ("search", {"query": "undo a bad release"}),
        ("search", {"query": "port", "all_scopes": True, "include_global": True}),
        ("search", {"query": "port", "scopes": ["project:blog"]}),
        ("search", {"query": "port", "include_archived": True}),
        ("get", {"id": "checkout:0000a001", "around": 1}),
        ("get", {"id": "checkout:0000a001", "turns": True}),
        ("related", {"id": "src/payments.py:14"}),
        ("sessions", {}),
        ("status", {}),
    ]
    with served(example) as (everything, _):
        asked = through_mcp([form, *SCOPE, "--endpoint", everything], calls)
        assert "Name a scope" in cli("mcp", "--endpoint", everything).err
    assert asked == through_mcp([form, *SCOPE, "--index", example], calls)
    assert [is_error for is_error, *_ in asked] == [False] * 3 + [True] * 2 + [False] * 5


def test_mcp_says_at_its_start_what_is_wrong_with_an_endpoint(url, monkeypatch):
    assert "Leave out --live" in cli("mcp", "--live", "--endpoint", url).err
    monkeypatch.setenv("AMBERDEX_ENDPOINT", url)
    assert "AMBERDEX_ENDPOINT names a server" in cli("mcp", "--live").err
    assert "Unknown scope" in cli("mcp", "--scope", "project:blog").err
    monkeypatch.setenv("AMBERDEX_KEY", "wrong")
    assert "does not know the key" in cli("mcp").err
