import base64
import json

import pytest

from amberdex.aws_lambda import handler
from support import SHOP, cli, mcp_event, url_event


@pytest.fixture
def tokens(example, monkeypatch):
    grants = {"shop": ["--scope", "project:shop"], "all": ["--scope", "*", "--scope", "user:default", "--archived"]}
    minted = {name: cli("key", *flags, "--format", "json").json for name, flags in grants.items()}
    monkeypatch.setenv("AMBERDEX_INDEX", str(example))
    monkeypatch.setenv("AMBERDEX_KEYS", json.dumps([key["entry"] for key in minted.values()]))
    return {name: key["token"] for name, key in minted.items()}


def call(event):
    response = handler(event, None)
    return response["statusCode"], json.loads(response["body"])


def test_every_kind_of_event(tokens):
    expected = call(url_event("/search", {"query": "port", "scopes": ["project:shop", "project:blog"]}, tokens["all"]))
    v2 = url_event("/live/search", token=tokens["all"], query="query=port&scopes=project%3Ashop&scopes=project:blog")
    v2["requestContext"]["stage"] = "live"
    v1 = {"httpMethod": "GET", "path": "/search", "headers": {"Authorization": f"bearer {tokens['all']}"}}
    parameters = {"query": ["port"], "scopes": ["project:shop", "project:blog"]}
    encoded = base64.b64encode(b'{"query": "port", "all_scopes": true}').decode()
    posted = v1 | {"httpMethod": "POST", "body": encoded, "isBase64Encoded": True}
    assert {hit["scope"] for hit in expected[1]["hits"]} == {"project:shop", "project:blog"}
    assert [call(event) for event in (v2, v1 | {"multiValueQueryStringParameters": parameters}, posted)] == [
        expected
    ] * 3
    assert call({"Records": []})[0] == 400


@pytest.mark.parametrize("keys", ["", "[]", "{", '[{"sha256": "abc", "scopes": []}]'])
def test_without_sound_keys_nothing_is_served(tokens, monkeypatch, keys):
    monkeypatch.setenv("AMBERDEX_KEYS", keys)
    status, body = call(url_event("/search", {"query": "port", **SHOP}))
    assert (status, "AMBERDEX_KEYS" in body["error"]["message"]) == (503, True)


def test_declared_public_scopes_need_no_key(tokens, monkeypatch):
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "project:blog")
    assert call(url_event("/search", {"query": "port", "all_scopes": True}))[1]["scopes"] == ["project:blog"]
    assert call(url_event("/search", {"query": "port"}, "wrong"))[0] == 401


def test_a_request_can_only_narrow_its_grant(tokens):
    def ask(route, **body):
        return call(url_event(route, body, tokens["shop"]))

    assert ask("/search", query="port", all_scopes=True, include_global=True)[1]["scopes"] == ["project:shop"]
    assert ask("/search", query="port", include_archived=True)[0] == 403
    assert ask("/get", id="publishing.md", all_scopes=True)[0] == 404
    assert ask("/pack", ids=["publishing.md", "answer-style"], include_global=True)[1]["entries"] == []
    assert "blog" not in json.dumps(call(url_event("/status", token=tokens["shop"])))
    assert "4000" not in json.dumps(
        call(mcp_event("search", {"query": "port", "all_scopes": True}, tokens["shop"], structured=True))
    )
    for forbidden in ("project:blog", "user:default"):
        denied, absent = (json.dumps(ask("/search", query="x", scopes=[scope])) for scope in (forbidden, "nowhere"))
        assert denied.replace(forbidden, "nowhere") == absent
    assert "8080" in json.dumps(
        call(url_event("/search", {"query": "port", "include_archived": True, **SHOP}, tokens["all"]))
    )


@pytest.mark.parametrize(
    ("path", "change", "status"),
    [
        ("/search", {"headers": {}}, 401),
        ("/mcp", {"headers": {"authorization": "Bearer wrong"}}, 401),
        ("/search", {"body": '{"query": "x", "scop": "A"}'}, 400),
        ("/search", {"body": "[" * 50_000}, 400),
        ("/search", {"body": '{"self": 1}'}, 400),
        ("/search", {"body": "%%%", "isBase64Encoded": True}, 400),
        ("/search", {"rawQueryString": "limit=1&limit=2"}, 400),
        ("/search", {"headers": {"origin": "https://elsewhere.example"}}, 403),
        ("/absent", {}, 404),
        ("/status", {}, 405),
        ("/search", {"body": " " * 4_200_000}, 413),
    ],
)
def test_errors_have_one_shape(tokens, path, change, status):
    found, body = call(url_event(path, {"query": "x"}, tokens["shop"]) | change)
    assert (found, list(body), list(body["error"])) == (status, ["error"], ["code", "message"])


def test_an_oversized_response_is_refused(tokens, build, monkeypatch, tmp_path):
    build({"r.jsonl": [{"id": "a", "text": "🦊" * 300_000}]})
    monkeypatch.setenv("AMBERDEX_INDEX", str(tmp_path / "index"))
    assert call(url_event("/get", {"id": "a", "max_chars": 400_000}, tokens["all"]))[0] == 413
    assert call(url_event("/get", {"id": "a"}, tokens["all"]))[0] == 200


def test_an_unusable_index_is_503_and_names_no_path(tokens, monkeypatch):
    assert call(url_event("/healthz")) == (200, {"status": "ok"})
    monkeypatch.setenv("AMBERDEX_INDEX", "private-folder")
    status, body = call(url_event("/healthz"))
    assert (status, "private-folder" in json.dumps(body)) == (503, False)


def test_logs_are_json_without_keys_or_queries(tokens, capsys):
    for body in ({"query": "zebra"}, {"query": "x", "status": "zebra"}):
        call(url_event("/search", body, tokens["shop"]))
    call(url_event("/zebra", token="zebra", query="query=zebra"))
    log = capsys.readouterr().err
    assert [json.loads(line)["status"] for line in log.splitlines()] == [200, 400, 404]
    assert "zebra" not in log
    assert tokens["shop"][-20:] not in log
