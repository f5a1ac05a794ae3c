"""Kill a build or a publish at every write, fill the disk, and run two at once."""

import json
import shutil
import subprocess

import pytest

import amberdex
from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.index.folder import open_for_writing
from support import (
    AMBERDEX,
    build_at,
    cli,
    contents,
    ids,
    linux_only,
    manifest,
    notes,
    python,
    stored_text,
    wait_for,
    write,
)
from transcripts import claude

# Runs the command again and again in forked children, each from the same start. Child n dies at the nth change
# to the file system, or is refused files over a size. What each leaves is kept as after/<n>.
SABOTAGE = """
import contextlib, json, os, re, resource, shutil, sys
import pyarrow.parquet, faiss, onnxruntime, huggingface_hub, amberdex_pipeline.build.steps
import amberdex_pipeline.ship.publish, amberdex_pipeline.index.segments
from amberdex_pipeline.cli import main
# What every child would load again.
amberdex_pipeline.index.recipe._software()
sys.argv[1:], own_arguments = ["key", "--scope", "x"], sys.argv[1:]
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(None):
    main()
how, files, target, *arguments = own_arguments
statuses = []
while not statuses or statuses[-1]:
    step = len(statuses)
    shutil.copytree("before", target)
    if not (child := os.fork()):
        def die_on_time(event, details, count=[0]):
            changes = event in ("os.rename", "os.remove", "os.rmdir", "sqlite3.connect", "shutil.rmtree")
            changes = changes and not str(details[0]).endswith("?mode=ro")
            writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
            if (changes or writes) and re.search(f"(^|/)target.*({files})", str(details[0])):
                count[0] += 1
                if count[0] > step:
                    os.kill(os.getpid(), 9)
        if how == "kill":
            sys.addaudithook(die_on_time)
        else:
            resource.setrlimit(resource.RLIMIT_FSIZE, (150 * 2**step,) * 2)
        sys.argv[1:] = arguments
        sys.stdout = sys.stderr
        try:
            main()
        except SystemExit as stop:
            os._exit(stop.code or 0)
        os._exit(99)
    statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os.renames(target, f"after/{step}")
    assert step < 200
print(json.dumps(statuses))
"""


def every_outcome(tmp_path, how, files, arguments):
    """Yields the index as each attempt left it, in target/."""
    statuses = json.loads(python(SABOTAGE, how, files, "target", *arguments))
    assert len(statuses) > 3
    assert set(statuses[:-1]) == {-9 if how == "kill" else 2}
    for step in range(len(statuses)):
        shutil.move(tmp_path / f"after/{step}", "target")
        index = amberdex.open("target")
        assert index.verify().ok
        yield index
        shutil.rmtree("target")


def check_every_outcome(tmp_path, how, files, arguments, expected_files):
    answers = []
    for index in every_outcome(tmp_path, how, files, arguments):
        answers += ids(index.search("kiln", mode="lexical"))
        assert cli(*arguments).status == 0
        found = contents(tmp_path / "target")
        assert {name: data for name, data in found.items() if not name.startswith("builds/")} == expected_files
        assert len(found) - len(expected_files) <= 1
    assert answers == sorted(answers, reverse=True)
    assert (answers[0], answers[-1]) == ("old", "new")


@linux_only
@pytest.mark.parametrize(
    ("how", "model", "files"),
    [("kill", "none", ""), ("kill", "default", "cache|faiss"), ("fill", "default", "")],
)
def test_a_build_that_is_cut_off(tmp_path, how, model, files):
    for name, folder in (("old", "before"), ("new", "clean")):
        records = notes(**{name: f"kiln {name}"})
        build_at(write(tmp_path / "src", {"r.jsonl": records}), tmp_path / folder, model)
    check_every_outcome(
        tmp_path, how, files, ["build", "src", "--out", "target", "--model", model], contents(tmp_path / "clean")
    )


@linux_only
@pytest.mark.parametrize("how", ["kill", "fill"])
def test_a_migration_that_is_cut_off(tmp_path, first_release, how):
    first_release("build", write(tmp_path / "src", {"a.md": "kiln"}), "--out", "before", "--model", "none")
    cli("migrate", "--index", shutil.copytree("before", "clean"))
    statuses = json.loads(python(SABOTAGE, how, "", "target", "migrate", "--index", "target"))
    assert set(statuses[:-1]) == {-9 if how == "kill" else 2}
    for left in (tmp_path / "after").iterdir():
        assert cli("migrate", "--index", left).status == 0
        assert contents(left) == contents(tmp_path / "clean")


@linux_only
@pytest.mark.parametrize("how", ["kill", "fill"])
def test_a_refresh_that_is_cut_off(tmp_path, how):
    source = write(tmp_path / "src", {"r.jsonl": notes(old="kiln old"), "stays.md": "glaze"})
    cli("build", source, "--out", "before", "--model", "none")
    write(source, {"r.jsonl": notes(new="kiln new")})
    shutil.copytree("before", "clean")
    cli("refresh", "--index", "clean")
    assert b'"parts"' in (tmp_path / "clean/manifest.json").read_bytes()
    check_every_outcome(tmp_path, how, "", ["refresh", "--index", "target"], contents(tmp_path / "clean"))


@linux_only
@pytest.mark.parametrize(("how", "files"), [("kill", "cache|data/.*(drafts|vectors)|manifest"), ("fill", "")])
def test_a_refresh_with_drafts_that_is_cut_off_while_it_replaces_an_overlay(tmp_path, how, files):
    source = write(tmp_path / "src", {"stays.md": "glaze"})
    cli("build", source, "--out", "before", "--draft")
    write(source, {"r.jsonl": notes(old="kiln old")})
    cli("refresh", "--index", "before")
    write(source, {"r.jsonl": notes(new="kiln new")})
    shutil.copytree("before", "clean")
    cli("refresh", "--index", "clean")
    check_every_outcome(tmp_path, how, files, ["refresh", "--index", "target"], contents(tmp_path / "clean"))


@linux_only
def test_folding_that_runs_out_of_room(tmp_path):
    source = write(tmp_path / "src", {"r.jsonl": notes(old="kiln old"), "stays.md": "glaze"})
    cli("build", source, "--out", "before", "--model", "none")
    write(source, {"r.jsonl": notes(new="kiln new")})
    cli("refresh", "--index", "before")
    cli("build", source, "--out", "clean", "--model", "none")
    for index in every_outcome(tmp_path, "fill", "", ["publish", "sent", "--index", "target"]):
        assert ids(index.search("kiln")) == ["new"]
        assert cli("refresh", "--index", "target").status == cli("publish", "sent", "--index", "target").status == 0
        assert manifest(tmp_path / "sent") == manifest(tmp_path / "clean")
        assert "kiln old" not in stored_text(tmp_path / "sent")


@linux_only
@pytest.mark.parametrize("how", ["kill", "fill"])
def test_a_refresh_that_is_cut_off_still_keeps_a_deleted_transcript(tmp_path, how):
    source = write(tmp_path / "src", {"talk.jsonl": [claude("u1", "user", "kiln")], "stays.md": "glaze"})
    write(tmp_path, {"amberdex.toml": 'model = "none"\nkeep_history = true\n'})
    cli("build", source, "--out", "before")
    (source / "talk.jsonl").unlink()
    for index in every_outcome(tmp_path, how, "cache|manifest", ["refresh", "--index", "target"]):
        for _ in range(2):
            assert len(index.search("kiln", all_scopes=True).hits) == 1
            assert cli("refresh", "--index", "target").status == 0


@linux_only
@pytest.mark.parametrize("how", ["kill", "fill"])
def test_a_publish_that_is_cut_off(tmp_path, how):
    for name in ("old", "new"):
        build_at(write(tmp_path / "src", {"r.jsonl": notes(**{name: f"kiln {name}"})}), tmp_path / name)
    cli("publish", "before", "--index", "old")
    check_every_outcome(
        tmp_path, how, "", ["publish", "target", "--index", "new", "--keep", "1"], contents(tmp_path / "new")
    )


def test_an_interrupted_build_resumes_from_its_embeddings(tmp_path):
    source = write(tmp_path / "src", {"r.jsonl": [{"text": f"firing {n} " + "hot " * 20} for n in range(400)]})
    process = subprocess.Popen([AMBERDEX, "build", source, "--out", "index", "--threads", "1"])
    wait_for(lambda: len(Cache.of(tmp_path / "index").keys("vectors")) >= 8)
    process.kill()
    process.wait()
    assert 8 <= build_at(source, tmp_path / "index", "default").reused < 400
    build_at(source, tmp_path / "clean", "default")
    assert contents(tmp_path / "index") == contents(tmp_path / "clean")


def test_a_second_build_on_one_folder_is_refused(build, tmp_path):
    build({"a.md": "kiln"})
    with open_for_writing(tmp_path / "index") as folder:
        result = subprocess.run([AMBERDEX, "build", "src", "--out", "index", "--model", "none"], capture_output=True)
        assert (result.returncode, b"Another build" in result.stderr, folder.scratch.exists()) == (2, True, True)
    assert build({}).documents == 1
