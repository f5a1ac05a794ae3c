"""Indexes that the first release wrote."""

import shutil

import pytest

import amberdex
from support import MODES, ROOT, SHOP, cli, contents, ids, manifest, notes, write

RECORDS = notes(retry="the retry interval is short", keys="zebra signing keys", staff="an intern is interviewed")
# Takes the opposite side from the installed release on where to cut `interval`.
OTHER_STEMMER = """
import Stemmer
real = Stemmer.Stemmer
class Other:
    def __init__(self, *arguments):
        self.real = real(*arguments)
    def stemWord(self, word):
        stem = self.real.stemWord(word)
        return {"interv": "interval", "interval": "interv"}.get(stem, stem)
Stemmer.Stemmer = Other
"""
LOST_LETTERS = """
import re
from amberdex_pipeline.index.writing import fulltext
fulltext.WORD = re.compile(r"\\w+(?=\\w)|\\w")
"""


@pytest.fixture(scope="module")
def old_example(first_release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("version1") / "index"
    first_release("build", "--config", ROOT / "docs/example/amberdex.toml", "--out", folder)
    return folder


@pytest.fixture
def old_index_of(first_release, tmp_path):
    def run(files, before=""):
        first_release("build", write(tmp_path / "src", files), "--out", "index", "--model", "none", before=before)
        return amberdex.open(tmp_path / "index")

    return run


def test_both_formats_give_the_same_answers(old_example, example):
    old, new = amberdex.open(old_example), amberdex.open(example)
    assert (old.status().format_version, new.status().format_version, old.verify().ok) == (1, 2, True)
    requests = [
        {"query": query, "mode": mode} for query in ("rotate keys", "billed twice", "refund", "") for mode in MODES
    ]
    filters = {"tags": ["Security"], "role": "user", "session": "checkout", "path": "src", "language": "Python"}
    requests += [{name: value} for name, value in filters.items()]
    for request in requests:
        expected = new.search(**request, **SHOP, explain=True).hits
        assert old.search(**request, **SHOP, explain=True).hits == expected != []
    for id in ("key-rotation", "CHECKOUT:0000a001"):
        packs = [index.pack(ids=[id], backlinks=True, depth=2, **SHOP).entries for index in (old, new)]
        assert packs[0] == packs[1] != []


def test_a_rebuild_upgrades_and_embeds_nothing(old_example, example, tmp_path):
    shutil.copytree(old_example, tmp_path / "index")
    report = cli("build", "--config", ROOT / "docs/example/amberdex.toml", "--out", "index", "--format", "json").json
    assert (report["embedded"], report["removed"]["documents"]) == (0, 0)
    assert contents(tmp_path / "index") == contents(example)


def test_it_can_be_published_and_read_from_a_bucket(old_example, bucket):
    cli("publish", bucket, "--index", old_example, "--include-private")
    assert amberdex.open(bucket).search("port", **SHOP) == amberdex.open(old_example).search("port", **SHOP)


def test_rows_of_many_pieces_and_a_damaged_table(old_index_of, tmp_path):
    index = old_index_of(
        {"r.jsonl": [{"id": f"{n:05}", "text": f"{'wheel' if n % 200 else 'kiln'} {n:05}"} for n in range(10_000)]}
    )
    hits = index.search("kiln", mode="lexical", limit=100).hits
    assert {hit.id: hit.snippet for hit in hits} == {f"{n:05}": f"kiln {n:05}" for n in range(0, 10_000, 200)}
    path = manifest(tmp_path / "index")["segments"][0]["files"]["postings"]["path"]
    (tmp_path / "index" / path).write_bytes(b"x")
    assert path in cli("search", "kiln", "--index", "index").err


@pytest.mark.parametrize(
    ("fault", "word"), [(OTHER_STEMMER, "interval"), (LOST_LETTERS, "zebra")], ids=["stemmer", "python"]
)
def test_a_word_that_another_analyzer_indexed_is_noticed_in_its_own_scope_alone(old_index_of, fault, word):
    index = old_index_of({"records.jsonl": [*RECORDS, {"text": "x", "scope": "other"}]}, fault)
    [warning] = index.search(word, mode="lexical", scopes=["project:src"]).warnings
    assert (word in warning, "amberdex build" in warning) == (True, True)
    assert index.search(word, mode="lexical", scopes=["other"]).warnings == []
    [found] = index.verify().faults
    assert "amberdex build" in found


@pytest.mark.parametrize("field", [{"title": "Retry interval"}, {"tags": ["interval"]}])
def test_verify_reads_labels_too(old_index_of, field):
    assert not old_index_of({"records.jsonl": [{"text": "five seconds", **field}]}, OTHER_STEMMER).verify().ok


def test_sound_terms_raise_no_alarm(old_index_of):
    index = old_index_of(
        {"records.jsonl": RECORDS, "a.md": "# Retries\n\n## Back-off\nwait", "p.py": "def aB():\n  pass\n"}
    )
    response = index.search("interval internet zebraxy 密钥 x", mode="lexical", min_confidence="weak")
    assert (ids(response), response.warnings, index.verify().ok) == (["retry"], [], True)


def test_nested_tags_and_places_need_no_rebuild(old_index_of):
    index = old_index_of({"a.md": "Call #Client/acme", "b.md": "Call #clients", "c.jsonl": RECORDS})
    assert ids(index.search("call", tags=["#client"])) == ["a.md"]
    assert ids(index.search("call", tags=["other"])) == []
    assert [index.get(place).id for place in ("./a.md:1", "c.jsonl:2")] == ["a.md", "keys"]
