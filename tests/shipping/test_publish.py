import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import amberdex
from amberdex_pipeline.ship import publish as publishing
from amberdex_pipeline.ship.targets import Conflict, S3Target, open_target
from support import build_at, cli, notes, write


@pytest.fixture(params=["folder", "s3"])
def destination(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "published")


def version(word):
    """An index in which scope A says `word`, and scope B never changes."""
    records = [{"id": "a", "text": word, "scope": "A"}, {"id": "b", "text": "constant", "scope": "B", "title": "b"}]
    build_at(write(Path("src"), {"r.jsonl": records}), Path(word))
    return Path(word)


def publish(word, destination, *flags):
    return cli("publish", destination, "--index", version(word), "--format", "json", *flags).json


def says(destination):
    index = amberdex.open(destination)
    assert index.verify().ok
    return index.get("a", scopes=["A"]).text


def listed(destination, folder):
    with open_target(destination) as target:
        return set(target.list(folder))


def test_only_new_files_are_sent_and_only_unneeded_ones_pruned(destination):
    first = publish("one", destination)
    with open_target(destination) as target:
        target.write("data/mine.txt", b"x")
    second = publish("two", destination, "--keep", 2)
    assert (first["uploaded"], second["uploaded"], second["pruned"]) == (10, 3, 0)
    assert publish("two", destination, "--keep", 2)["uploaded"] == 0
    third = publish("three", destination, "--keep", 2)
    assert (third["pruned"], third["builds"]) == (3, [third["build_id"], second["build_id"]])
    assert "data/mine.txt" in listed(destination, "data")
    assert (len(listed(destination, "builds")), says(destination)) == (2, "three")


def test_rolling_back_and_forward(destination):
    newest = [publish(word, destination) for word in ("one", "two", "three")][-1]
    for word in ("two", "one"):
        assert (cli("publish", destination, "--rollback").status, says(destination)) == (0, word)
    assert "no earlier build" in cli("publish", destination, "--rollback").err
    cli("publish", destination, "--rollback", "--build", newest["build_id"])
    assert (says(destination), cli("publish", destination, "--list").out.split()) == ("three", newest["builds"])


def test_a_damaged_index_is_not_published(destination):
    publish("one", destination)
    next(version("two").glob("data/*.terms.parquet")).write_bytes(b"x")
    assert (cli("publish", destination, "--index", "two").status, says(destination)) == (3, "one")


def test_the_manifest_goes_last_and_with_a_condition(bucket):
    target, puts = S3Target(bucket), []
    target._client.meta.events.register("provide-client-params.s3.PutObject", lambda params, **_: puts.append(params))
    for word, condition in (("one", "IfNoneMatch"), ("two", "IfMatch")):
        publishing.publish(version(word), target, 3)
        assert (puts[-1]["Key"], condition in puts[-1]) == ("team/index/manifest.json", True)


@pytest.mark.parametrize("earlier", [[], ["zero"]])
def test_of_two_racing_publishers_one_loses_and_harms_nothing(bucket, earlier):
    class Overtaken(S3Target):
        def swap_manifest(self, content, version):
            publish("fast", bucket, "--keep", 1)
            super().swap_manifest(content, version)

    for word in earlier:
        publish(word, bucket)
    with pytest.raises(Conflict):
        publishing.publish(version("slow"), Overtaken(bucket), 1)
    assert says(bucket) == "fast"


def test_a_publisher_waits_for_a_pruner_that_is_deleting_its_files(bucket):
    publish("one", bucket)
    waiting, returning = threading.Event(), []

    class Returning(S3Target):
        def read(self, name):
            if "pruning" in name:
                waiting.set()
            return super().read(name)

    class Pruning(S3Target):
        def delete(self, name):
            if name.startswith("data/") and not returning:
                returning.append(pool.submit(publishing.publish, Path("one"), Returning(bucket), 1))
                assert waiting.wait(30)
            super().delete(name)

    with ThreadPoolExecutor(1) as pool:
        publishing.publish(version("two"), Pruning(bucket), 1)
        assert returning[0].result().uploaded == 3
    assert says(bucket) == "one"


def test_a_publish_cut_off_at_any_request_leaves_a_whole_build(bucket, monkeypatch):
    monkeypatch.setattr(publishing, "NOTICE_SECONDS", 2)
    publish("one", bucket)
    version("two")
    for step in range(100):
        target, sent = S3Target(bucket), []

        def cut_off(sent=sent, step=step, **_):
            sent.append(1)
            if len(sent) > step:
                raise ConnectionAbortedError

        for operation in ("PutObject", "DeleteObject"):
            target._client.meta.events.register(f"before-call.s3.{operation}", cut_off)
        try:
            publishing.publish(Path("two"), target, 1)
            break
        except ConnectionAbortedError:
            assert says(bucket) in ("one", "two")
    assert (step > 3, says(bucket), len(listed(bucket, "data")), len(listed(bucket, "builds"))) == (True, "two", 10, 1)


def test_a_missing_bucket_is_a_clear_error(bucket):
    build_at(write(Path("src"), {"r.jsonl": notes(a="x")}), Path(".amberdex"))
    result = cli("publish", "s3://absent/index")
    assert (result.status, "NoSuchBucket" in result.err) == (3, True)
    assert json.loads(cli("publish", bucket, "--list", "--format", "json").out) == {"builds": []}


def test_a_build_does_not_prune_published_builds():
    publish("one", "published")
    assert "holds published builds" in cli("build", "src", "--out", "published", "--model", "none").err
