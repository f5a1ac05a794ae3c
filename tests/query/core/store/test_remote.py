import random
import shutil

import pytest

import amberdex
from origin import https_origin
from support import SHOP, build_at, cli, ids, manifest, write

A = {"scopes": ["A"], "mode": "lexical"}


def records(word):
    return {"r.jsonl": [{"id": word, "text": "kiln", "scope": "A"}, {"id": "b", "text": "far away", "scope": "B"}]}


@pytest.fixture
def site(tmp_path, monkeypatch):
    with https_origin(tmp_path / "index", monkeypatch) as server:
        yield server


@pytest.fixture(scope="module")
def large_index(tmp_path_factory):
    """Its chunks, postings and vectors are too large to be fetched whole. Few of its texts differ to the model."""
    folder, chance = tmp_path_factory.mktemp("large"), random.Random(0)
    records = [
        {"id": str(n), "text": f"lunch {n % 9}", "tags": [f"t{chance.random()}" for _ in range(20)]}
        for n in range(6000)
    ]
    records[3000] |= {"text": "the kiln cools overnight", "tags": ["wanted"]}
    build_at(write(folder / "src", {"r.jsonl": records}), folder / "index", "default")
    return folder / "index"


@pytest.fixture
def large(large_index, tmp_path):
    return shutil.copytree(large_index, tmp_path / "index")


def answers(location):
    index = amberdex.open(location)
    return [index.search("how long until the oven is cold"), index.search(tags=["wanted"]), index.get("17")]


def test_a_query_fetches_a_small_part_of_a_large_index_and_only_once(site, large):
    assert answers(site.url) == answers(large)
    files = manifest(large)["segments"][0]["files"]
    fetched = sum(stop - start for name, start, stop in site.ranges if ".model." not in name)
    assert 0 < fetched < 0.25 * sum(file["size"] for file in files.values() if file["size"] > 512 << 10)
    site.requests.clear()
    assert (answers(site.url), set(site.requests)) == (answers(large), {"manifest.json"})


def test_an_origin_without_ranges_and_a_bucket_give_the_same_answers(site, large, bucket, monkeypatch):
    site.has_ranges = False
    assert answers(site.url) == answers(large)
    monkeypatch.setenv("AMBERDEX_CACHE", "another")
    cli("publish", bucket, "--index", large)
    assert answers(bucket) == answers(large)


def test_a_damaged_block_is_refused_at_the_origin_and_fetched_again_in_the_cache(site, large, tmp_path):
    expected = answers(site.url)
    parts = list((tmp_path / "downloads/data").glob("*.parts"))
    for path in parts:
        path.write_bytes(bytes(byte ^ (at % 5000 == 0) for at, byte in enumerate(path.read_bytes())))
    assert (len(parts) >= 3, answers(site.url)) == (True, expected)
    for name, start, _ in {name: (name, start, 0) for name, start, _ in site.ranges if ".model." not in name}.values():
        (tmp_path / f"downloads/data/{name}.parts").unlink()
        good = (large / "data" / name).read_bytes()
        (large / "data" / name).write_bytes(good[:start] + bytes([good[start] ^ 1]) + good[start + 1 :])
        try:
            told = answers(site.url)[0].warnings[0]
        except amberdex.UnusableIndex as error:
            told = str(error)
        assert f"{name} does not match" in told
        (large / "data" / name).write_bytes(good)


def test_a_reader_of_parts_follows_a_rebuild_and_keeps_to_its_memory(site, large, build, monkeypatch):
    monkeypatch.setenv("AMBERDEX_MEMORY_MB", "0.05")
    index = amberdex.open(site.url)
    for number in range(0, 6000, 500):
        assert index.get(str(number)).id == str(number)
        assert sum(blob.held_bytes for blob in index._builds._store._partial_blobs) < 400_000
    monkeypatch.setattr(index._builds._store, "_interval", 3600)
    build({"r.jsonl": [{"id": "new", "text": "wheel"}]})
    assert ids(index.search("wheel", mode="lexical")) == ["new"]


def test_s3_gives_the_local_answers(example, bucket):
    cli("publish", bucket, "--index", example)
    assert amberdex.open(bucket).search("undo a release", **SHOP) == amberdex.open(example).search(
        "undo a release", **SHOP
    )


def test_only_what_a_query_needs_is_fetched_and_only_once(site, build, tmp_path):
    build(records("one"), "default")
    for _ in range(2):
        assert ids(amberdex.open(site.url).search("kiln", **A)) == ["one"]
    needed = [
        file["path"]
        for role, file in manifest(tmp_path / "index")["segments"][0]["files"].items()
        if role not in ("vectors", "lookups")
    ]
    assert sorted(path for path in site.requests if path != "manifest.json") == sorted(needed)


def test_a_new_build_is_picked_up_and_an_outage_is_survived(site, build):
    build(records("one"))
    index = amberdex.open(site.url)
    assert ids(index.search("kiln", **A)) == ["one"]
    site.broken = "/"
    for reader in (index, amberdex.open(site.url)):
        response = reader.search("kiln", **A)
        assert (ids(response), "last known build" in response.warnings[0]) == (["one"], True)
    build(records("two"))
    site.broken = "data/"
    response = index.search("kiln", **A)
    assert (ids(response), "earlier build" in response.warnings[0]) == (["one"], True)
    site.broken = "nothing"
    response = index.search("kiln", **A)
    assert (ids(response), response.warnings) == (["two"], [])


def test_a_flipped_byte_is_caught_on_every_download(site, build, tmp_path, monkeypatch):
    build({"r.jsonl": records("one")["r.jsonl"][:1]}, "default")
    for number, path in enumerate((tmp_path / "index/data").iterdir()):
        monkeypatch.setenv("AMBERDEX_CACHE", str(tmp_path / f"cache{number}"))
        good = path.read_bytes()
        path.write_bytes(good[:-9] + bytes([good[-9] ^ 1]) + good[-8:])
        assert f"{path.name} does not match" in cli("search", "kiln", "--path", "*", "--index", site.url).err
        assert not (tmp_path / f"cache{number}/data" / path.name).exists()
        path.write_bytes(good)


def test_the_download_cache_is_bounded(site, build, tmp_path, monkeypatch):
    monkeypatch.setenv("AMBERDEX_CACHE_MB", "0.02")
    build({"r.jsonl": [{"id": str(n), "text": f"kiln {n}", "scope": str(n)} for n in range(12)]})
    index = amberdex.open(site.url)
    for number in map(str, range(12)):
        assert ids(index.search("kiln", scopes=[number])) == [number]
        assert sum(path.stat().st_size for path in (tmp_path / "downloads/data").iterdir()) <= 0.02 * 2**20


def test_what_is_not_an_index_is_a_clear_error(site):
    with pytest.raises(amberdex.UnusableIndex, match="HTTP 404") as error:
        amberdex.open(f"{site.url}/absent?signature=secret")
    assert "secret" not in str(error.value)
    for location in ("ftp://127.0.0.1/index", "https://127.0.0.1:port", "https://user:pw@127.0.0.1", "s3://"):
        with pytest.raises(amberdex.InvalidRequest):
            amberdex.open(location)
