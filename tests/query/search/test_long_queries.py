import asyncio
import io
import json
import os
import sys
from urllib.parse import urlencode

import pytest
from mcp import Client, StdioServerParameters

from amberdex._request import MAX_QUERY_CHARS, json_schema
from amberdex._search.rank import _gist
from amberdex.aws_lambda import handler
from support import AMBERDEX, SHOP, cli, fetch, mcp_event, served, url_event

OPENING = "The refund of an order fails in the gateway"
ERROR = "TimeoutError: refund(gateway, order) got no answer"
WANTED = "src/payments.py"
REFUSAL = str(MAX_QUERY_CHARS)


def report(length):
    frames = "".join(f'  File "/app/worker_{n}.py", line {n}, in step → 🦊\n' for n in range(length // 40))
    return f"{OPENING}\n{frames}"[: length - len(ERROR) - 1] + f"\n{ERROR}"


FITTING = [report(20_000), report(MAX_QUERY_CHARS)]
TOO_LONG = report(MAX_QUERY_CHARS + 1)
WIDEST = "🦊" * (MAX_QUERY_CHARS - 7) + " refund"


@pytest.fixture
def piped(example, monkeypatch):
    def run(data, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli(*arguments, "--index", example, "--scope", "project:shop")

    return run


@pytest.mark.parametrize("command", [("search", "-"), ("search", "-", "--format=markdown"), ("pack", "-")])
def test_the_command_line_reads_stdin(piped, command):
    for query in FITTING:
        result = piped(f"{query}\n".encode(), *command)
        assert (result.status, WANTED in result.out, "worker_7" in result.out + result.err) == (0, True, False)
    for data, advice in ((TOO_LONG.encode(), REFUSAL), (b"\n" * 1_000_000, REFUSAL), (b" \n", "stdin is empty")):
        result = piped(data, *command)
        assert (result.status, advice in result.err) == (2, True)
        assert sys.stdin.buffer.tell() < 5 * MAX_QUERY_CHARS


def test_a_reason_does_not_repeat_a_query_that_is_one_word(piped):
    result = piped(b"refund_order_" * 5000, "search", "-", "--min-confidence", "weak", "--limit", 1)
    assert (result.status, "refund_order_" in result.out, len(result.out) < 2000) == (0, True, True)


def test_colours_in_piped_output_are_no_words(piped):
    coloured = b"\x1b[1m\x1b[31mKeyError\x1b[0m: refund\x1b[K\n"
    assert piped(coloured, "search", "-", "--format", "json").json["query"] == "KeyError: refund"


def test_stdin_is_counted_in_characters(piped):
    assert piped(f"\ufeff{WIDEST}\r\n".encode(), "search", "-", "--format", "json").json["query"] == WIDEST
    assert WANTED in piped(b"refund \xff", "search", "-").out


def test_the_server_takes_them_in_a_body_or_a_url_and_logs_only_the_start(example):
    with served(example, AMBERDEX_LOG_QUERIES="1") as (url, process):

        def both_ways(query):
            given = {"query": query, "min_confidence": "weak", **SHOP}
            return fetch(f"{url}/search", given), fetch(f"{url}/search?{urlencode(given, doseq=True)}")

        for query in (*FITTING, WIDEST):
            posted, got = both_ways(query)
            assert posted == got
            assert (got[0], got[1]["query"], got[1]["hits"][0]["path"]) == (200, query, WANTED)
        for status, body in both_ways(TOO_LONG):
            assert (status, REFUSAL in body["error"]["message"]) == (400, True)
        status, body = fetch(f"{url}/search?query={'x' * 1_100_000}")
        assert (status, "POST" in body["error"]["message"]) == (414, True)
        logged = [json.loads(line).get("query") for line in process.log.read_text().splitlines()[1:]]
    assert logged[0] == FITTING[0][:2000] + "…"


def test_the_function_takes_them_with_variants(example, monkeypatch):
    monkeypatch.setenv("AMBERDEX_INDEX", str(example))
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "*")
    widest = {"query": WIDEST, "variants": [WIDEST.replace("🦊", other) for other in "🐍🐢🐙"]}
    widest |= {"mode": "lexical", "min_confidence": "weak"}
    for given in (*({"query": query} for query in FITTING), widest):
        for event in (url_event("/pack", given | SHOP), mcp_event("search", given | SHOP)):
            response = handler(event)
            assert (response["statusCode"], WANTED in response["body"]) == (200, True)
    response = handler(url_event("/search", {"query": TOO_LONG, **SHOP}))
    assert (response["statusCode"], REFUSAL in response["body"]) == (400, True)


@pytest.mark.parametrize("flags", [[], ["--structured"]])
def test_an_agent_does_not_get_its_query_back(example, flags):
    arguments = ["mcp", "--index", str(example), "--scope", "project:shop", *flags]

    async def use():
        async with Client(StdioServerParameters(command=AMBERDEX, args=arguments, env=dict(os.environ))) as client:
            for tool in ("search", "pack"):
                for query in FITTING:
                    result = await client.call_tool(tool, {"query": query})
                    assert (result.is_error, WANTED in result.content[0].text) == (False, True)
                    assert "worker_99" not in result.model_dump_json()
                refused = await client.call_tool(tool, {"query": TOO_LONG})
                assert (refused.is_error, REFUSAL in refused.content[0].text) == (True, True)

    asyncio.run(use())
    assert json_schema("search")["properties"]["query"]["maxLength"] == MAX_QUERY_CHARS


def test_the_reranker_reads_the_opening_line_and_the_errors(index_of):
    records = [
        {"id": "refund", "text": "A refund times out when the gateway is slow."},
        {"id": "b", "text": "A worker."},
    ]
    index = index_of(records, "default", rerank=True)

    def logit(query):
        hits = index.search(query, rerank=True, explain=True, min_confidence="weak").hits
        return next(hit.explain["rerank"] for hit in hits if hit.id == "refund")

    assert {logit(query) for query in FITTING} == {logit(f"{OPENING}\n{ERROR}")}
    assert _gist("Hello,\n\n" + "the refund is late. " * 3000) == ("Hello, " + "the refund is late. " * 20)[:400]
