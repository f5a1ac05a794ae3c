import pytest

from projects import run, talk
from support import git, placed, repository, stored_text, write


def scopes():
    return {text.split()[-1]: scope for text, scope, _ in placed()}


@pytest.mark.parametrize("order", [1, -1])
def test_sources_of_one_name_get_their_parents_names(shop, home, order):
    folders = {"a/src/api": "one", "b/src/api": "two", "play/api": "three", "play/shop": "four"}
    run("build", *[shop, *(write(home / name, {"n.md": word}) for name, word in folders.items())][::order])
    found = [scopes()[word].removeprefix("project:") for word in (*folders.values(), "zanzibar.")]
    assert found == ["a-src-api", "b-src-api", "play-api", "play-shop", "shop"]


def test_a_lone_source_shares_its_name_only_with_its_clones_and_other_machines(shop, home):
    work, clone, play = (repository(home / name / "api", {"n.md": name}) for name in ("work", "clone", "play"))
    git(work, "remote", "add", "origin", "git@example.com:team/api.git")
    git(clone, "remote", "add", "origin", "https://example.com/team/api")
    places = {"cloned": clone, "played": play, "deleted": home / "old/api", "abroad": "/Users/kim/code/api"}
    for word, directory in places.items():
        talk(directory, word)
    run("build", work, home / ".claude/projects")
    found = [scopes()[word].removeprefix("project:") for word in ("work", *places)]
    assert found == ["api", "api", "play-api", "old-api", "api"]


def test_a_claude_folder_that_nothing_explains_joins_no_project(shop, home):
    write(home / ".claude/projects", {"-home-kim-work-shop/memory/a.md": "stray"})
    run("build", shop, home / ".claude/projects")
    assert scopes()["stray"] == "project:claude-home-kim-work-shop"


@pytest.mark.parametrize("source", [".", "docs"])
@pytest.mark.parametrize(
    "settings",
    [
        {".config/git/ignore": "secret*"},
        {".gitconfig": '[core]\n\texcludesFile = "~/my rules" ; mine\n', "my rules": "secret*"},
        {".gitconfig": '[includeIf "gitdir:~/shop/"]\npath = more', "more": "[core] excludesfile=~/r", "r": "secret*"},
    ],
)
def test_global_ignore_rules_hold_without_git(shop, home, monkeypatch, settings, source):
    write(home, settings)
    write(shop, {"docs/secret.md": "hidden", "docs/open.md": "shown"})
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("PATH", str(home / "nothing"))
    run("build", source)
    assert {"hidden", "shown"} & set(scopes()) == {"shown"}


def test_an_unknown_transcript_from_outside_is_not_published(shop, home):
    write(home / "logs", {"t.jsonl": [{"role": "user", "content": "quokka"}], "r.jsonl": [{"text": "wombat"}]})
    run("build", shop, home / "logs")
    assert "quokka" in scopes()
    run("publish", home / "out")
    assert ("quokka" in stored_text(home / "out"), "wombat" in stored_text(home / "out")) == (False, True)


def test_private_text_in_a_markdown_cell_is_left_out(shop):
    cells = [
        ("markdown", ["Open <private>quokka\n", "numbat</private>"]),
        ("code", "tag = '<private>wombat</private>'"),
    ]
    write(shop, {"n.ipynb": {"cells": [{"cell_type": kind, "source": source} for kind, source in cells]}})
    run("build", ".")
    stored = stored_text(shop / ".amberdex")
    assert [word for word in ("quokka", "numbat", "wombat") if word in stored] == ["wombat"]
