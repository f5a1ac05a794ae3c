"""A live server's first answers, which come before the SDK has loaded."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import version

from amberdex._serve import greeting
from support import AMBERDEX, cli

CLIENT = {"name": "test", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
ENVELOPE = {
    "_meta": {
        f"io.modelcontextprotocol/{name}": value
        for name, value in {"protocolVersion": "2026-07-28", "clientCapabilities": {}, "clientInfo": CLIENT}.items()
    }
}
HANDSHAKE = [("initialize", HELLO), ("notifications/initialized", {}), ("tools/list", {"_meta": {"progressToken": 0}})]
STATELESS = [("server/discover", ENVELOPE), ("tools/list", ENVELOPE)]
REFUSING_SLOW_IMPORTS = """
import os, sys, threading
def hold(event, arguments):
    if event == "import" and arguments[0] in ("mcp_types", "typer", "pydantic", "numpy", "amberdex_pipeline.live"):
        threading.Event().wait(60)
        os._exit(1)
sys.addaudithook(hold)
from amberdex_pipeline.cli import main
main()
"""


def answers(command, messages):
    """With all of them sent at once, as a client may."""
    requests = [
        {"jsonrpc": "2.0", "method": method, "params": parameters} | ({} if "notif" in method else {"id": number})
        for number, (method, parameters) in enumerate(messages)
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            replies = [json.loads(server.stdout.readline()) for request in requests if "id" in request]
        finally:
            server.kill()
    return {reply.pop("id"): reply for reply in replies}


@pytest.mark.parametrize(("opening", "form"), [(HANDSHAKE, "--compact"), (STATELESS, "--structured")])
def test_the_tools_are_listed_before_any_slow_import_and_as_the_sdk_would(opening, form):
    early = answers([sys.executable, "-c", REFUSING_SLOW_IMPORTS, "mcp", "--live", form], opening)
    # A notification that the greeting does not know leaves everything to the SDK.
    late = answers([AMBERDEX, "mcp", "--live", form], [("notifications/unknown", {}), *opening])
    assert list(early.values()) == list(late.values())
    assert all("result" in reply for reply in early.values())


def test_it_knows_the_revisions_of_the_sdk():
    assert greeting.HANDSHAKE_REVISIONS == version.HANDSHAKE_PROTOCOL_VERSIONS
    assert (greeting.STATELESS_REVISION,) == version.MODERN_PROTOCOL_VERSIONS


@pytest.mark.parametrize(
    ("messages", "refused"),
    [
        ([("initialize", {}), *HANDSHAKE], {0}),
        ([*HANDSHAKE[:2], ("tools/list", ENVELOPE), ("ping", {})], {2}),
        ([STATELESS[0], HANDSHAKE[0], STATELESS[1]], {1}),
    ],
)
def test_the_sdk_takes_over_at_anything_else_and_knows_what_came_before(messages, refused):
    replies = answers([AMBERDEX, "mcp", "--live"], messages)
    assert set(replies) == {number for number, (method, _) in enumerate(messages) if "notif" not in method}
    assert {number for number, reply in replies.items() if "error" in reply} == refused


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_the_official_client_goes_on_to_call_a_tool(options):
    async def use():
        server = StdioServerParameters(command=AMBERDEX, args=["mcp", "--live"], env=dict(os.environ))
        async with Client(server, **options) as client:
            assert "`related`" in client.instructions
            return await client.call_tool((await client.list_tools()).tools[0].name, {"query": "kiln"})

    assert "in no git repository" in asyncio.run(use()).content[0].text


def test_a_wrong_command_line_is_refused_before_any_greeting():
    assert "Leave out --live" in cli("mcp", "--live", "--index", "s3://bucket/index").err
    assert "Give one of them" in cli("mcp", "--live", "--scope", "a", "--all-scopes").err
