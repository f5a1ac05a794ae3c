import os
import random
import shutil
import stat
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

import amberdex
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex_pipeline.common.lock import exclusive
from amberdex_pipeline.ship import bundle, outgoing
from amberdex_pipeline.ship.targets import open_target
from privacy import mark_private
from support import ROOT, cli, contents, linux_only, manifest, notes, program, python, stored_text, write
from transcripts import claude

UNMARKED_RELEASE = "6f31e1b"
PUBLIC = {"a.md": "Kilns cool slowly.", "z.md": "Glaze runs when hot."}
PRIVATE = {
    "private/m.md": "Payroll is due, see [[a]].",
    "private/r.jsonl": [{"id": "r", "text": "payroll raise", "scope": "payroll"}],
}
TALKS = {
    "-src-kiln/s.jsonl": [claude("u1", "user", "payroll question"), claude("u2", "assistant", "payroll answer")],
    "-src-kiln/memory/pay.md": "Payroll is due.",
}


@pytest.fixture(autouse=True)
def marked(monkeypatch, tmp_path):
    mark_private(monkeypatch)
    monkeypatch.setattr(tempfile, "tempdir", str(write(tmp_path / "tmp", {})))


def built(files, out="index", *flags, model="none"):
    shutil.rmtree("src", ignore_errors=True)
    result = cli("build", write(Path("src"), files), "--out", out, "--model", model, "--scope", "shop", *flags)
    assert result.status == 0, result.err
    return Path(out)


def publish(*flags, index="index", to="site"):
    result = cli("publish", to, "--index", index, "--format", "json", *flags)
    assert result.status == 0, result.err
    return result.json


def has_payroll(folder="site"):
    vocabularies = sum(path.read_bytes().count(b"payroll") for path in Path(folder).glob("data/*.tokenizer.json"))
    return stored_text(Path(folder)).lower().count("payroll") > vocabularies


def served_files(folder):
    """Each segment's files, which are named by their content."""
    return {(s["scope"], s["archived"]): s["files"] for s in manifest(Path(folder))["segments"]}


def test_private_documents_are_left_out_and_counted_without_local_state():
    index = built(PUBLIC | PRIVATE)
    shutil.rmtree(index / LOCAL_FOLDER, ignore_errors=True)
    shutil.rmtree("src")
    before = contents(index)
    with exclusive(index):  # a builder is at work
        assert "2 private documents are left out" in cli("publish", "site", "--index", index).out
    assert (publish()["private_left_out"], has_payroll(), amberdex.open("site").verify().ok) == (2, False, True)
    assert (contents(index), os.listdir("tmp")) == (before, [])
    everything = publish("--include-private", to="all")
    assert (everything["private_left_out"], everything["build_id"]) == (0, manifest(index)["build_id"])
    assert "2 private documents are included" in everything["warnings"][0]


def test_an_index_with_nothing_but_private_documents_is_empty():
    result = cli("publish", "site", "--index", built(PRIVATE))
    assert (result.status, "--include-private" in result.err, Path("site").exists()) == (2, True, False)
    publish("--replace")
    assert manifest(Path("site"))["segments"] == []


@pytest.mark.parametrize("seed", range(6))
def test_what_is_sent_has_the_files_of_a_build_without_the_private_sources(seed):
    chance, model = random.Random(seed), "default" if seed < 2 else "none"

    def some_files():
        files = {}
        for number in chance.sample(range(12), 8):
            folder, word = chance.choice([("private", "payroll"), ("public", "kiln"), ("shared", "glaze")])
            text = f"{word} {chance.random()} [[n{chance.randrange(12)}]] " * chance.choice([1, 40])
            record = {"id": f"n{number}", "text": text, "scope": chance.choice("AB"), "is_archived": number == 3}
            files[f"{folder}/{number}.jsonl"] = [record]
            files[f"{folder}/talk{number}.jsonl"] = [claude(f"{folder}{number}", "user", text, session=f"s{number}")]
        return files

    files = some_files()
    built(files, "index", model=model)
    if seed % 2:
        files = dict(list(files.items())[4:]) | {"private/new.md": "payroll", "new.md": "kiln"}
        shutil.rmtree("src")
        write(Path("src"), files)
        assert cli("refresh", "--index", "index").status == 0
        assert any("parts" in segment for segment in manifest(Path("index"))["segments"])
    publish()
    built({name: text for name, text in files.items() if "private" not in name}, "clean", model=model)
    assert (manifest(Path("site")), has_payroll()) == (manifest(Path("clean")), False)


def test_a_mark_that_only_a_private_document_caused_is_not_sent():
    def lowered(index):
        hits = amberdex.open(index).search("kiln", all_scopes=True).hits
        return sorted(hit.id for hit in hits if "superseded" in str(hit))

    public = [*notes(a="kiln", b="kiln", c="kiln"), {"id": "d", "text": "x", "supersedes": ["b"]}]
    built({"r.jsonl": public, "private/r.jsonl": [{"id": "p", "text": "payroll", "supersedes": ["a", "b"]}]})
    publish()
    assert (lowered("index"), lowered("site")) == (["a", "b"], ["b"])


def test_a_session_that_loses_its_first_message_opens_with_the_next():
    def message(id, second):
        return [{"id": id, "text": id, "kind": "message", "session": "s", "updated_at": f"2026-03-01T09:00:0{second}Z"}]

    public = {"a.jsonl": [{"id": "r", "text": "x", "kind": "message", "session": "r"}], "b.jsonl": message("kiln", 2)}
    built(public | {"private/a.jsonl": message("payroll", 1)})
    publish()
    assert len(amberdex.open("site").sessions(all_scopes=True).sessions) == 2


def test_drafts_stay_drafts():
    built(PUBLIC, model="default")
    built(PUBLIC | PRIVATE | {"y.md": "Slip is wet clay."}, "index", "--draft", model="default")
    assert "1 of this index's vectors are drafts" in publish()["warnings"][0]
    built(PUBLIC, "clean", model="default")
    built(PUBLIC | {"y.md": "Slip is wet clay."}, "clean", "--draft", model="default")
    assert served_files("site") == served_files("clean")
    assert amberdex.open("site").search("wet clay", mode="semantic", all_scopes=True).hits[0].id == "y.md"


@pytest.mark.parametrize("flags", [[], ["--include-private"]])
def test_a_bundle_leaves_them_out_too(flags, monkeypatch):
    monkeypatch.setattr(bundle, "_ROOTS", ())  # the libraries take long to zip
    result = cli("bundle", "--index", built(PUBLIC | PRIVATE), "--out", "f.zip", "--format", "json", *flags).json
    with zipfile.ZipFile("f.zip") as archive:
        archive.extractall("task")
    assert (result["private_left_out"], has_payroll("task/index")) == ((0, True) if flags else (2, False))
    assert amberdex.open("task/index").verify().ok


@linux_only
def test_the_copy_is_its_owners_alone_and_an_abandoned_one_is_deleted():
    abandoned = write(Path("tmp/amberdex-outgoing-x"), {"data/a": "payroll"})
    with outgoing.ready_to_send(built(PUBLIC | PRIVATE), include_private=False) as copy:
        publish()
        assert (stat.S_IMODE(copy.folder.stat().st_mode), has_payroll(copy.folder)) == (0o700, False)
        assert (amberdex.open(copy.folder).verify().ok, abandoned.exists()) == (True, False)


def test_a_build_that_ends_while_the_copy_is_made_is_the_one_sent(monkeypatch):
    built(PUBLIC | PRIVATE)
    copy = outgoing.link_or_copy

    def overtaken(source, target):
        monkeypatch.setattr(outgoing, "link_or_copy", copy)
        built(PRIVATE | {"new.md": "Slip is wet clay."})
        copy(source, target)

    monkeypatch.setattr(outgoing, "link_or_copy", overtaken)
    publish()
    assert ("Slip" in stored_text(Path("site")), has_payroll()) == (True, False)


@pytest.mark.parametrize("then", ["publish", "roll back", "roll back with them, then publish"])
def test_an_earlier_build_with_private_documents_does_not_stay(then):
    built(PUBLIC | {"private/m.md": "Payroll is due."})
    public = publish()["build_id"]
    private = publish("--include-private")["build_id"]
    if then != "publish":
        result = publish("--rollback", *["--include-private"] * (then != "roll back"))
        assert has_payroll() == (then != "roll back")
    if then != "roll back":
        if then != "publish":
            refused = cli("publish", "site", "--rollback", "--build", private)
            assert (refused.status, "--include-private" in refused.err) == (2, True)
        result = publish()
    assert (result["purged"], result["builds"], has_payroll()) == ([private], [public], False)
    assert amberdex.open("site").verify().ok


@pytest.fixture(scope="module")
def unmarked_release(tmp_path_factory):
    """Runs the command line of the last release that marked nothing."""
    folder, roots = tmp_path_factory.mktemp("unmarked-release"), ("query", "models", "pipeline")
    archive = subprocess.run([program("git"), "-C", ROOT, "archive", UNMARKED_RELEASE, *roots], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {UNMARKED_RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    path = {"PYTHONPATH": os.pathsep.join(str(folder / root) for root in roots)}
    return lambda *arguments: python(
        "from amberdex_pipeline.cli import main\nmain()", *arguments, env=os.environ | path
    )


def test_without_marks_conversations_and_agents_memories_count_as_private(unmarked_release, bucket):
    source = write(Path("src"), PUBLIC | TALKS | {"docs/memory/heap.md": "The heap grows."})
    unmarked_release("build", source, "--out", "index", "--model", "none", "--scope", "shop")
    shutil.copytree("index", "untouched")
    for destination in ("site", bucket):
        unmarked_release("publish", destination, "--index", "index")
        result = publish("--replace", to=destination)
        assert (result["private_left_out"], result["purged"]) == (3, [result["previous"]])
        assert "An earlier release built this index" in result["warnings"][0]
    with open_target(bucket) as target:
        assert set(target.list("data")) == {f"data/{name}" for name in os.listdir("site/data")}
    assert not has_payroll()
    assert "heap.md" in unmarked_release("search", "heap", "--index", "site", "--all-scopes")

    write(source, {"new.md": "Slip is wet clay."})
    shutil.copytree("untouched", "index", dirs_exist_ok=True)
    unmarked_release("refresh", "--index", "index")
    publish("--include-private", to="all")
    assert (has_payroll("all"), publish(index="all", to="onward")["private_left_out"]) == (True, 3)


def test_an_unmarked_build_stays_if_its_conversations_are_still_published(unmarked_release):
    unmarked_release("build", write(Path("src"), TALKS), "--out", "index", "--model", "none", "--scope", "shop")
    unmarked_release("publish", "site", "--index", "index")
    built(TALKS | PUBLIC)
    result = publish()
    assert (result["purged"], publish("--rollback")["build_id"]) == ([], result["previous"])


def test_the_last_release_reads_a_marked_index(unmarked_release):
    built(PUBLIC | PRIVATE)
    assert "private/m.md" in unmarked_release("search", "payroll", "--index", "index", "--all-scopes")
    unmarked_release("verify", "--index", "index")


def test_format_1_with_conversations_is_sent_only_on_request(first_release):
    first_release("build", write(Path("src"), TALKS), "--out", "index", "--model", "none")
    assert (publish("--replace")["private_left_out"] > 0, has_payroll()) == (True, False)
    assert (publish("--include-private")["private_left_out"], has_payroll()) == (0, True)
