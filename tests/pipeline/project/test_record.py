"""A project's choices and conversations outlive its index, its folder and any later build."""

import json
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest

from amberdex_pipeline.build import steps as building
from amberdex_pipeline.common import revision
from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.project.record import data_folder
from opencode_store import SCHEMA, say, session
from projects import FILES, LEXICAL, claude_folder, finds, hits, hook_says, run, talk
from stores import database
from support import AMBERDEX, cli, contents, git, repository, stored_text, wait_for, write


@pytest.fixture
def ready(shop):
    """With a deleted conversation, a live one, a memory, a removed file and an added folder."""
    deleted = talk(shop, "kumquat", subagent="narwhal")
    talk(shop, "pelican")
    write(claude_folder(shop), {"memory/a.md": "We use saffron."})
    run("setup")
    run("remove", "plans.md")
    run("add", write(shop.parent / "notes", {"a.md": "The lighthouse is red."}))
    deleted.unlink()
    shutil.rmtree(deleted.with_suffix(""))
    return shop


EVERYTHING = ["kumquat", "narwhal", "pelican", "saffron", "lighthouse", "marzipan", "start"]


def assert_whole():
    assert finds(*EVERYTHING, "zanzibar") == EVERYTHING


@pytest.mark.parametrize("command", [["setup"], ["refresh"], ["build"], ["build", "."]])
def test_git_clean_takes_only_the_index(ready, command):
    git(ready, "clean", "-xdf")
    run(*command)
    assert_whole()


@pytest.mark.parametrize("arguments", [["."], ["--config", "amberdex.toml"], ["--model", "none"]])
def test_no_build_undoes_setup_add_or_remove(ready, arguments):
    run("build", *arguments)
    assert_whole()


def test_a_folder_from_outside_is_private_however_it_was_named(ready, home):
    run("build", ".", write(home / "diary", {"a.md": "A gondola."}))
    run("publish", home / "sent")
    sent = stored_text(home / "sent")
    assert [word for word in ("gondola", *EVERYTHING) if word in sent] == ["marzipan", "start"]


def test_another_index_of_the_project_has_neither_removed_files_nor_conversations(ready, home):
    run("build", ".", "--out", home / "clean")
    assert [word for word in ("marzipan", "zanzibar", "pelican") if hits(word, "--index", home / "clean")] == [
        "marzipan"
    ]


@pytest.mark.parametrize("cleans", [False, True])
def test_everything_follows_a_moved_project(ready, home, monkeypatch, cleans):
    moved = ready.rename(write(home / "work", {}) / "store")
    monkeypatch.chdir(moved)
    if cleans:
        git(moved, "clean", "-xdf")
    else:
        assert "about the pelican" in hook_says(moved, "Tell me about the pelican", moved)
    talk(moved, "gondola")
    run("setup" if cleans else "refresh")
    assert_whole()
    assert {hit["scope"] for word in ("gondola", *EVERYTHING) for hit in hits(word)} == {"project:shop"}
    servers = json.loads((home / ".claude.json").read_text())["projects"]
    assert str(moved / ".amberdex") in servers[str(moved)]["mcpServers"]["amberdex"]["args"]
    assert f"{ready}/" not in json.dumps(servers) + (moved / ".claude/settings.local.json").read_text()
    assert not ready.exists()


def test_an_index_elsewhere_follows_its_project_and_no_other(shop, home, monkeypatch):
    monkeypatch.setenv("AMBERDEX_INDEX", str(home / "index"))
    write(home, {"diary.md": "A gondola."})
    talk(shop, "kumquat")
    run("setup")
    run("remove", "plans.md")
    monkeypatch.chdir(repository(home / "blog", LEXICAL))
    assert "has the conversations of" in cli("setup").err
    moved = shop.rename(home / "store")
    assert "no record of its sources" in cli("refresh").err
    monkeypatch.chdir(moved)
    run("refresh")
    assert finds("kumquat", "marzipan", "zanzibar", "gondola") == ["kumquat", "marzipan"]


def test_the_data_folder_is_no_part_of_a_source_around_it(ready, home):
    run("build", home, "--out", home / "all", "--model", "none")
    assert [hit["path"] for hit in hits("kumquat", "--index", home / "all", "--all-scopes")] == []


def test_a_project_stays_itself_when_a_repository_is_made_around_it(home, monkeypatch):
    monkeypatch.chdir(shop := write(home / "mono/shop", FILES | LEXICAL))
    write(home / "mono", {"diary.md": "A gondola."})
    transcript = talk(shop, "kumquat")
    run("setup")
    run("remove", "plans.md")
    transcript.unlink()
    git(home / "mono", "init", "--quiet")
    for command in ("refresh", "setup"):
        run(command)
        assert finds("kumquat", "marzipan", "zanzibar", "gondola") == ["kumquat", "marzipan"]
        shutil.rmtree(shop / ".amberdex")


def test_an_index_follows_the_subfolder_that_holds_it(home, monkeypatch):
    shop = repository(home / "shop", {f"docs/{name}": text for name, text in (FILES | LEXICAL).items()})
    monkeypatch.chdir(shop / "docs")
    run("setup")
    run("remove", "plans.md:1")
    git(shop, "mv", "docs", "manual")
    run("refresh")
    assert finds("marzipan", "zanzibar") == ["marzipan"]


def test_a_subfolder_that_is_built_after_setup_stays_with_the_conversations(ready):
    run("build", write(ready / "docs", {"a.md": "A gondola."}))
    assert finds("gondola", "kumquat", "marzipan") == ["gondola", "kumquat"]


def test_a_project_in_a_moved_one_s_place_hears_nothing_of_it(ready, home, monkeypatch):
    moved = ready.rename(home / "store")
    monkeypatch.chdir(repository(ready, {"other.md": "Another project."} | LEXICAL))
    talk(ready, "gondola")
    run("setup")
    assert finds("gondola", "kumquat", "pelican", "lighthouse") == ["gondola"]
    monkeypatch.chdir(moved)
    run("refresh")
    assert finds("gondola", "kumquat", "pelican") == ["kumquat", "pelican"]


@pytest.mark.parametrize("remote", ["git@example.invalid:team/shop.git", None])
def test_a_second_clone_is_the_same_project(ready, home, monkeypatch, remote):
    git(home, "clone", "--quiet", ready, "copy")
    if remote:
        git(ready, "remote", "add", "origin", remote)
        run("refresh")
        git(home / "copy", "remote", "set-url", "origin", "https://me:secret@example.invalid/team/shop")
        shutil.rmtree(ready)
    monkeypatch.chdir(home / "copy")
    run("setup")
    assert_whole()
    assert "secret" not in next(data_folder().rglob("project.json")).read_text()


@pytest.mark.parametrize("has_remotes", [False, True])
@pytest.mark.parametrize("first_is_deleted", [False, True])
def test_projects_from_one_template_are_not_one(home, monkeypatch, has_remotes, first_is_deleted):
    template = repository(home / "template", FILES | LEXICAL)
    for name in ("first", "second"):
        shutil.copytree(template, home / name)
        if has_remotes:
            git(home / name, "remote", "add", "origin", f"https://example.invalid/{name}")
    monkeypatch.chdir(home / "first")
    talk(home / "first", "kumquat")
    run("setup")
    run("remove", "plans.md")
    monkeypatch.chdir(home / "second")
    if first_is_deleted:
        shutil.rmtree(home / "first")
    run("setup")
    assert finds("kumquat", "zanzibar") == ["zanzibar"]


def test_a_session_that_is_deleted_from_a_database_is_kept(shop, home):
    with closing(database(home / ".local/share/opencode/opencode.db", SCHEMA)) as store:
        for word in ("kumquat", "pelican"):
            session(store, f"ses_{word[0]}", shop)
            say(store, f"ses_{word[0]}", 1, "user", f"about the {word}")
        run("setup")
        store.execute("DELETE FROM session WHERE id = 'ses_k'")
    shutil.rmtree(shop / ".amberdex/data")
    run("refresh")
    assert [len(hits(word)) for word in ("kumquat", "pelican")] == [1, 1]


@pytest.mark.parametrize("other", [["remove", "plans.md"], ["setup"]])
def test_a_change_stands_that_is_made_while_a_bare_build_starts(shop, monkeypatch, other):
    talk(shop, "pelican")
    run("build")
    opening, waiting = building.open_for_writing, [other]

    @contextmanager
    def after_the_other(*arguments):
        if waiting:
            subprocess.run([AMBERDEX, *waiting.pop()], check=True, capture_output=True)
        with opening(*arguments) as folder:
            yield folder

    monkeypatch.setattr(building, "open_for_writing", after_the_other)
    for command in ("build", "refresh"):
        run(command)
        assert finds("zanzibar", "pelican") == ([] if other[0] == "remove" else ["zanzibar", "pelican"])


def test_a_build_from_a_config_needs_no_data_folder(shop, home, monkeypatch):
    run("build", "--config", "amberdex.toml", "--out", home / "one")
    run("refresh", "--index", home / "one")
    assert not data_folder().exists()
    monkeypatch.setenv("AMBERDEX_DATA", str(shop / "README.md/data"))
    run("build", ".", "--out", home / "two")
    assert contents(home / "one") == contents(home / "two")
    result = cli("remove", "plans.md", "--index", home / "two")
    assert (result.status, "AMBERDEX_DATA" in result.err) == (2, True)


def test_a_refresh_catches_up_with_an_upgrade(shop, monkeypatch):
    run("build")
    wait_for(lambda: run("refresh", "--format", "json").json["read"] == 0)
    for module in ("common.revision", "index.recipe", "documents.intake"):
        monkeypatch.setattr(f"amberdex_pipeline.{module}.REVISION", revision.REVISION + 1)
    monkeypatch.setattr("amberdex_pipeline.sources.survey.installation", revision.installation.__wrapped__)
    monkeypatch.setattr("amberdex_pipeline.index.recipe._software", lambda: ("newer",))
    assert cli("build", "--check").status == 1
    assert run("refresh", "--format", "json").json["read"] == len(FILES)
    assert cli("build", "--check").status == 0


def test_edits_and_removals_do_not_wait_for_a_build_that_embeds(shop):
    write(shop, {"amberdex.toml": "", "r.jsonl": [{"text": f"firing {n} " + "hot " * 60} for n in range(500)]})
    run("build", "--draft")
    with subprocess.Popen([AMBERDEX, "build", "--threads", "1"]) as build:
        wait_for(lambda: Cache.of(shop / ".amberdex").keys("vectors"))
        build.send_signal(19)  # it stands still, for as long as the others take
        try:
            write(shop, {"new.md": "A gondola."})
            run("refresh")
            assert finds("gondola") == ["gondola"]
        finally:
            build.send_signal(18)
        run("remove", "plans.md")
    assert (build.returncode, finds("gondola", "zanzibar")) == (0, ["gondola"])
    assert run("status", "--format", "json").json["draft_vectors"] == 0
    assert Cache.of(shop / ".amberdex").keys("vectors") == set()
