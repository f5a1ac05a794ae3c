import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

import amberdex
from amberdex._visibility import Grant
from amberdex_pipeline.ship import publish as publishing
from amberdex_pipeline.ship.outgoing import ready_to_send
from amberdex_pipeline.ship.targets import Conflict, S3Target, open_target
from support import build_at, cli, git, notes, repository, write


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


def send(index, target, keep):
    with ready_to_send(index, include_private=False) as outgoing:
        return publishing.publish(outgoing, target, keep)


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
    lines = cli("publish", destination, "--list").out.splitlines()
    assert (says(destination), [line.split()[0] for line in lines]) == ("three", newest["builds"])


def test_the_list_shows_times_commits_and_scopes():
    destination = "site"
    source = repository(Path("src"), {"a.md": "Kilns cool slowly."})
    cli("build", source, "--out", "index", "--model", "none", "--scope", "shop")
    build_id = cli("publish", destination, "--index", "index", "--format", "json").json["build_id"]
    commit = git(source, "rev-parse", "HEAD").strip()
    (kept,) = cli("publish", destination, "--list", "--format", "json").json["details"]
    assert (kept["build_id"], kept["commits"], kept["scopes"]) == (build_id, [commit], ["shop"])
    assert re.fullmatch(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\dZ", kept["published_at"])
    assert cli("publish", destination, "--list").out.split() == [build_id, kept["published_at"], commit[:12], "shop"]
    publish("two", destination, "--replace")
    cli("publish", destination, "--rollback")
    assert cli("publish", destination, "--list", "--format", "json").json["details"] == [kept]
    with open_target(destination) as target:
        assert target.read("manifest.json")[0] == Path("index/manifest.json").read_bytes()


def held(destination):
    with open_target(destination) as target:
        return {name: target.read(name) for name in ["manifest.json", *target.list("data"), *target.list("builds")]}


@pytest.mark.parametrize(
    ("files", "cause"), [({"r.jsonl": [{"id": "c", "text": "x", "scope": "B"}]}, "has: A."), ({}, "no documents")]
)
def test_dropping_scopes_or_sending_an_empty_index_needs_replace(destination, files, cause):
    assert publish("one", destination)["warnings"] == publish("two", destination)["warnings"] == []
    before = held(destination)
    build_at(write(Path("other"), files), Path("other-index"))
    refused = cli("publish", destination, "--index", "other-index")
    assert (refused.status, cause in refused.err, "--replace" in refused.err) == (2, True, True)
    assert held(destination) == before
    result = cli("publish", destination, "--index", "other-index", "--replace", "--format", "json")
    assert result.err == f"warning: {result.json['warnings'][0]}\n"
    assert "drops scopes that the destination had: A" in result.err
    assert (cli("publish", destination, "--rollback").err, says(destination)) == ("", "two")


def test_an_empty_index_does_not_even_make_the_folder():
    build_at(write(Path("src"), {}), Path("index"))
    assert (cli("publish", "new/site", "--index", "index").status, Path("new").exists()) == (2, False)


def test_a_damaged_manifest_is_mended_but_its_scopes_are_not_dropped():
    publish("one", "site")
    Path("site/manifest.json").write_text("{")
    build_at(write(Path("other"), {"r.jsonl": notes(c="x")}), Path("other-index"))
    assert "has: A, B." in cli("publish", "site", "--index", "other-index").err
    publish("two", "site")
    assert says("site") == "two"


def test_withdrawing_goes_back_as_far_as_to_nothing(destination):
    first, second = (publish(word, destination)["build_id"] for word in ("one", "two"))
    assert ("not served" in cli("publish", destination, "--withdraw", first).err, says(destination)) == (True, "two")
    assert (cli("publish", destination, "--withdraw", second).status, says(destination)) == (0, "one")
    assert "serves nothing" in cli("publish", destination, "--withdraw", first).out
    assert held(destination) == {"manifest.json": None}
    assert (publish("three", destination)["previous"], says(destination)) == (None, "three")


def test_a_withdrawal_spares_a_build_that_has_just_replaced_it(bucket):
    class Overtaken(S3Target):
        def delete_manifest(self, version):
            publish("fast", bucket)
            super().delete_manifest(version)

    first = publish("one", bucket)["build_id"]
    with pytest.raises(Conflict):
        publishing.withdraw(Overtaken(bucket), first)
    assert says(bucket) == "fast"


@pytest.mark.parametrize(("name", "times"), [("manifest.json", 2), (".parquet", 2), ("manifest.json", 99)])
def test_a_request_that_meets_another_is_sent_again(bucket, monkeypatch, name, times):
    from botocore.awsrequest import AWSResponse
    from botocore.httpsession import URLLib3Session

    real, refused = URLLib3Session.send, []

    def answer(session, request):
        if request.method == "PUT" and request.url.endswith(name) and len(refused) < times:
            refused.append(request.url)
            body = b"<Error><Code>ConditionalRequestConflict</Code><Message>Busy</Message></Error>"
            return AWSResponse(request.url, 409, {}, SimpleNamespace(stream=lambda: [body]))
        return real(session, request)

    publish("one", bucket)
    monkeypatch.setattr(URLLib3Session, "send", answer)
    result = cli("publish", bucket, "--index", version("two"))
    assert (result.status, len(refused), says(bucket)) == ((0, 2, "two") if times == 2 else (3, 6, "one"))
    assert "Another publisher" not in result.err


def test_a_key_whose_scopes_are_gone_is_told_so_and_no_more():
    def answer(*records):
        build_at(write(Path("src"), {"r.jsonl": [{"id": "a", "text": "kiln"} | r for r in records]}), Path("index"))
        with pytest.raises(amberdex.AccessDenied) as refusal:
            amberdex.open("index")._restricted(Grant(frozenset({"mine"}))).search("kiln", all_scopes=True)
        return str(refusal.value)

    assert answer() == answer({"scope": "theirs"}) == answer({"scope": "mine", "is_archived": True})
    assert "none of the scopes that you are granted: mine." in answer()
    assert amberdex.open("index").search("kiln").status == "no_match"


@pytest.mark.parametrize("past", ["rolled back", "replaced", "rolled back twice", "cut off"])
def test_keeping_one_build_purges_all_others(past, monkeypatch):
    destination = "site"
    if past == "rolled back twice":
        publish("zero", destination)
    publish("one", destination)
    if past == "cut off":
        with open_target(destination) as target, pytest.raises(ZeroDivisionError):
            monkeypatch.setattr(target, "swap_manifest", lambda *_: 1 / 0)
            send(version("private"), target, 3)
    else:
        publish("private", destination)
    for _ in range({"rolled back": 1, "rolled back twice": 2}.get(past, 0)):
        assert cli("publish", destination, "--rollback").status == 0
    publish("one", destination, "--keep", 1)
    assert listed(destination, "data") == {f"data/{path.name}" for path in Path("one/data").iterdir()}
    assert (len(listed(destination, "builds")), says(destination)) == (1, "one")


@pytest.mark.parametrize("keep", [1, 2])
def test_only_a_purge_of_the_current_build_stops_a_publisher_in_flight(bucket, keep):
    class Overtaken(S3Target):
        def swap_manifest(self, content, version):
            publish("one", bucket, "--keep", keep)
            super().swap_manifest(content, version)

    publish("one", bucket)
    with pytest.raises(Conflict) if keep == 1 else nullcontext():
        send(version("slow"), Overtaken(bucket), 1)
    assert says(bucket) == ("one" if keep == 1 else "slow")


@pytest.mark.parametrize("setting", [None, "when_supported"])
def test_another_store_gets_checksums_only_if_they_are_asked_for(bucket, monkeypatch, setting):
    if setting:
        monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", setting)
    target, headers = S3Target(bucket), set()
    target._client.meta.events.register("before-send.s3", lambda request, **_: headers.update(request.headers))
    send(version("one"), target, 1)
    assert any("checksum" in name.lower() for name in headers) == bool(setting)


def test_a_star_is_not_expanded_on_windows(monkeypatch):
    write(Path(), {"a.md": "x"})
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert cli("key", "--scope", "*", "--format", "json").json["entry"]["scopes"] == ["*"]


def test_a_damaged_index_is_not_published(destination):
    publish("one", destination)
    next(version("two").glob("data/*.terms.parquet")).write_bytes(b"x")
    assert (cli("publish", destination, "--index", "two").status, says(destination)) == (3, "one")


def test_the_manifest_goes_last_and_with_a_condition(bucket):
    target, puts = S3Target(bucket), []
    target._client.meta.events.register("provide-client-params.s3.PutObject", lambda params, **_: puts.append(params))
    for word, condition in (("one", "IfNoneMatch"), ("two", "IfMatch")):
        send(version(word), target, 3)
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
        send(version("slow"), Overtaken(bucket), 1)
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
                returning.append(pool.submit(send, Path("one"), Returning(bucket), 1))
                assert waiting.wait(30)
            super().delete(name)

    with ThreadPoolExecutor(1) as pool:
        send(version("two"), Pruning(bucket), 1)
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
            send(Path("two"), target, 1)
            break
        except ConnectionAbortedError:
            assert says(bucket) in ("one", "two")
    assert (step > 3, says(bucket), len(listed(bucket, "data")), len(listed(bucket, "builds"))) == (True, "two", 10, 1)


def test_a_missing_bucket_is_a_clear_error(bucket):
    build_at(write(Path("src"), {"r.jsonl": notes(a="x")}), Path(".amberdex"))
    result = cli("publish", "s3://absent/index")
    assert (result.status, "NoSuchBucket" in result.err) == (3, True)
    assert cli("publish", bucket, "--list", "--format", "json").json == {"builds": [], "details": []}


def test_a_build_does_not_prune_published_builds():
    publish("one", "published")
    assert "holds published builds" in cli("build", "src", "--out", "published", "--model", "none").err
