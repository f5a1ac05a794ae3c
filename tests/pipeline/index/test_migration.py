"""Indexes that release 1.0 wrote, in format 1."""

import json
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import amberdex
from amberdex._core.format.postings import pack_facts
from amberdex.aws_lambda import handler
from support import (
    AMBERDEX,
    MODES,
    ROOT,
    SHOP,
    cli,
    contents,
    ids,
    manifest,
    mcp_event,
    notes,
    url_event,
    wait_for,
    write,
)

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
from amberdex_pipeline.writing import fulltext
fulltext.WORD = re.compile(r"\\w+(?=\\w)|\\w")
"""


@pytest.fixture(scope="module")
def old_example(first_release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1") / "index"
    first_release("build", "--config", ROOT / "docs/example/amberdex.toml", "--out", folder)
    return folder


@pytest.fixture
def old_index_of(first_release, tmp_path):
    def run(files, before=""):
        first_release("build", write(tmp_path / "src", files), "--out", "index", "--model", "none", before=before)
        return migrated("index")

    return run


def migrated(folder):
    result = cli("migrate", "--index", folder)
    assert result.status == 0, result.err
    return amberdex.open(folder)


def test_it_gives_the_answers_of_a_new_build(old_example, example):
    old, new = migrated(shutil.copytree(old_example, "index")), amberdex.open(example)
    assert (old.status().format_version, new.status().format_version, old.verify().ok) == (2, 2, True)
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


def test_it_gives_the_answers_that_its_own_release_gave(old_example, first_release):
    index = migrated(shutil.copytree(old_example, "index"))
    for query in ("rotate keys", "billed twice"):
        flags = ("--index", old_example, "--scope", "project:shop", "--format", "json")
        first = json.loads(first_release("search", query, *flags))["hits"][0]
        hit = index.search(query, **SHOP).hits[0]
        assert (hit.id, hit.path, hit.start_line) == (first["id"], first["path"], first["start_line"])


def test_every_chunk_keeps_its_terms_and_what_they_are_to_it(first_release):
    files = {
        "ops/Keys.md": "---\naliases: [KeyRing, vault]\ntags: [safe]\n---\n# Signing\n\nRotate them.",
        "pots/glaze.py": "@cached\ndef mixGlaze():\n    pass\n",
        "r.jsonl": [{"id": "A", "title": "Kiln", "text": "hot"}, {"text": "cold", "session": "s", "title": "Own"}],
    }
    first_release("build", write(Path("src"), files), "--out", "index", "--model", "none")

    def table(role):
        [segment] = manifest(Path("index"))["segments"]
        return pq.read_table(Path("index", segment["files"][role]["path"]))

    old = table("postings")
    facts = pack_facts(*(old[name].to_numpy() for name in ("body", "label", "marks", "follows"))) & 0xFFFF
    expected = set(zip(old["term"].to_pylist(), old["chunk"].to_pylist(), facts.tolist(), strict=True))
    migrated("index")
    terms = table("terms")["term"].to_pylist()
    assert {
        (terms[p["term_number"]], p["chunk"], p["facts"] & 0xFFFF) for p in table("postings").to_pylist()
    } == expected


def test_it_needs_no_model_and_a_second_run_changes_nothing(old_example):
    folder = Path(shutil.copytree(old_example, "index", ignore=shutil.ignore_patterns("*.onnx")))
    first = cli("migrate", "--index", folder, "--format", "json").json
    after = contents(folder)
    second = cli("migrate", "--index", folder, "--format", "json").json
    assert (first["previous_format_version"], first["previous"]) == (1, manifest(old_example)["build_id"])
    assert (second["previous_format_version"], second["build_id"], contents(folder)) == (2, first["build_id"], after)


def test_every_reader_names_the_command(old_example, example, monkeypatch):
    with pytest.raises(amberdex.UnusableIndex, match="amberdex migrate"):
        amberdex.open(old_example)
    result = cli("search", "keys", "--index", old_example)
    assert (result.status, "amberdex migrate" in result.err) == (3, True)
    event = json.dumps({"prompt": "How do we rotate the signing keys?"})
    hook = subprocess.run([AMBERDEX, "hook", "--index", old_example], input=event, capture_output=True, text=True)
    assert (hook.returncode, "amberdex migrate" in hook.stderr) == (0, True)
    monkeypatch.setenv("AMBERDEX_PUBLIC_SCOPES", "project:shop")
    for locations in (f"{old_example}", f"{example},{old_example}"):
        monkeypatch.setenv("AMBERDEX_INDEX", locations)
        for event in (url_event("/search", {"query": "keys"}), mcp_event("search", {"query": "keys"})):
            body = handler(event)["body"]
            assert ("amberdex migrate" in body, str(old_example) in body) == (True, False), body


def test_a_refresh_migrates_even_if_the_sources_are_not_known(old_example):
    shutil.copytree(old_example, "elsewhere/index")
    assert "no record of its sources" in cli("refresh", "--index", "elsewhere/index").err
    assert amberdex.open("elsewhere/index").verify().ok


def test_a_live_server_migrates(old_example):
    folder = Path(shutil.copytree(old_example, "elsewhere/index"))
    with subprocess.Popen([AMBERDEX, "mcp", "--live", "--index", folder], stdin=subprocess.PIPE):
        wait_for(lambda: manifest(folder)["format_version"] == 2)


def test_its_copy_is_migrated_for_publishing(old_example, bucket):
    before = contents(old_example)
    cli("publish", bucket, "--index", old_example, "--include-private")
    assert contents(old_example) == before
    assert amberdex.open(bucket).search("port", **SHOP) == migrated(shutil.copytree(old_example, "index")).search(
        "port", **SHOP
    )


def test_its_conversations_still_count_as_private(old_index_of):
    talk = [{"id": "m", "text": "payroll", "session": "s", "role": "user"}]
    old_index_of({"talk.jsonl": talk, "a.md": "glaze"})
    assert "marks_private" not in manifest(Path("index"))
    assert cli("publish", "site", "--index", "index", "--format", "json").json["private_left_out"] == 1


def test_many_rows(old_index_of):
    index = old_index_of(
        {"r.jsonl": [{"id": f"{n:05}", "text": f"{'wheel' if n % 200 else 'kiln'} {n:05}"} for n in range(3000)]}
    )
    hits = index.search("kiln", mode="lexical", limit=100).hits
    assert {hit.id: hit.snippet for hit in hits} == {f"{n:05}": f"kiln {n:05}" for n in range(0, 3000, 200)}


def test_no_rows(old_index_of):
    assert old_index_of({"empty.md": ""}).status(all_scopes=True).documents == 0


def test_a_damaged_one_is_left_as_it_is_and_a_build_replaces_it(first_release):
    first_release("build", write(Path("src"), {"r.jsonl": RECORDS}), "--out", "index", "--model", "none")
    path = manifest(Path("index"))["segments"][0]["files"]["postings"]["path"]
    Path("index", path).write_bytes(b"x")
    before, result = contents(Path("index")), cli("migrate", "--index", "index")
    assert (result.status, path in result.err, contents(Path("index"))) == (3, True, before)
    assert cli("build", "src", "--out", "index", "--model", "none").status == 0
    assert amberdex.open("index").verify().ok


@pytest.mark.parametrize(
    ("fault", "word", "id"),
    [(OTHER_STEMMER, "interval", "retry"), (LOST_LETTERS, "zebra", "keys")],
    ids=["stemmer", "python"],
)
def test_a_word_that_another_analyzer_indexed_is_found(old_index_of, fault, word, id):
    index = old_index_of({"records.jsonl": RECORDS}, fault)
    response = index.search(word, mode="lexical")
    assert (ids(response), response.warnings, index.verify().ok) == ([id], [], True)


def test_nested_tags_and_places_need_no_rebuild(old_index_of):
    index = old_index_of({"a.md": "Call #Client/acme", "b.md": "Call #clients", "c.jsonl": RECORDS})
    assert ids(index.search("call", tags=["#client"])) == ["a.md"]
    assert ids(index.search("call", tags=["other"])) == []
    assert [index.get(place).id for place in ("./a.md:1", "c.jsonl:2")] == ["a.md", "keys"]
