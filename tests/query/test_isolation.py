import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import amberdex
from support import MODES, SHOP, build_at, cli, ids, manifest, notes, write

WORDS = st.lists(st.sampled_from(["deploy", "port", "keys", "rotate", "cart", "redis"]), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def index(example):
    return amberdex.open(example)


@pytest.mark.parametrize("mode", MODES)
class TestInEveryMode:
    def test_another_scope_stays_out(self, index, mode):
        query = {"query": "preview server port 4000", "mode": mode, "min_confidence": "weak"}
        assert {hit.scope for hit in index.search(**query, **SHOP).hits} == {"project:shop"}
        assert ids(index.search(**query, all_scopes=True))[0] == "publishing.md"

    def test_the_archive_is_opt_in(self, index, mode):
        query = {"query": "old port 8080", "mode": mode, "min_confidence": "weak", **SHOP}
        assert "8080" not in json.dumps(index.search(**query).to_dict()["hits"])
        assert index.search(**query, include_archived=True).hits[0].archived

    def test_the_global_scope_is_opt_in(self, index, mode):
        query = {"query": "keep answers short", "mode": mode, "min_confidence": "weak"}
        assert "answer-style" not in ids(index.search(**query, **SHOP)) + ids(index.search(**query, all_scopes=True))
        assert ids(index.search(**query, **SHOP, include_global=True))[0] == "answer-style"

    def test_an_unrelated_query_finds_nothing(self, index, mode):
        response = index.search("sourdough starter", mode=mode, **SHOP)
        assert (response.status, response.hits, response.mode) == ("no_match", [], mode)

    def test_output_is_bounded(self, index_of, mode):
        record = {"title": "deploy " * 500, "text": "deploy the shop " * 200, "tags": [f"t{n}" for n in range(500)]}
        index = index_of([record | {"id": str(n)} for n in range(6)], "default")
        response = index.search("deploy the shop", mode=mode, limit=3)
        assert len(response.hits) == 3
        assert len(json.dumps(response.to_dict())) < 7000


def test_no_path_shows_the_archived_port(index):
    shown = [index.get("api-port", **SHOP), index.pack("port", depth=2, backlinks=True, **SHOP), index.search(**SHOP)]
    assert "9090" in json.dumps(shown[1].to_dict())
    assert "8080" not in json.dumps([result.to_dict() for result in shown])
    assert index.pack(ids=["archive/old-port.md"], **SHOP).entries == []
    with pytest.raises(amberdex.NotFound):
        index.get("archive/old-port.md", **SHOP)
    assert "8080" in index.pack(ids=["api-port"], include_archived=True, **SHOP).to_markdown()


def test_a_scope_must_be_named_when_there_are_several(index):
    with pytest.raises(amberdex.InvalidRequest, match="project:blog, project:shop"):
        index.search("port")
    with pytest.raises(amberdex.InvalidRequest, match="Unknown scope 'project:shpo'"):
        index.search("port", scopes=["project:shpo"])


def test_one_live_scope_is_assumed_and_an_archived_one_is_never_named(index_of):
    others = [{"text": "kept", "scope": "user:default"}, {"text": "kept", "scope": "project:gone", "archived": True}]
    index = index_of([*notes(a="kept"), *others])
    assert index.search("kept").scopes == ["project:src"]
    with pytest.raises(amberdex.InvalidRequest) as error:
        index.search("kept", scopes=["x"])
    assert "gone" not in str(error.value) + json.dumps(index.status().to_dict())


def test_status_counts_only_what_is_asked_for(index):
    status = index.status(scopes=["project:blog"])
    assert (status.documents, status.vectors) == (1, 1)
    assert "shop" not in json.dumps(status.to_dict())
    assert index.status(**SHOP, include_archived=True).documents == index.status(**SHOP).documents + 1
    assert (index.status().documents, index.status().available_scopes[0]) == (0, "project:blog")


def test_each_scope_has_its_own_file_of_one_path(tmp_path):
    folders = [write(tmp_path / name, {"src/app.py": f"def run():\n    return '{name}'\n"}) for name in "ab"]
    cli("build", *folders, "--model", "none")
    index = amberdex.open()
    for name in "ab":
        assert f"'{name}'" in index.get("src/app.py", scopes=[f"project:{name}"]).text
    with pytest.raises(amberdex.InvalidRequest, match="several scopes"):
        index.get("src/app.py", all_scopes=True)


def test_a_query_needs_no_file_of_another_segment(example, index, tmp_path):
    copy = shutil.copytree(example, tmp_path / "copy")
    for segment in manifest(copy)["segments"]:
        if segment["archived"] or segment["scope"] != "project:shop":
            for file in segment["files"].values():
                (copy / file["path"]).unlink(missing_ok=True)
    assert amberdex.open(copy).search("port", **SHOP) == index.search("port", **SHOP)


@settings(max_examples=8)
@given(st.lists(st.tuples(WORDS, st.booleans()), min_size=1, max_size=6), WORDS)
def test_other_scopes_and_the_archive_change_nothing(tmp_path, others, query):
    def answers(extra):
        own = [{"id": id, "text": t, "scope": "A"} for id, t in enumerate(["deploy keys", "rotate port", "redis cart"])]
        build_at(write(tmp_path / "src", {"r.jsonl": own + extra}), tmp_path / "index", "default")
        index = amberdex.open(tmp_path / "index")
        return [index.search(" ".join(query), scopes=["A"], mode=mode, explain=True).hits for mode in MODES]

    extra = [{"text": " ".join(words), "scope": "AB"[not old], "archived": old} for words, old in others]
    assert answers(extra) == answers([])
