"""Truncate, flip a byte in, and delete each file that the manifest names."""

import json
import shutil

import pytest

import amberdex
from amberdex._core.format.guide import BLOCK_BYTES, checksum
from amberdex._core.store import checked
from amberdex._core.store.local import read_manifest
from amberdex._visibility import Grant
from origin import https_origin
from support import build_at, cli, ids, manifest, notes, python, write

HARM = {
    "truncate": lambda path, data: path.write_bytes(data[: len(data) // 2]),
    "flip": lambda path, data: path.write_bytes(data[:999] + bytes(byte ^ 16 for byte in data[999:1000]) + data[1000:]),
    "delete": lambda path, data: path.unlink(),
}
# With every file checked block by block, as large ones are.
FLIP_AND_READ = """
import random, sys, amberdex
from pathlib import Path
from amberdex._core.store import checked
checked._HASHED_WHOLE_UP_TO = 0
chance, outcomes = random.Random(0), set()
first = amberdex.open("index")
right, by_words = first.search("kiln 7", explain=True), first.search("kiln 7", explain=True, mode="lexical")
for path in sorted(Path("index/data").glob("*.[fp]*")):
    good = path.read_bytes()
    places = range(0, 96, 3) if path.suffix == ".faiss" else [-n for n in chance.sample(range(1, 600), 2)]
    offset, size, _ = next(f.guide for f in first._builds.current().manifest.files() if f.path.endswith(path.name))
    places = [*places, *chance.sample(range(offset, offset + size), min(size, 20))]
    for place in [*places, *chance.sample(range(len(good)), 20)]:
        bad = bytearray(good)
        bad[place % len(bad)] ^= chance.choice([1, 16, 128])
        path.unlink()
        path.write_bytes(bad)
        index = amberdex.open("index")
        index._builds.current()._encoder = first._builds.current()._encoder
        try:
            found = index.search("kiln 7", explain=True)
            assert found == right or (found.hits == by_words.hits and path.name in found.warnings[0]), (path, place)
            outcomes.add(found.mode)
            assert index.get("wanted") == first.get("wanted")
        except amberdex.AmberdexError as error:
            outcomes.add(error.code)
    path.unlink()
    path.write_bytes(good)
print(*outcomes)
"""


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    """Large enough for a sketch, and with a reranker, so that it has every kind of file."""
    folder = tmp_path_factory.mktemp("damage")
    records = [*notes(wanted="the kiln cools overnight"), *({"text": f"lunch {n % 9}"} for n in range(1100))]
    build_at(write(folder / "src", {"r.jsonl": records}), folder / "index", "default", rerank=True)
    return folder / "index"


@pytest.fixture
def index(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "index")


@pytest.mark.parametrize("harm", HARM)
def test_verify_names_the_file_and_a_query_is_right_or_says_so(index, harm):
    files = list(read_manifest(index).files())
    assert (len(files), cli("verify", "--index", index).status) == (11, 0)
    for file in files:
        path = index / file.path
        good = path.read_bytes()
        HARM[harm](path, good) if len(good) > 1000 or harm != "flip" else path.write_bytes(b"?" + good[1:])
        verified = cli("verify", "--index", index)
        assert (verified.status, file.path in verified.err) == (3, True)
        result = cli("search", "kiln", "--rerank", "--path", "*", "--limit", 1, "--index", index, "--format", "json")
        if result.status == 0:
            assert result.json["hits"][0]["id"] == "wanted"
            assert file.path in result.json["warnings"][0]
        else:
            assert (result.status, file.path in result.err) == (3, True)
        path.write_bytes(good)


def test_a_flipped_bit_in_a_large_file_changes_no_answer_silently(index):
    assert set(python(FLIP_AND_READ).split()) >= {"hybrid", "lexical", "unusable_index"}


def flip_a_weight(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def test_a_model_that_loads_with_a_wrong_weight_is_not_used(index):
    file = read_manifest(index).model.files["onnx"]
    flip_a_weight(index / file.path)
    response = amberdex.open(index).search("kiln")
    assert (response.mode, f"{file.path} does not match" in response.warnings[0]) == ("lexical", True)


def test_a_cached_model_with_a_wrong_weight_is_fetched_again(index, tmp_path, monkeypatch):
    file = read_manifest(index).model.files["onnx"]
    with https_origin(index, monkeypatch) as site:
        right = amberdex.open(site.url).search("kiln")
        flip_a_weight(tmp_path / "downloads" / file.path)
        assert amberdex.open(site.url).search("kiln") == right
    assert file.fault(tmp_path / "downloads" / file.path, thorough=True) is None


def test_only_the_blocks_that_are_read_are_hashed_and_only_once(index, monkeypatch):
    hashed = []
    monkeypatch.setattr(checked, "_HASHED_WHOLE_UP_TO", 0)
    monkeypatch.setattr(checked, "checksum", lambda block: hashed.append(len(block)) or checksum(block))
    reader = amberdex.open(index)
    reader.search("kiln", mode="lexical")
    assert 0 < sum(hashed) <= 8 * BLOCK_BYTES
    reader.search("kiln")
    hashed.clear()
    assert (ids(reader.search("kiln"))[0], hashed) == ("wanted", [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=3), "format version 3.*Upgrade"),
        (lambda m: m["segments"][0]["files"]["terms"].update(path="../terms.parquet"), "outside the index"),
        (lambda m: m["model"]["files"]["onnx"].update(path="/etc/hosts"), "outside the index"),
        (lambda m: m["segments"][0].update(scope="project:other"), "build id"),
        (lambda m: m.pop("segments"), "lacks 'segments'"),
        (lambda m: m.update(segments=[None]), "damaged"),
    ],
)
def test_a_wrong_manifest_is_refused(pristine, tmp_path, change, message):
    content = manifest(pristine)
    change(content)
    with pytest.raises(amberdex.UnusableIndex, match=message):
        amberdex.open(write(tmp_path, {"manifest.json": json.dumps(content)}))


def test_an_open_reader_outlives_a_broken_manifest_and_a_build_mends_it(index_of, build, tmp_path):
    reader = index_of(notes(a="kiln"))
    (tmp_path / "index/manifest.json").write_text("{")
    response = reader.search("kiln", mode="lexical")
    assert (ids(response), "manifest is unusable" in response.warnings[0]) == (["a"], True)
    build({})
    assert reader.search("kiln", mode="lexical").warnings == []


def test_a_key_is_not_told_where_the_index_was(index_of, tmp_path):
    reader = index_of([{"text": "kiln", "scope": "project:a"}])
    (tmp_path / "index/manifest.json").unlink()
    assert str(tmp_path) in reader.status().warnings[0]
    assert reader._restricted(Grant(frozenset({"project:a"}))).status().warnings == ["No newer build can be read."]
