"""A project is its repository, wherever in it and on whichever machine an agent worked."""

import re
import shutil

import pytest

from support import cli, git, placed, repository, write
from transcripts import claude, codex, item, pi


def session(name, cwd, **more):
    return [claude(name, "user", name, name, cwd=str(cwd), **more)]


def rollout(name, cwd, **meta):
    return [codex("session_meta", id=name, cwd=cwd, **meta), codex("response_item", **item("user", name))]


def folder_of(directory):
    return "projects/" + re.sub("[^A-Za-z0-9]", "-", str(directory))


def scopes(tmp_path):
    return {text: scope for text, scope, _ in placed(tmp_path / "index")}


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "my.code/shop", {"apps/web/a.md": "code"})


def test_worktrees_and_subfolders_share_the_scope_also_when_they_are_gone(build, shop, tmp_path):
    places = {"nested": shop / ".claude/worktrees/x", "sibling": shop.with_name("hotfix"), "below": shop / "apps/web"}
    for name in ("nested", "sibling"):
        git(shop, "worktree", "add", places[name])
    files = {f"{name}.jsonl": session(name, cwd) for name, cwd in places.items()}
    assert (build(files).scopes, build(files).warnings) == ({"project:shop": 3}, [])
    for place in places.values():
        shutil.rmtree(place)
    assert cli("build", "src", "--out", "fresh", "--model", "none", "--format", "json").json["scopes"] == {
        "project:shop": 3
    }
    shutil.rmtree(shop)
    assert build({}).scopes == {"project:shop": 3}


def test_transcripts_of_another_machine_find_their_project_by_what_they_say(build, tmp_path):
    entered = {"type": "worktree-state", "worktreeSession": {"originalCwd": "/src/shop", "worktreePath": "/trees/y"}}
    remote = {"git": {"repository_url": "git@example.com:team/shop.git"}}
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "clone"}}}
    files = {
        "top.jsonl": session("top", "/src/shop", gitBranch="main"),
        "below.jsonl": session("below", "/src/shop/apps/web", gitBranch="main"),
        "nested.jsonl": session("nested", "/src/shop/.claude/worktrees/x/api"),
        "entered.jsonl": [entered, *session("entered", "/trees/y")],
        "top/subagents/agent-a.jsonl": [claude("sent", "user", "sent", "top", cwd="/elsewhere", isSidechain=True)],
        "clone.jsonl": rollout("clone", "/src/shop", **remote),
        "sibling.jsonl": rollout("sibling", "/src/hotfix", **remote),
        "spawned.jsonl": rollout("spawned", "/elsewhere", source=spawned),
        "t_main.jsonl": pi("main", ("user", "main"), cwd="/src/shop"),
        "t_main/r/run-0/session.jsonl": pi("child", ("user", "child"), cwd="/elsewhere"),
    }
    assert build(files).scopes == {"project:shop": len(files)}


def test_a_folder_of_projects_and_a_repository_of_dotfiles_take_in_nothing(build, tmp_path, monkeypatch):
    home = repository(tmp_path / "me", {"acme/a.md": "x"})
    monkeypatch.setenv("HOME", str(home))
    places = {"me": home, "acme": home / "acme", "clients": "/srv/clients", "globex": "/srv/clients/globex"}
    build({f"{name}.jsonl": session(name, cwd) for name, cwd in places.items()})
    assert scopes(tmp_path) == {name: f"project:{name}" for name in places}


def test_a_mapping_overrides_also_in_a_worktree(build, shop, tmp_path):
    git(shop, "worktree", "add", "../hotfix")
    files = {"a.jsonl": session("a", shop.with_name("hotfix") / "apps/web"), "b.jsonl": session("b", shop)}
    build(files, scopes={str(shop / "apps"): "project:apps"})
    assert scopes(tmp_path) == {"a": "project:apps", "b": "project:shop"}


def test_conversations_lie_where_their_source_s_files_do(shop, tmp_path):
    git(shop, "worktree", "add", "../hotfix")
    write(tmp_path / "talk", {"a.jsonl": session("a", shop / "apps"), "b.jsonl": session("b", "/ci/shop/apps/web")})
    for flags, scope in (((), "project:shop"), (("--scope", "store"), "store")):
        cli("build", shop.with_name("hotfix"), "talk", "--out", "index", "--model", "none", *flags)
        assert scopes(tmp_path) == dict.fromkeys(("a", "b", "code"), scope)


@pytest.mark.parametrize("evidence", ["an earlier build", "the disk", "the name"])
def test_a_project_s_memory_stays_when_its_transcripts_are_deleted(build, shop, tmp_path, evidence):
    directory = {"an earlier build": "/x/y/shop", "the disk": shop / "apps/web", "the name": "/home/me/src/shop"}[
        evidence
    ]
    folder = folder_of(directory)
    if evidence == "an earlier build":
        build({f"{folder}/s.jsonl": session("s", directory)})
        (tmp_path / f"src/{folder}/s.jsonl").unlink()
    report = build({f"{folder}/memory/a.md": "Wait."})
    scope = "project:claude-home-me-src-shop" if evidence == "the name" else "project:shop"
    assert (report.scopes, len(report.warnings)) == ({scope: 1}, evidence == "the name")


def test_inside_a_source_the_command_line_needs_no_scope(tmp_path, monkeypatch):
    write(tmp_path, {"a/src/x.md": "kiln one", "a/own/y.md": "kiln two", "b/z.md": "kiln three"})
    cli("build", "a", "a/own", "b", "--model", "none")
    assert cli("search", "kiln").status == 2
    for folder, id in (("a/src", "src/x.md"), ("a/own", "y.md"), ("b", "z.md")):
        monkeypatch.chdir(tmp_path / folder)
        assert [hit["id"] for hit in cli("search", "kiln", "--format", "json").json["hits"]] == [id]
        assert (cli("get", id).status, cli("pack", "kiln").status) == (0, 0)
    assert "Not counted: project:a, project:own" in cli("status").out
    assert len(cli("search", "kiln", "--all-scopes", "--format", "json").json["hits"]) == 3


def test_a_transcript_without_a_directory_is_no_projects_where_its_folder_fits_two(build, tmp_path):
    shop = repository(tmp_path / "my-shop", {"a.md": "code"})
    files = {f"{folder_of(shop)}/a.jsonl": session("a", "")}
    assert list(build(files).scopes) == ["project:my-shop"]
    other = repository(tmp_path / "my/shop", {"a.md": "code"})
    report = build(files)
    assert [scope[:15] for scope in report.scopes] == ["project:claude-"]
    assert all(words in report.warnings[0] for words in (str(shop), str(other), "[scopes]"))
