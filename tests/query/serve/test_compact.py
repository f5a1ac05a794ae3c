"""Compact MCP: text alone, short, and in whole lines."""

import asyncio
import json
import os
import random
import re

import pytest
from markdown_it import MarkdownIt
from mcp import Client, StdioServerParameters

import amberdex
from amberdex._operations.search import _DRAFTS
from amberdex._request import OPERATIONS
from amberdex._serve.compact import answer
from amberdex.aws_lambda import handler
from support import AMBERDEX, build_at, fetch, mcp_event, notes, served, write

FILES = {
    "kiln.py": "import os\n\n\ndef fire_kiln(degrees):\n    return degrees * 2\n",
    "glaze.md": "---\ncolour: celadon\n---\n# Glaze\n\nDip it twice.\n",
    "records.jsonl": notes(shelf="Oak boards.\nThe shelf holds forty bowls."),
}
KILN = "`kiln.py:4-5` `fire_kiln`\n```text\ndef fire_kiln(degrees):\n    return degrees * 2\n```"
HEADING = re.compile(
    r"(\d+)\. (?:strong|moderate|weak) (?:id `([^`]+)` lines |`([^`]+):)(\d+)-(\d+)(?:` id `([^`]+)`)?"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("compact")
    build_at(write(root / "src", FILES), root / "index")
    return root / "index"


@pytest.fixture(scope="module")
def url(folder):
    with served(folder) as (url, _):
        yield url


def search(index, operate=None, **given):
    return answer(operate or index._call, "search", {"all_scopes": True, "mode": "lexical", **given})


def hits_in(text):
    """Each hit's heading and text, as a Markdown parser finds the fences."""
    lines = text.split("\n")
    fences = [token for token in MarkdownIt("commonmark").parse(text) if token.type == "fence"]
    return [(lines[token.map[0] - 1], token.content.removesuffix("\n")) for token in fences]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_every_tool_answers_in_text_alone(folder, url, transport):
    flags = ["mcp", "--index", str(folder), "--all-scopes"]
    stdio = StdioServerParameters(command=AMBERDEX, args=flags, env=dict(os.environ))
    scopes = amberdex.open(folder).status(all_scopes=True).scopes

    async def use():
        async with Client(stdio if transport == "stdio" else f"{url}/mcp") as client:
            tools = (await client.list_tools()).tools
            sent = [tool.model_dump(by_alias=True, exclude_none=True, mode="json") for tool in tools]
            assert len(json.dumps(sent)) < 6000
            assert all(tool.output_schema is None and tool.annotations.read_only_hint for tool in tools)
            assert all("additionalProperties" not in tool.input_schema for tool in tools)
            every = {name: parameter.default for name, parameter in OPERATIONS["search"].items()}
            for tool, arguments, expected in (
                ("search", {"query": "fire_kiln"}, KILN),
                ("search", every | {"query": "fire_kiln", "explain": True}, "coverage"),
                ("search", {"query": "bowls"}, "id `shelf` lines 1-2"),
                ("search", {"query": "celadon"}, "properties `"),
                ("search", {"query": "sourdough"}, "no_match: nothing"),
                ("search", {"limit": 1}, "More at offset 1."),
                ("get", {"id": "kiln.py", "start_line": 3, "end_line": 4}, "`kiln.py:3-4`\n```text\n\ndef fire_kiln"),
                ("pack", {"query": "bowls"}, "forty bowls"),
            ):
                result = await client.call_tool(tool, arguments | {"scopes": scopes})
                assert (result.is_error, result.structured_content) == (False, None)
                assert expected in result.content[0].text
            status = await client.call_tool("status", {})
            assert status.structured_content is None
            assert all(scope in status.content[0].text for scope in scopes)
            assert (await client.call_tool("search", {"query": "kiln", "limit": 0})).is_error

    asyncio.run(use())


def test_the_url_chooses_the_mode(folder, url, monkeypatch):
    monkeypatch.setenv("AMBERDEX_INDEX", str(folder))
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "*")
    event = mcp_event("search", {"query": "fire_kiln", "all_scopes": True})

    def call(query):
        response = handler(event | {"rawQueryString": query})
        return response["statusCode"], json.loads(response["body"])

    structured, compact = call("structured=true")[1]["result"], call("")[1]["result"]
    assert "structuredContent" in structured
    assert call("structured=false") == call("compact=true") == call("client=any") == call("")
    assert "structuredContent" not in compact
    assert KILN in compact["content"][0]["text"]
    for query in ("structured=yes", "structured", "structured=true&structured=false"):
        for status, body in (call(query), fetch(f"{url}/mcp?{query}", event["body"])):
            assert (status, body["error"]["message"].startswith("structured ")) == (400, True)


def test_other_searches_get_plain_hits(folder):
    index = amberdex.open(folder)
    assert KILN in search(index, query="fire_kiln")
    assert {type(hit) for hit in index.search("fire_kiln", all_scopes=True).hits} == {amberdex.Hit}


def test_drafts_are_said_once_and_warnings_are_counted(folder):
    index = amberdex.open(folder)

    def operate(name, given, **options):
        response = index._call(name, given, **options)
        response.draft_vectors = 1200
        response.warnings = [_DRAFTS.format(1200, 5000), *(f"{n} " + "bad " * 500 for n in range(30))]
        return response

    text = search(index, operate, query="fire_kiln")
    assert text.lower().count("draft") == 1
    assert text.count("Warning: ") + int(re.search(r"(\d+) more warnings", text)[1]) == 30


def test_an_id_is_shown_so_that_get_takes_it(index_of):
    id = 'two  spaces, a `tick` and a "quote"'
    index = index_of(notes(**{id: "The kiln is cold."}))
    assert json.loads(re.search("id `([^`]+)`", search(index, query="kiln"))[1]) == id


def random_text(rng):
    words = ["kiln", "clay.", "glaze", "窑里的陶器。", "```", "`" * 40, "é", "x" * 90, "1. strong", "\t"]
    sizes = [0, 0, 1, 3, 8, 8, 30, 120, 900]
    lines = [" ".join(rng.choices(words, k=rng.choice(sizes))) for _ in range(rng.randint(0, 12))]
    lines.insert(rng.randint(0, len(lines)), "the kiln")
    return "\n".join(lines) + rng.choice(["", "\n", "\n\n"])


@pytest.mark.parametrize("seed", range(6))
def test_answers_are_short_and_their_lines_are_true(index_of, seed):
    rng = random.Random(seed)
    folders = ["", "陶" * 70 + "/", ("d" * 200 + "/") * 3]
    files = {f"{rng.choice(folders)}f{n}.{rng.choice(['py', 'md'])}": random_text(rng) for n in range(12)}
    records = [
        {"id": f"r{n}" + "i" * rng.choice([0, 600]), "title": "題 " * 99, "text": random_text(rng)} for n in range(6)
    ]
    index = index_of({**files, "records.jsonl": records})
    sources = files | {record["id"]: index.get(record["id"], all_scopes=True).text for record in records}
    checked = 0
    for _ in range(25):
        given = {"query": rng.choice(["kiln", "clay glaze", "陶器", ""]), "min_confidence": "weak"}
        given |= rng.choice([{}, {}, {"limit": 1}, {"limit": 40}, {"offset": 3}])
        response = index.search(all_scopes=True, mode="lexical", **given)
        warnings = [f"{n} {'警' * rng.randint(1, 900)}" for n in range(rng.choice([0, 0, 20]))]

        def operate(name, given, warnings=warnings, **options):
            found = index._call(name, given, **options)
            found.warnings += warnings
            return found

        text = search(index, operate, **given)
        assert len(text) < max(3000, 300 * given.get("limit", 10))
        shown, left_out = hits_in(text), re.search(r"^(\d+) more hits? left out", text, re.MULTILINE)
        assert len(shown) + int(left_out[1] if left_out else 0) == len(response.hits)
        assert shown or not response.hits
        for (heading, body), hit in zip(shown, response.hits, strict=False):
            _, record, path, start, end, id = HEADING.match(heading).groups()
            assert (record or id or path) == hit.id
            expected = "\n".join(sources[hit.id].split("\n")[int(start) - 1 : int(end)])
            if "(line cut)" in heading:
                assert start == end
                assert body.strip("…") in expected
                assert "…" in (body[0], body[-1])
            else:
                assert body == expected
            checked += 1
    assert checked > 25
