import asyncio
import json
import os
import subprocess

import pytest
from mcp import Client, MCPError, StdioServerParameters

import amberdex
from amberdex.aws_lambda import handler
from support import AMBERDEX, SHOP, cli, fetch, program, served, url_event


@pytest.fixture(scope="module")
def url(example):
    with served(example) as (url, _):
        yield url


def stdio(example, *flags):
    return StdioServerParameters(command=AMBERDEX, args=["mcp", "--index", str(example), *flags], env=dict(os.environ))


def with_client(server, use, **options):
    async def run():
        async with Client(server, **options) as client:
            return await use(client)

    return asyncio.run(run())


def test_every_front_end_gives_the_same_envelope(example, url, monkeypatch):
    request = {"query": "retry a payment", "limit": 3, **SHOP}
    monkeypatch.setenv("AMBERDEX_INDEX", str(example))
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "*")
    mcp = f"{url}/mcp?structured=true"
    servers = [(stdio(example, "--all-scopes", "--structured"), {}), (mcp, {}), (mcp, {"mode": "legacy"})]
    answers = [
        cli("search", "retry a payment", "--scope", "project:shop", "--limit", 3, "--format", "json").json,
        fetch(f"{url}/search", request)[1],
        fetch(f"{url}/search?query=retry+a+payment&limit=3&scopes=project:shop")[1],
        json.loads(handler(url_event("/search", request), None)["body"]),
        *(with_client(s, lambda c: c.call_tool("search", request), **o).structured_content for s, o in servers),
    ]
    expected = amberdex.open(example).search(**request).to_dict()
    assert expected["hits"]
    assert answers == [expected] * 7


def test_mcp_tools_are_read_only_and_the_launcher_fixes_the_scopes(example):
    async def use(client):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["search", "get", "pack", "status", "sessions", "related", "brief"]
        assert all(t.annotations.read_only_hint and t.annotations.open_world_hint is False for t in tools)
        for tool, arguments, expected in (
            ("search", {"query": "short answers"}, "answer-style"),
            ("get", {"id": "checkout:0000a001", "around": 1}, "SHOP-142"),
            ("pack", {"query": "signing keys"}, "make rollback"),
            ("status", {}, "project:shop"),
            ("search", {"query": "sourdough starter"}, "no_match"),
        ):
            result = await client.call_tool(tool, arguments)
            assert (result.is_error, expected in result.content[0].text) == (False, True)
        for arguments in ({"scopes": ["project:blog"]}, {"include_archived": True}, {"scop": "x"}, {"limit": 0}):
            assert (await client.call_tool("search", {"query": "port", **arguments})).is_error
        with pytest.raises(MCPError):
            await client.call_tool("delete", {})

    with_client(stdio(example, "--scope", "project:shop", "--include-global", "--structured"), use)
    assert "Name a scope" in cli("mcp", "--index", example).err


@pytest.mark.parametrize("flags", [[], ["--compact"]])
def test_mcp_answers_in_text_alone_unless_asked(example, flags):
    server = stdio(example, "--scope", "project:shop", *flags)
    result = with_client(server, lambda client: client.call_tool("search", {"query": "retry a payment"}))
    assert (result.structured_content, "payments.py" in result.content[0].text) == (None, True)


def test_host_and_origin_are_checked(url):
    assert fetch(f"{url}/status", Origin=url)[0] == 200
    assert fetch(f"{url}/status", Host="rebound.example")[0] == 403
    assert fetch(f"{url}/mcp", {"id": 1}, Origin="https://elsewhere.example")[0] == 403
    assert fetch(f"{url}/mcp")[0] == 405
    assert fetch(f"{url}/search", " " * 4_200_000)[0] == 413


def test_serving_beyond_loopback_needs_keys():
    result = cli("serve", "--host", "0.0.0.0", "--index", "absent")
    assert (result.status, "AMBERDEX_KEYS" in result.err) == (2, True)


def test_the_server_keeps_to_its_openapi_description(url):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [program("schemathesis"), "run", f"{url}/openapi.json", "--checks", checks, "--seed", "1"]
    result = subprocess.run([*command, "--phases", "fuzzing", "--max-examples", "25"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]
