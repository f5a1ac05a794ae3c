"""What a key does not cover changes nothing in the turns, links and memories that it gets."""

import json

import pytest

import amberdex
from amberdex._cli.endpoint import Endpoint
from amberdex._serve.access import mint
from amberdex.aws_lambda import handler
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from support import fetch, served, url_event, write
from transcripts import claude

PAY = "def charge_card(card, amount):\n    return gateway.charge(card, amount, retries=3)\n"
TOKEN, KEY = mint(["project:shop"], archived=False, name=None)
CALLS = [
    ("memories", {}),
    ("memories", {"outdated": True}),
    ("sessions", {}),
    ("get", {"id": "old"}),
    ("get", {"id": "talk:own0", "turns": True}),
    ("related", {"id": "talk:own0", "with_lines": True}),
    ("related", {"id": "pay.py", "with_lines": True}),
    ("related", {"id": "pay.py:2", "with_lines": True}),
    ("related", {"id": "old", "with_lines": True}),
]


def memory(id, keys):
    return f"---\nid: {id}\nkind: memory\ncreated: '2026-03-01T09:00:00Z'\n{keys}\n---\nNever charge a card twice.\n"


def talk(name, request, folder):
    uses = [
        {"type": "tool_use", "id": path, "name": "Write", "input": {"file_path": f"{folder}/{path}", "content": PAY}}
        for path in ("pay.py", "fax.py")
    ]
    results = [{"type": "tool_result", "tool_use_id": use["id"], "content": "ok"} for use in uses]
    said = [("user", request), ("assistant", uses), ("user", results), ("assistant", "It tries three times.")]
    return [claude(f"{name}{n}", role, content, "talk", cwd=str(folder)) for n, (role, content) in enumerate(said)]


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    """The shop alone, and with others that have its conversation's id, the file that it lacks, and a successor."""
    root = tmp_path_factory.mktemp("within")
    old = memory("old", "superseded_by: new\ncites: ['pay.py:1', fax.py]")
    own = {"pay.py": PAY, "old.md": old, "talk.jsonl": talk("own", "Make payments retry", root / "shop")}
    sources = [Source(write(root / "shop", own), "project:shop")]
    build(Config(tuple(sources), "none"), root / "alone")
    for name, scope, archive in (("b", "project:b", ()), ("g", "user:default", ()), ("a", "project:shop", ("*",))):
        files = {
            "fax.py": PAY,
            "new.md": memory("new", "supersedes: [old]\ncites: ['pay.py:2']"),
            "more.jsonl": talk(name, "That's wrong. Never retry a payment.", root / name),
        }
        sources.append(Source(write(root / name, files), scope, archive=archive))
    build(Config(tuple(sources), "none"), root / "among")
    return root / "alone", root / "among"


@pytest.fixture(scope="module")
def url(indexes):
    with served(indexes[1], AMBERDEX_KEYS=json.dumps([KEY])) as (url, _):
        yield url


@pytest.mark.parametrize(("operation", "given"), CALLS)
def test_an_endpoint_and_the_function_answer_as_if_nothing_else_were_there(indexes, url, monkeypatch, operation, given):
    monkeypatch.setenv("AMBERDEX_KEY", TOKEN)
    monkeypatch.setenv("AMBERDEX_KEYS", json.dumps([KEY]))
    monkeypatch.setenv("AMBERDEX_INDEX", str(indexes[1]))
    given = given | {"all_scopes": True, "timezone": "UTC"}
    alone, asked = (getattr(each, operation)(**given).to_dict() for each in (amberdex.open(indexes[0]), Endpoint(url)))
    assert asked | {"build_id": ""} == alone | {"build_id": ""}
    assert json.loads(handler(url_event(f"/{operation}", given, TOKEN), None)["body"]) == asked


def test_the_others_show_to_one_who_may_see_them(indexes):
    index, wide = amberdex.open(indexes[1]), {"scopes": ["project:shop"], "include_archived": True}
    assert index.memories(all_scopes=True, include_global=True, include_archived=True).total >= 4
    assert "fax.py" in json.dumps([each.file_ids for each in index.sessions(**wide).sessions])
    assert index.related("talk:own0", scopes=["project:shop"]).missing == ["fax.py"]


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("memories?include_archived=true", 403, "archive"),
        ("memories?scopes=project:b", 400, "Unknown scope"),
        ("memories?limit=101", 400, "limit"),
        ("memories?outdated=maybe", 400, "outdated"),
        ("get?id=talk:own0&turns=7", 400, "turns"),
        ("get?id=talk:a0&turns=true", 404, "No document"),
        ("related?id=pay.py&with_lines=some", 400, "with_lines"),
    ],
)
def test_a_refusal_names_its_cause(url, path, status, named):
    code, body = fetch(f"{url}/{path}", authorization=f"Bearer {TOKEN}")
    assert code == status and named in body["error"]["message"]


def test_the_global_scope_does_not_come_for_the_asking(url):
    _, body = fetch(f"{url}/memories?include_global=true", authorization=f"Bearer {TOKEN}")
    assert (body["scopes"], body["total"]) == (["project:shop"], 1)
