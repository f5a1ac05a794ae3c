"""A source tree's data files stay whole, and records stay records."""

import json

import pytest

from amberdex_pipeline.common import limits
from support import everything, ids, write

ORDINARY = {
    "locales/en.json": {"content": "Content", "title": "Welcome", "scope": "Scope", "archived": "Archived"},
    "strings.json": {"content": "Content", "save": "Save", "cancel": "Cancel"},
    "tests/fixtures/comment.json": {"id": 7, "text": "Nice kiln"},
    "tests/token.json": {"id": "t", "content": "granted", "scope": "read:user"},
    "api/grant.json": {"id": 1, "scope": "repo", "token_type": "bearer"},
    "api/github.json": {"text": "granted", "scope": "user:email", "token_type": "bearer"},
    "api/scopes.json": {"content": "granted", "scope": "repo,gist", "token_type": "bearer"},
    "public/app.json": {"id": "/", "title": "Kiln", "scope": "/", "start_url": "/"},
    "api/openapi.yaml": "openapi: 3.1.0\npaths:\n  /a:\n    summary: List\n    example:\n      archived: true\n",
    "api/openapi.json": {"openapi": "3.1.0", "paths": {"/a": {"summary": "List", "example": {"archived": True}}}},
    "paths.txt": "".join(f"services/payments/internal/handlers/refunds/partial/handler_{n**2}\n" for n in range(99)),
    "api/repo.json": {"id": 1, "archived": True, "name": "kiln", "stars": 3, "owner": "me"},
    "api/post.json": {"id": 1, "content": "Hi", "author": {"name": "Al"}, "likes": 2, "url": "/1"},
    "api/one-line.json": json.dumps({f"key{n}": "some value" for n in range(400)}),
    "rows.csv": "".join(f"{n},kiln-{n},2026-03-01T09:00:00Z,stoneware,reduction,cone-ten,ok\n" for n in range(99)),
    "links.md": "".join(f"-\thttps://example.com/a/rather/long/path/to/the/article/number/{n}\n" for n in range(80)),
    "page.html": "<p>The kiln cools overnight.</p>" * 200,
}


def test_data_files_are_whole_and_create_no_scope(build, index_of, tmp_path):
    assert list(build(ORDINARY, strict=True).scopes) == ["project:src"]
    found = {document.id: document.text for document in everything(index_of(ORDINARY))}
    assert found == {name: (tmp_path / "src" / name).read_text() for name in ORDINARY}


def test_records_keep_their_unknown_keys_as_properties(index_of):
    files = {
        ".git/HEAD": "ref: refs/heads/main\n",
        "one.json": {"id": "a", "text": "x", "author": {"name": "Imelda"}, "vector": [0.5]},
        "many.json": json.dumps([{"id": "b", "text": "x", "content": "celadon"}]),
        "kind.json": {"id": "c", "text": "x", "kind": "note", "a": 1, "b": 2, "c": 3, "d": 4},
        "fixtures/corpus.jsonl": [{"_id": "d", "text": "x", "metadata": {"venue": "Kyoto"}}],
    }
    index = index_of(files, strict=True)
    assert [document.id for document in everything(index)] == ["a", "b", "c", "d"]
    assert [ids(index.search(word)) for word in ("imelda", "celadon", "kyoto")] == [["a"], ["b"], ["d"]]


def test_a_record_of_another_scope_is_never_a_plain_file(build):
    foreign = dict.fromkeys("abcdef", 1)
    files = {
        "a.json": {"text": "x", "scope": "private"} | foreign,
        "fixtures/b.json": {"text": "x", "scope": "client:acme"},
        "locales/c.json": {"text": "x", "scope": "user:al"},
        "title.json": {"id": "t", "title": "x", "scope": "team:titled"},
        "body.json": {"id": "b", "body": "x", "scope": "private"},
        "nested.json": {"memories": [{"text": "x", "scope": "private"}]},
        "typo.json": {"id": "t", "txt": "x", "scope": "project:other"},
        "wrapped.json": {"scope": "project:other", "memories": [{"text": "x"}]},
    }
    report = build(files)
    assert set(report.scopes) == {"private", "client:acme", "user:al", "team:titled"}
    assert [skip["path"] for skip in report.skipped] == ["nested.json", "typo.json", "wrapped.json"]


def test_the_config_forces_records(index_of):
    files = {name: ORDINARY[name] for name in ("strings.json", "tests/fixtures/comment.json")}
    assert [d.text for d in everything(index_of(files, rules={"format": "records"}))] == ["Nice kiln", "Content"]


@pytest.mark.parametrize("opening", ['[\n{"text": "', '{"text": "'])
def test_an_oversized_json_file_is_told_the_true_limit(build, tmp_path, monkeypatch, opening):
    monkeypatch.setattr(limits, "JSON_BYTES", 3 * limits.MIB)
    write(tmp_path / "src", {"big.json": opening + "word " * 700_000})
    assert [skip["reason"] for skip in build({}).skipped] == ["too large: over the limit of 3 MiB for such a file"]


def test_encoded_data_is_still_left_out(build):
    report = build({"a.txt": ("QUJD" * 19 + "\n") * 99, "a.css": "a{b:c} " * 999})
    assert [skip["reason"] for skip in report.skipped] == ["generated: minified", "generated: encoded data, not text"]


def test_a_broken_record_is_reported_where_settings_may_have_comments(build):
    settings = '{\n /* a\n b */ "text": "http://x", "size": 1, "wrap": true,\n}'
    report = build({"r.json": '{\n "id": "a",\n "text": "x",\n}', "settings.json": settings})
    assert (report.documents, [fault[:31] for fault in report.faults]) == (1, ["r.json: line 4: not valid JSON:"])


def test_a_record_keeps_its_scope_beside_an_oauth_key(build):
    assert list(build({"a.json": {"text": "x", "scope": "user:ann", "token_type": "bearer"}}).scopes) == ["user:ann"]
