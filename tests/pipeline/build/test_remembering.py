"""An index remembers its sources, says what a build removed, and keeps the vectors for a while."""

import os
import shutil
import signal
import subprocess

import pytest

from amberdex._core.format.notes import CACHE_FILE
from amberdex_pipeline.common import cache
from amberdex_pipeline.project.record import data_folder
from support import AMBERDEX, cli, contents, git, linux_only, notes, placed, python, repository, wait_for, write

FILES = {"a/src/x.md": "The kiln cools.", "b/y.md": "Glaze dries.", "b/z.md": "Clay shrinks."}


def built(*arguments):
    result = cli("build", *arguments, "--format", "json")
    assert result.status == 0, result.err
    return result.json


@pytest.mark.parametrize("folder", [".", "a", "a/src"])
def test_a_bare_build_anywhere_means_the_same_index(tmp_path, monkeypatch, folder):
    write(tmp_path, FILES)
    first = built("a", "b", "--model", "none", "--scope", "S")
    monkeypatch.chdir(folder)
    assert cli("build", "--check").status == 0
    assert built()["build_id"] == first["build_id"]
    assert "--scope S --model none" in cli("build").err


def test_check_names_the_changed_files(tmp_path):
    built(write(tmp_path, FILES) / "a", "b", "--model", "none")
    write(tmp_path, {"a/new.md": "x", "b/y.md": "changed"})
    os.unlink("b/z.md")
    result = cli("build", "--check", "--format", "json")
    assert (result.status, result.json["reasons"][2:]) == (
        1,
        ["a/new.md is new", "b/y.md has changed", "b/z.md is gone"],
    )


def test_a_copied_project_reads_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "one", FILES))
    built("a", "--model", "none")
    monkeypatch.chdir(shutil.copytree(tmp_path / "one", tmp_path / "two"))
    write(tmp_path / "two", {"a/src/x.md": "copy"})
    built()
    assert placed() == [("copy", "project:a", False)]


def test_a_config_that_is_written_later_is_the_later_word(tmp_path):
    write(tmp_path, FILES)
    built("a", "--model", "none")
    write(tmp_path, {"amberdex.toml": 'synonyms = [["oven", "kiln"]]'})
    assert built()["scopes"] == {"project:a": 1}
    write(tmp_path, {"amberdex.toml": 'model = "default"\nsources = [{path = "b"}]'})
    report = built()
    assert (report["scopes"], report["embedded"]) == ({"project:b": 2}, 2)


def test_without_a_record_a_bare_build_in_a_subfolder_is_refused(tmp_path, monkeypatch):
    built(write(tmp_path, FILES) / "a", "b", "--model", "none")
    (tmp_path / ".amberdex" / CACHE_FILE).unlink()
    shutil.rmtree(data_folder())
    monkeypatch.chdir("a")
    assert ["no record of its sources" in cli(*words).err for words in (["build"], ["status", "--sources"])] == [
        True
    ] * 2
    assert len(placed()) == 3


def test_a_build_says_what_it_removed_and_putting_it_back_embeds_nothing(tmp_path):
    write(tmp_path, FILES)
    first = built("a", "b")
    clean = contents(tmp_path / ".amberdex")
    assert first["removed"] == {"scopes": [], "documents": 0}
    fewer = built("a")
    assert (fewer["removed"], "project:b" in fewer["warnings"][0]) == ({"scopes": ["project:b"], "documents": 2}, True)
    assert built("a", "b")["embedded"] == 0
    os.unlink("b/y.md")
    assert "1 removed" in cli("build").out
    built("--model", "none")
    write(tmp_path, FILES)
    assert (built("--model", "default")["embedded"], contents(tmp_path / ".amberdex")) == (0, clean)


def test_retired_vectors_are_bounded_and_checked(build, tmp_path, monkeypatch):
    def embedded(text):
        return build({"r.jsonl": notes(a=text)}, "default").embedded

    monkeypatch.setattr(cache, "MAX_RETIRED_BYTES", 2000)  # two vectors
    assert [embedded(text) for text in ("one", "two", "three", "four", "three", "one")] == [1, 1, 1, 1, 0, 1]
    path = tmp_path / "index" / CACHE_FILE
    for vector in cache.Cache(path).get("retired").values():
        path.write_bytes(path.read_bytes().replace(vector, bytes([vector[0] ^ 1]) + vector[1:]))
    assert embedded("three") == 1


def test_status_lists_the_sources_which_are_never_published(tmp_path):
    shop = repository(tmp_path / "shop", {"a.md": "x"})
    built(shop, write(tmp_path, FILES) / "b", "--model", "none")
    status = cli("status", "--sources", "--format", "json").json
    commit = git(shop, "rev-parse", "HEAD").strip()
    assert status["sources"] == [
        {"path": str(shop), "scope": "project:shop", "documents": 1, "commit": commit, "private": False},
        {"path": str(tmp_path / "b"), "scope": "project:b", "documents": 2, "commit": None, "private": False},
    ]
    assert all(fact in cli("status", "--sources").out for fact in (status["built_at"], commit[:12]))
    cli("publish", "site")
    assert sorted(os.listdir("site")) == ["builds", "data", "manifest.json"]


@linux_only
def test_an_unreadable_source_is_named_as_the_cause(tmp_path):
    write(tmp_path, FILES)
    # Root reads anything, so the refusal comes from an audit hook.
    code = """
import contextlib, sys
from amberdex_pipeline.cli import main
def refuse(event, details):
    if event == "os.scandir" and str(details[0]).endswith("/b"):
        raise PermissionError(13, "Permission denied")
sys.addaudithook(refuse)
sys.stderr = sys.stdout
with contextlib.suppress(SystemExit):
    main()
"""
    assert "b cannot be read (Permission denied)" in python(code, "build", "a", "b", "--model", "none")
    assert not (tmp_path / ".amberdex").exists()


@linux_only
def test_ctrl_c_while_the_tables_are_written(tmp_path):
    records = [{"text": " ".join(f"w{n * word % 9973}" for word in range(60))} for n in range(20_000)]
    command = [AMBERDEX, "build", write(tmp_path / "src", {"r.jsonl": records}), "--model", "none"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    wait_for(lambda: list(tmp_path.glob(".amberdex/.amberdex-work/*.parquet")))
    os.killpg(process.pid, signal.SIGINT)
    error = process.communicate()[1]
    assert (process.returncode, error.startswith("Interrupted"), "Traceback" in error) == (130, True, False)
